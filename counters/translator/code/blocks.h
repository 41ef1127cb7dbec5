/* Translates the program's code, a block at a time and as it first runs. Instructions are copied;
 * only branches and RIP-relative operands are rewritten. The caller holds the lock, and has checked
 * that the address can run and that the region has room. */
#ifndef TRANSLATOR_CODE_BLOCKS_H
#define TRANSLATOR_CODE_BLOCKS_H

#include "counters/translator/code/exits.h"

enum arrival {
    ARRIVAL_BY_JUMP, /* is not counted as a call */
    ARRIVAL_BY_CALL,
    ARRIVAL_BY_DIRECT_CALL,
};

/* NULL if there is none yet. It needs no room. */
struct entry *blocks_find_entry(const struct region *region, uint64_t address,
                                enum arrival arrival);
struct entry *blocks_add_entry(struct region *region, uint64_t address, enum arrival arrival);

/* Whether an exit is linked, and if not where it leads, given the program's flags. */
bool blocks_is_linked(const struct exit *exit, uint64_t flags);
uint64_t blocks_find_target(const struct exit *exit, uint64_t flags);

/* Translates what an exit leads to, and patches its jump. The thread then goes on at exit->code. */
void blocks_link(struct region *region, struct exit *exit, uint64_t flags, bool is_tail_call);

#endif
