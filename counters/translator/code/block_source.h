/* The program's instructions of one block. */
#ifndef TRANSLATOR_CODE_BLOCK_SOURCE_H
#define TRANSLATOR_CODE_BLOCK_SOURCE_H

#include "counters/translator/code/critical_sections.h"
#include "counters/translator/code/exits.h"

enum {
    MOST_INSTRUCTIONS = 40
};

struct block_source {
    uint64_t address, end;
    unsigned count;
    bool is_volatile;
    struct instruction instructions[MOST_INSTRUCTIONS];
};

/* Reads at least one instruction, up to a branch or the edge of the function, the mapping or the
 * critical section. Where code can rewrite itself, a store ends the block too. The caller has
 * checked that the address can run. */
void block_source_read(struct block_source *source, const struct region *region,
                       const struct critical_section *section, uint64_t address);

bool block_source_has_popf(const struct block_source *source);
/* Whether an instruction gives rsp a value from elsewhere. */
bool block_source_loads_stack(const struct block_source *source);
/* Whether it ends in an indirect branch whose target may have a use for the flags. */
bool block_source_may_pass_flags(const struct block_source *source);

/* Writes code that compares volatile code with what was translated, each time that it runs. */
void block_source_emit_check(struct emitter *emitter, const struct block *check,
                             const struct block_source *source);

#endif
