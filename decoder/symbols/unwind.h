/* Walks up the copy of a stack that `perf record --call-graph dwarf` puts in each sample. */
#ifndef DECODER_SYMBOLS_UNWIND_H
#define DECODER_SYMBOLS_UNWIND_H

#include "decoder/symbols/address_space.h"

/* See resolver_unwind(). */
struct unwound unwind(struct recording *recording, const struct space *space,
                      const struct stack_copy *copy, uint64_t *addresses, size_t most);

/* See resolver_find_function(). */
uint64_t unwind_find_function(struct recording *recording, const struct space *space,
                              uint64_t address);

#endif
