/* How translated code leaves a block: to the dispatcher, to a callee, or to the caller. Each
 * function that takes an emitter writes at most EXITS_MOST_CODE bytes. */
#ifndef TRANSLATOR_CODE_EXITS_H
#define TRANSLATOR_CODE_EXITS_H

#include "counters/translator/code/cache.h"
#include "counters/translator/code/emit.h"

enum {
    EXITS_MOST_CODE = 224,
};

enum exit_kind {
    EXIT_TO_EDGE,        /* a jmp whose target has yet to be translated */
    EXIT_TO_BRANCH,      /* a jcc that has yet to run; the way that it first goes falls through */
    EXIT_TO_OTHER_WAY,   /* the same exit afterwards */
    EXIT_TO_REWRITE,     /* an edge from the check of volatile code that has changed */
    EXIT_TO_INSTRUCTION, /* the dispatcher runs the block's last instruction */
    EXIT_TO_SECTION,     /* `target` is the critical section that the code enters, or 0 */
};

struct exit {
    const struct block *block;
    uint8_t *code;   /* the jump to be patched; or else what follows the exit */
    uint64_t target; /* for ret, what it pops */
    uint8_t kind;
    uint8_t held, stale;
    uint8_t condition; /* under which the exit goes to `target` */
    bool is_conditional;
    bool is_linked;
};

static inline struct exit *exits_find(uint32_t number)
{
    return (struct exit *)(ZONE_HEAP + (uint64_t)number - EXIT_FIRST_RECORD);
}

/* A jump to the dispatcher, which can be patched. `exit.code` and `exit.held` are filled in. */
void exits_emit_unlinked(struct emitter *emitter, struct exit exit);
/* An exit that the dispatcher comes back from. */
void exits_emit_visit(struct emitter *emitter, enum exit_kind kind, const struct block *block,
                      uint64_t target);

/* Each of these needs nothing held, and the target of an indirect branch in r11. */
void exits_emit_call(struct emitter *emitter, struct region *region, struct block *block);
void exits_emit_return(struct emitter *emitter, struct region *region, const struct block *block,
                       bool keeps_flags, uint64_t popped);
void exits_emit_indirect_jump(struct emitter *emitter, struct region *region,
                              const struct block *block);
/* Here a `target` of 0 means the one in r11. */
void exits_emit_tail_call(struct emitter *emitter, struct region *region, const struct block *block,
                          uint64_t target, bool keeps_flags);

/* The offset of the slot of the call that returns to `code`. */
int32_t exits_find_call_slot(uint64_t code);
/* Makes the indirect call that returns to `code` a direct one for a target, and returns where that
 * one returns to. */
uint64_t exits_expect_target(uint64_t code, uint64_t target);
/* Makes the direct call that returns to `code` go straight to an entry of a region. */
void exits_link_call(uint64_t code, struct region *region, struct entry *entry);

/* Where an indirect jump within a region lands, before the entry's code. */
void exits_emit_landing(struct emitter *emitter, bool restores_flags);
void exits_link_landing(struct region *region, uint64_t address, const struct entry *entry);

/* Puts flags that lahf and seto have stored into a value of the flags register. */
uint64_t exits_merge_flags(uint64_t flags, uint32_t stored);

#endif
