/* A --counter that is sampled in place of CPU time.
 *
 * Each gear has a fixed period, so a sample stands for exactly that many events. The kernel's
 * frequency mode would report periods that do not add up to the count. A further event only counts,
 * and what the samples leave of its total is [not sampled]. */
#ifndef TOOLS_RECORD_SAMPLER_PERF_SAMPLED_COUNTER_H
#define TOOLS_RECORD_SAMPLER_PERF_SAMPLED_COUNTER_H

#include "counters/core_kinds.h"
#include "decoder/base/error.h"
#include "tools/record/base/request.h"

struct sampled_counter {
    struct mmrec_perf_events event;
    struct mmrec_core_kinds kinds;
    unsigned rate;         /* at which the gears aim, in samples for each second of CPU time */
    bool starts_at_exec;   /* so that nothing of mmrec's child is counted */
    GArray *totals;        /* of int: the descriptors of the events that only count */
    unsigned thread_count; /* for which those were opened */
};

struct sampled_counter *sampled_counter_create(const struct record_request *request,
                                               GError **error);
void sampled_counter_destroy(struct sampled_counter *counter);

/* The gears go from the shortest period to the longest. */
uint64_t sampled_counter_period(const struct sampled_counter *counter, size_t gear);
/* Whether a gear has taken enough samples in its CPU time for a longer period to lose little. */
bool sampled_counter_has_outgrown(const struct sampled_counter *counter, uint64_t samples,
                                  uint64_t cpu_time);

/* Opens the counter's event with the other attributes of `model`. Returns as
 * mmrec_core_kinds_open() does. */
int sampled_counter_open(const struct sampled_counter *counter, struct perf_event_attr model,
                         pid_t thread, int cpu);

/* The events that all the tasks have had. `is_whole` is false if they ran for a while with no
 * counter: it was multiplexed, or their kind of core lacks it. */
uint64_t sampled_counter_total(const struct sampled_counter *counter, bool *is_whole);

#endif
