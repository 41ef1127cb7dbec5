/* The part of the walk that gives a visitor with `leave_sum` the right costs, where a profile's
 * intervals alone do not:
 *
 *   - It adds the sums, and leaves out the events that they repeat.
 *   - An interval's time in which the events are missing becomes a child, MM_FRAME_OVERWRITTEN or
 *     MM_FRAME_SUMMED, and not its self cost.
 *   - What the function hooks took comes out of every call, and becomes MM_FRAME_OVERHEAD. */
#ifndef ANALYZERS_COSTS_CORRECTIONS_H
#define ANALYZERS_COSTS_CORRECTIONS_H

#include "analyzers/costs/walk.h"
#include "decoder/model/sums.h"

struct corrections {
    struct profile *profile;
    const struct visitor *visitor;
    void *context;
    bool uses_sums;
    struct hook_cost hook_cost;
    uint32_t kind;   /* of the frames that are made up */
    GArray *threads; /* of struct thread_corrections */
    GError *error;
};

/* How much of the self cost of some calls the hooks took. `fraction` carries what is left of a
 * nanosecond from one call of a thread to the next. */
static inline uint64_t hook_cost_take(const struct hook_cost *cost, uint64_t calls,
                                      uint64_t child_calls, uint64_t self, uint64_t *fraction)
{
    const uint64_t picoseconds = *fraction + calls * cost->inside + child_calls * cost->outside;
    *fraction = picoseconds % 1000;
    return MIN(picoseconds / 1000, self);
}

/* False if the profile needs none for this visitor. They then need no corrections_finish(). */
bool corrections_init(struct corrections *corrections, struct profile *profile,
                      const struct visitor *visitor, void *context);
/* Adds the overhead, once every frame has been left. Returns false if the visitor has failed. */
bool corrections_finish(struct corrections *corrections, GError **error);

/* Stands in for the visitor's `leave`. */
void corrections_leave(void *context, const struct frame *left);
void corrections_drop_summed(const struct corrections *corrections, struct batch *batch);

/* Passes events that are made up to the visitor's `relabel` and `prepare`. */
bool corrections_prepare(struct corrections *corrections, struct event *events, size_t count);
/* Hands the visitor a made-up frame with no calls, below `parent`, or at the top with NULL. */
void corrections_add_frame(struct corrections *corrections, const struct frame *parent,
                           uint32_t thread, const char *label, uint64_t cost);
void corrections_add_overhead(struct corrections *corrections, uint32_t thread, uint64_t cost);

/* sums_walk.c */

/* Hands one thread's sums to the visitor, and returns the time that they cover. */
uint64_t sums_walk(struct corrections *corrections, const struct thread_sums *sums);
/* Appends the calls that were open when the sums began, as intervals up to then, in stored order.
 */
void sums_list_early_parts(const struct profile *profile, const struct thread_sums *sums,
                           GArray *events);

#endif
