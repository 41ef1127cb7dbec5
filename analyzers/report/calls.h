/* The pairs of caller and callee in a tree of stacks. Taking them from the tree that the flame
 * graph shows saves a pass over the events. */
#ifndef ANALYZERS_REPORT_CALLS_H
#define ANALYZERS_REPORT_CALLS_H

#include "analyzers/stacks.h"

#define TOP_LEVEL UINT32_MAX

struct call_pair {
    uint32_t caller; /* a label, or TOP_LEVEL */
    uint32_t callee;
    uint64_t count;
    uint64_t cost; /* of the callee with what it nests; where the pair nests in itself, only once */
    uint32_t open; /* call_pairs_list()'s own */
};

/* Of struct call_pair, costliest first. The caller frees it. */
GArray *call_pairs_list(const struct stacks *stacks);

#endif
