/* Makes a thread's intervals nest, where their starts come from different sources. They come in the
 * order of their ends. The later interval's start is moved to the nearer end of one that it
 * overlaps:
 *
 *      [ earlier ]                 [ earlier ]               [ earlier ]
 *        [ later    ]   becomes    [ later      ]   but             [ later ]   loses its head.
 */
#ifndef TOOLS_RECORD_PROBES_NESTING_H
#define TOOLS_RECORD_PROBES_NESTING_H

#include "tools/record/base/spill.h"

struct span {
    uint64_t start, end;
};

struct nesting {
    uint64_t moved;   /* how far the start has moved */
    uint64_t covered; /* the time of the intervals inside it */
};

/* `roots`, of struct span, are the intervals so far that have no parent yet. */
static inline struct nesting nest(struct spill_array *roots, struct span *span)
{
    struct nesting nesting = {0};
    for (; roots->length; roots->length--) {
        const struct span root = *(const struct span *)spill_array_last(roots);
        span->end = MAX(span->end, root.end);
        if (root.start < span->start) {
            if (root.end <= span->start)
                break;
            const uint64_t before = span->start - root.start, after = root.end - span->start;
            nesting.moved = MIN(before, after);
            span->start = before < after ? root.start : root.end;
            if (before >= after)
                break;
        }
        nesting.covered += root.end - root.start;
    }
    spill_array_append(roots, span);
    return nesting;
}

#endif
