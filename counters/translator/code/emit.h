/* Writes machine code, and keeps track of what r10 and r11 hold. The caller reserves the room. */
#ifndef TRANSLATOR_CODE_EMIT_H
#define TRANSLATOR_CODE_EMIT_H

#include "counters/translator/base/thread.h"
#include "counters/translator/x86/instruction.h"

struct emitter {
    uint8_t *at;
    unsigned held;  /* enum held */
    unsigned stale; /* likewise: the registers that have neither the program's value nor ours */
};

/* Opcodes with a memory operand. */
enum access {
    WIDE = 0x100,
    LOAD = WIDE | 0x8B,
    LOAD_HALF = 0x8B,
    STORE = WIDE | 0x89,
    STORE_HALF = 0x89,
    ADDRESS = WIDE | 0x8D,
    COMPARE = WIDE | 0x3B,
};

/* As a base register: the displacement is an offset in struct thread. */
#define THREAD_BASE REGISTER_COUNT

enum condition {
    IF_NOT_BELOW = 3,
    IF_EQUAL = 4,
    IF_NOT_EQUAL = 5,
};

#define EMIT(emitter, ...) \
    emit_bytes(emitter, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

static inline void emit_bytes(struct emitter *emitter, const void *bytes, size_t size)
{
    memcpy(emitter->at, bytes, size);
    emitter->at += size;
}

static inline void emit_word(struct emitter *emitter, uint32_t word)
{
    emit_bytes(emitter, &word, sizeof word);
}

static inline bool fits_word(uint64_t value)
{
    return value + 0x80000000ULL <= 0xFFFFFFFFULL;
}

/* The distance from the end of the word to the target. */
void emit_distance(struct emitter *emitter, const void *target);
void emit_jump(struct emitter *emitter, const void *target);
void emit_branch(struct emitter *emitter, unsigned condition, const void *target);
/* `base` is neither rsp nor r12. */
void emit_access(struct emitter *emitter, unsigned opcode, unsigned reg, unsigned base,
                 int32_t displacement);
void emit_constant(struct emitter *emitter, unsigned reg, uint64_t value);
/* These two may leave r11 stale, and so need it not to be held. */
void emit_push(struct emitter *emitter, uint64_t value);
void emit_set_target(struct emitter *emitter, uint64_t value);

/* The first moves rax to r10, and puts the arithmetic flags in rax. The second undoes both. */
void emit_read_flags(struct emitter *emitter);
void emit_restore_flags(struct emitter *emitter);

/* Stores them in the thread's `jump_flags`, and leaves `spare`, which is r10 or r11, stale. */
void emit_store_flags(struct emitter *emitter, unsigned spare);

/* Pads so that `size` bytes, `distance` ahead, lie in one cache line, as emit_patch() needs. */
void emit_align_patch(struct emitter *emitter, size_t distance, size_t size);
/* Replaces an instruction of at most 8 bytes, which other threads may be running. */
void emit_patch(uint8_t *code, const uint8_t *bytes, size_t size);

/* Each takes a set of enum held, and keeps the flags. The registers end up, in turn: with the
 * program's values; not held; with our values. */
void emit_hold(struct emitter *emitter, unsigned registers);
void emit_save(struct emitter *emitter, unsigned registers);
void emit_own(struct emitter *emitter, unsigned registers);

/* Adds 1 to a slot and `cost` to the top frame, and ends with `held` held. */
void emit_count(struct emitter *emitter, int32_t slot, int32_t cost, bool keeps_flags,
                unsigned held);

/* The registers of enum held that an instruction may use. */
static inline unsigned instruction_held(const struct instruction *instruction)
{
    return instruction->registers >> R10 & HELD_BOTH;
}

/* Copies an instruction that was at `address`. Returns where the copy itself starts, and stores
 * the `borrowed` of a struct step. */
const uint8_t *emit_copy(struct emitter *emitter, const struct instruction *instruction,
                         uint64_t address, unsigned *borrowed);
/* Loads r11 with the target of an indirect branch. Nothing may be held; `loaded` says which of the
 * two registers have the program's values all the same. */
void emit_load_target(struct emitter *emitter, const struct instruction *instruction,
                      uint64_t address, unsigned loaded);

#endif
