/* Replays one probed thread's calls through a lane of libmmrec, which adds them up by stack and
 * keeps them in its ring as it does a thread's scopes. Times count from the profile's start. */
#ifndef TOOLS_RECORD_PROBES_SUMMED_THREAD_H
#define TOOLS_RECORD_PROBES_SUMMED_THREAD_H

#include "recorder/offline/builder.h"

struct summed_thread {
    struct mmrec_lane *lane;
    builder_text overhead_label;
    uint64_t lag; /* the overhead that the sums have, and no event yet */
};

struct summed_call {
    builder_text label;
    uint64_t start;
};

struct summed_event {
    builder_text kind;
    builder_text label;
    const char *text; /* with its arguments, or NULL if it is the label alone */
    uint64_t start, end;
    bool is_unfinished;
};

/* Prepares a new profile for summed threads. With a `ring_size`, it becomes a flight recorder.
 * Returns 0 or a negative errno. */
int summed_threads_prepare(struct builder *builder, uint64_t ring_size, bool is_periodic);

/* The sums begin at `now`, inside the calls of `open`, the outermost first. False if the profile
 * has no room for them. */
bool summed_thread_init(struct summed_thread *thread, struct builder *builder, uint32_t id,
                        uint64_t now, const struct summed_call *open, size_t open_count);
/* `name` may be NULL. */
void summed_thread_finish(struct summed_thread *thread, const char *name);

/* The earliest time that an estimate may start at. */
uint64_t summed_thread_earliest(const struct summed_thread *thread);
uint64_t summed_thread_now(const struct summed_thread *thread);
/* The open calls have lasted until `now`. */
void summed_thread_advance(struct summed_thread *thread, uint64_t now);
/* The thread's clock is behind the real one by this much overhead. */
void summed_thread_set_lag(struct summed_thread *thread, uint64_t lag);

/* `depth` is the number of open calls around the event. */
void summed_thread_begin(struct summed_thread *thread, uint32_t depth,
                         const struct summed_event *event);
void summed_thread_end(struct summed_thread *thread, uint32_t depth,
                       const struct summed_event *event);
/* A call that had no begin, so the calls in it, which took `covered`, have been added up without
 * it. If one of those may have had the same label, its total gains only its self time. */
void summed_thread_add_estimate(struct summed_thread *thread, uint32_t depth,
                                const struct summed_event *event, uint64_t covered,
                                bool may_be_recursive);
void summed_thread_add_instant(struct summed_thread *thread, const struct summed_event *event);
/* The interval in which the thread's clock catches up. */
void summed_thread_add_overhead(struct summed_thread *thread, const struct summed_event *event);

#endif
