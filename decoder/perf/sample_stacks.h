/* Stores the stacks of samples in their processes' trees, with the middle of very deep ones left
 * out. */
#ifndef DECODER_PERF_SAMPLE_STACKS_H
#define DECODER_PERF_SAMPLE_STACKS_H

#include "decoder/perf/call_chain.h"
#include "decoder/perf/contents.h"

struct perf_sample_stacks {
    struct perf_contents *contents;
    struct perf_call_chain chain;
    GArray *frames;   /* the current stack, innermost first, as numbers in contents.frames */
    GArray *by_chain; /* by the chain's location number: its number there plus 1, or 0 */
    GHashTable *by_name;
    GHashTable *deferred; /* by tid: the items that wait for their user frames */
    uint64_t entry_count; /* that open profiles will have: one for each frame of each node */
};

void perf_sample_stacks_init(struct perf_sample_stacks *stacks, struct perf_contents *contents,
                             const struct perf_file *file, bool uses_debuginfod);
void perf_sample_stacks_finish(struct perf_sample_stacks *stacks);

/* Makes a sample's stack the current one in `frames`; for NULL, an empty stack. */
void perf_sample_stacks_take(struct perf_sample_stacks *stacks, const struct perf_record *record);
/* Puts a frame that is only a name on top of the current stack. */
void perf_sample_stacks_push_name(struct perf_sample_stacks *stacks, uint32_t name);
/* Stores the current stack, and returns its number in this process. */
uint32_t perf_sample_stacks_store(struct perf_sample_stacks *stacks, struct perf_process *process);

/* After a sample has added the process's items from `first` on. If its user frames are still to
 * come, perf_sample_stacks_complete() will add them. */
void perf_sample_stacks_await(struct perf_sample_stacks *stacks, struct perf_task task,
                              unsigned first);
void perf_sample_stacks_complete(struct perf_sample_stacks *stacks,
                                 const struct perf_record *deferred);

#endif
