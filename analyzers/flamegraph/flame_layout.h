/* Which stacks a flame graph draws, and where. */
#ifndef ANALYZERS_FLAMEGRAPH_FLAME_LAYOUT_H
#define ANALYZERS_FLAMEGRAPH_FLAME_LAYOUT_H

#include "analyzers/costs/stacks.h"

struct box {
    uint32_t node;
    uint32_t depth;
    uint64_t start; /* the cost to its left */
};

struct flame_layout {
    GArray *boxes; /* parents before their children, and left to right */
    uint32_t rows;
    uint64_t omitted; /* nodes, for being the narrowest */
};

/* The stacks have some cost. A single program is the root itself, unless `has_root_frame`. */
void flame_layout_init(struct flame_layout *layout, const struct stacks *stacks,
                       bool has_root_frame);
void flame_layout_finish(struct flame_layout *layout);

#endif
