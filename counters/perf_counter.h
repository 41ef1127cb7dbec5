/* One perf event, counting the thread that opened it. Everything here is safe in a signal handler,
 * and is no cancellation point. */
#ifndef MMREC_PERF_COUNTER_H
#define MMREC_PERF_COUNTER_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __linux__
#include <linux/perf_event.h>
#else
struct perf_event_attr {
    char unused;
};
#endif

/* Why a count cannot be trusted. */
enum mmrec_fault {
    MMREC_FAULT_NONE,
    MMREC_FAULT_UNSCHEDULED, /* multiplexed, descheduled, or on another kind of core */
    MMREC_FAULT_CLOSED,      /* the host closed its descriptor */
    MMREC_FAULT_UNOPENED,
};

/* A counter that rdpmc can read keeps only its page, which leaves the host nothing to close. */
struct mmrec_perf_counter {
    const volatile struct perf_event_mmap_page *page;
    int file;
    uint64_t id;
};

/* Returns 0 or a negative errno: -EBUSY if the event opens but does not run. The counter needs
 * mmrec_perf_counter_finish() either way. */
int mmrec_perf_counter_init(struct mmrec_perf_counter *counter,
                            const struct perf_event_attr *event);
void mmrec_perf_counter_finish(struct mmrec_perf_counter *counter);

/* Stores the count, or 0 if there is none to be had. */
enum mmrec_fault mmrec_perf_counter_read(const struct mmrec_perf_counter *counter, uint64_t *count);

#endif
