/* The perf events of a recording. On each CPU, one follows the tasks and others sample them.
 *
 * The period of an inherited event cannot be changed, so there is a sampling event for each of a
 * few rates, called gears, and one gear is enabled at a time. */
#ifndef TOOLS_RECORD_SAMPLER_PERF_PERF_EVENTS_H
#define TOOLS_RECORD_SAMPLER_PERF_PERF_EVENTS_H

#include <sys/types.h>

#include "tools/record/sampler/perf/perf_ring.h"
#include "tools/record/sampler/perf/sampled_counter.h"

/* If the rings are small or the user has given a rate, only the first gears exist. A
 * counter has all four, with periods of its own. */
enum gear_number {
    GEAR_USUAL,
    GEAR_BRISK,
    GEAR_FOR_SHORT_TASKS,
    GEAR_FOR_START, /* as fast, with larger copies */
    MOST_GEARS
};

struct gear {
    uint64_t period;
    uint32_t stack_size; /* of each sample's copy */
    GArray *descriptors; /* of int */
};

struct perf_events {
    /* For each CPU, the ring of the tasks' records and then that of the samples. So a flood of
     * samples cannot push out the record of a mapping. */
    struct perf_ring *rings;
    size_t ring_count;
    int poller; /* readable when a ring is filling up */
    struct perf_file task_layout, sample_layout;
    struct sampled_counter *counter; /* NULL for CPU time */
    bool sees_kernel;
    uint64_t lost_by_closed;
    bool counts_losses; /* from Linux 6.0 on */
    GArray *followers;  /* of int */
    struct gear gears[MOST_GEARS];
    size_t gear_count;
};

/* Opens an event whose records carry the time of CLOCK_MONOTONIC. Returns a descriptor, or -1 with
 * errno set. */
int perf_open_software_event(struct perf_event_attr attribute, pid_t thread, int cpu);
/* For the records of such an event with these sample fields. The caller frees layout->events. */
void perf_layout_init(struct perf_file *layout, uint64_t fields);

/* Makes the rings, and finds out what the kernel allows. Call perf_events_finish() even if it
 * fails. */
bool perf_events_init(struct perf_events *events, const struct record_request *request,
                      GError **error);
void perf_events_finish(struct perf_events *events);

/* Opens the events for a thread and all that it will start, with no gear enabled. A counter's
 * first gear may be enabled by the exec. Returns 0 or an errno value. */
int perf_events_open(struct perf_events *events, pid_t thread);
void perf_events_enable(const struct perf_events *events, size_t gear, bool is_enabled);
/* For a gear that will not be used again, so that new tasks need not inherit it. */
void perf_events_close_gear(struct perf_events *events, size_t gear);
/* The samples that have found their ring full so far, if `counts_losses`. */
uint64_t perf_events_count_lost(const struct perf_events *events);
/* Takes all the events away from the tasks. The rings can still be read. */
void perf_events_close(struct perf_events *events);

#endif
