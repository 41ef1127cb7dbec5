/* Stands in for the files about perf events on a system that is not Linux. No name gives an event,
 * so none is ever opened. */
#include <errno.h>
#include <stdio.h>

#include "counters/event_counter.h"

int mmrec_perf_events_encode(const char *name, struct mmrec_perf_events *events, char *error,
                             size_t error_size)
{
    (void)events;
    snprintf(error, error_size, "cannot count %s: only Linux has perf events; use wall-time", name);
    return -ENOTSUP;
}

int mmrec_counter_init_events(struct mmrec_counter *counter, char *error, size_t error_size)
{
    return mmrec_perf_events_encode(counter->name, &counter->events, error, error_size);
}

int mmrec_perf_counter_init(struct mmrec_perf_counter *counter, const struct perf_event_attr *event)
{
    (void)counter;
    (void)event;
    return -ENOTSUP;
}

void mmrec_perf_counter_finish(struct mmrec_perf_counter *counter)
{
    (void)counter;
}

enum mmrec_fault mmrec_perf_counter_read(const struct mmrec_perf_counter *counter, uint64_t *count)
{
    (void)counter;
    *count = 0;
    return MMREC_FAULT_UNOPENED;
}
