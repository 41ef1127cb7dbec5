/* The memory of translated code. Each region writes into chunks of its own, so that a function's
 * code stays together although its callees are translated in between. */
#ifndef TRANSLATOR_CODE_CACHE_H
#define TRANSLATOR_CODE_CACHE_H

#include "counters/translator/code/regions.h"

struct chunk {
    uint8_t *start, *cursor, *end;
    const struct block *latest;
};

/* Makes `size` bytes follow the cursor of the region's chunk, and returns that cursor. If it takes
 * a new chunk, the old one ends with a jump there. */
uint8_t *cache_reserve(struct region *region, size_t size);

/* Executable memory for what rarely runs. */
uint8_t *cache_take_stub(size_t size, size_t alignment);

/* The same for what may run often, but belongs in no block. */
void *cache_take_detour(size_t size);

bool cache_holds(uint64_t code);

/* The state of the program at a place in translated code. */
struct position {
    struct interruption interruption;
    enum held held;
    int borrowed; /* the register whose value is in spill[0], or -1 */
    bool is_repeat;
    bool has_pushed; /* a call has stored its return address */
};

/* False unless an instruction of the program is about to run at `code`, or has faulted there. It
 * needs no lock. */
bool cache_find_position(uint64_t code, bool is_fault, struct position *position);

#endif
