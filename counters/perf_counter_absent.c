/* Stands in for event_names.c and perf_counter.c on a system that is not Linux. No name gives an
 * event, so none is ever opened. */
#include <errno.h>
#include <stdio.h>

#include "counters/event_names.h"

void mmrec_perf_events_explain(const char *name, const struct mmrec_perf_events *events,
                               int failure, char *error, size_t error_size)
{
    (void)events;
    (void)failure;
    snprintf(error, error_size, "cannot count %s: only Linux has perf events; use wall-time", name);
}

int mmrec_perf_events_encode(const char *name, struct mmrec_perf_events *events, char *error,
                             size_t error_size)
{
    mmrec_perf_events_explain(name, events, -ENOTSUP, error, error_size);
    return -ENOTSUP;
}

int mmrec_perf_events_encode_for(const struct mmrec_cpu *cpu, const char *name,
                                 struct mmrec_perf_events *events, char *error, size_t error_size)
{
    (void)cpu;
    return mmrec_perf_events_encode(name, events, error, error_size);
}

const char *mmrec_perf_events_doubt(const struct mmrec_cpu *cpu,
                                    const struct mmrec_perf_events *events)
{
    (void)cpu;
    (void)events;
    return NULL;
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
