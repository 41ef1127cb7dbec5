/* Walks up the copy of a stack that `perf record --call-graph dwarf` puts in each sample. */
#ifndef DECODER_PERF_SYMBOLS_UNWIND_H
#define DECODER_PERF_SYMBOLS_UNWIND_H

#include "decoder/perf/symbols/range_map.h"
#include "decoder/perf/symbols/recording.h"

/* See resolver_unwind(). `files` are the modules of the sample's process. */
size_t unwind(struct recording *recording, const struct range_map *files,
              const struct stack_copy *copy, uint64_t *addresses, size_t most);

#endif
