/* Writes the sums of profiles into a copy. */
#ifndef ANALYZERS_EDIT_SUMS_COPIER_H
#define ANALYZERS_EDIT_SUMS_COPIER_H

#include "analyzers/costs/label_filter.h"
#include "decoder/model/sums.h"
#include "recorder/offline/builder.h"

/* Adds one thread's sums under its id in the copy, with their times later by `offset`. `previous`
 * is what the call before returned, or 0; the last result is the copy's MM_FACT_SUMS. The cost of a
 * stack that `filter` drops falls to its caller, so a filter is not for sums with cut stacks. */
builder_text sums_copy(struct builder *builder, const struct profile *profile,
                       const struct thread_sums *sums, struct label_filter *filter, uint32_t thread,
                       uint64_t offset, builder_text previous);

#endif
