#include "tools/record/sampler/perf/sampled_counter.h"

#include <unistd.h>

#include "counters/clock.h"
#include "tools/record/base/nanoseconds.h"

enum {
    FEWEST_GEAR_SAMPLES = 500,
    /* The CPUs' events are read one after another and, unless an exec does it, enabled so too. */
    UNCOUNTED_PERCENT = 2,
    LONGEST_ENABLING = 10 * MMREC_MILLISECOND,
};

struct sampled_counter *sampled_counter_create(const struct record_request *request, GError **error)
{
    char message[512];
    struct sampled_counter counter = {.rate = request->rate ? request->rate : DEFAULT_SAMPLE_RATE,
                                      .starts_at_exec = !request->process && !request->delay};
    if (mmrec_perf_events_encode(request->counter, &counter.event, message, sizeof message) != 0) {
        error_set(error, EINVAL, "%s", message);
        return NULL;
    }
    if (counter.event.count > 1) {
        error_set(error, EINVAL,
                  "cannot sample %s: a sample cannot subtract one event from another; "
                  "use " MMREC_INSTRUCTIONS,
                  request->counter);
        return NULL;
    }
    mmrec_core_kinds_read(&counter.kinds, &counter.event);
    counter.totals = g_array_new(FALSE, FALSE, sizeof(int));
    return g_memdup2(&counter, sizeof counter);
}

void sampled_counter_destroy(struct sampled_counter *counter)
{
    if (counter)
        g_array_unref(counter->totals);
    g_free(counter);
}

static bool is_as_frequent_as_cycles(const struct mmrec_perf_events *events)
{
    const struct perf_event_attr *event = &events->attributes[0];
    if (event->type == PERF_TYPE_HW_CACHE)
        return (event->config >> 16 & 0xff) == PERF_COUNT_HW_CACHE_RESULT_ACCESS;
    if (event->type == PERF_TYPE_HARDWARE)
        return event->config != PERF_COUNT_HW_CACHE_REFERENCES &&
               event->config != PERF_COUNT_HW_CACHE_MISSES &&
               event->config != PERF_COUNT_HW_BRANCH_MISSES;
    return strcmp(events->unit, "ns") == 0;
}

/* Primes, so as not to keep in step with a loop. The first of each row is about the shortest with
 * which mmrec keeps up when the event is at its most frequent. */
uint64_t sampled_counter_period(const struct sampled_counter *counter, size_t gear)
{
    static const uint64_t of_cycles[] = {400009, 1600033, 6400013, 25600013};
    static const uint64_t of_misses[] = {10007, 80021, 640007, 5120029};
    static const uint64_t of_faults[] = {31, 127, 509, 2039};
    static const uint64_t of_switches[] = {1, 7, 61, 509};
    const struct perf_event_attr *event = &counter->event.attributes[0];
    const uint64_t *periods = of_switches;
    if (is_as_frequent_as_cycles(&counter->event))
        periods = of_cycles;
    else if (event->type != PERF_TYPE_SOFTWARE && event->type != PERF_TYPE_TRACEPOINT)
        periods = of_misses;
    else if (event->type == PERF_TYPE_SOFTWARE && (event->config == PERF_COUNT_SW_PAGE_FAULTS ||
                                                   event->config == PERF_COUNT_SW_PAGE_FAULTS_MIN))
        periods = of_faults;
    return MAX(periods[gear] * DEFAULT_SAMPLE_RATE / counter->rate, 1);
}

bool sampled_counter_has_outgrown(const struct sampled_counter *counter, uint64_t samples,
                                  uint64_t cpu_time)
{
    return (double)samples > FEWEST_GEAR_SAMPLES + 2.0 * counter->rate * (double)cpu_time / SECOND;
}

int sampled_counter_open(const struct sampled_counter *counter, struct perf_event_attr model,
                         pid_t thread, int cpu)
{
    struct mmrec_perf_events events = counter->event;
    struct perf_event_attr *event = &events.attributes[0];
    model.type = event->type;
    model.config = event->config;
    model.config1 = event->config1;
    model.config2 = event->config2;
    model.exclude_user = event->exclude_user;
    model.exclude_kernel = event->exclude_kernel;
    model.exclude_hv = event->exclude_hv;
    model.exclude_host = event->exclude_host;
    model.exclude_guest = event->exclude_guest;
    model.precise_ip = model.sample_period ? event->precise_ip : 0;
    *event = model;
    return mmrec_core_kinds_open(&counter->kinds, &events, 0, thread, cpu);
}

/* Each CPU's event is enabled whenever its task runs anywhere, and running only on that CPU. */
uint64_t sampled_counter_total(const struct sampled_counter *counter, bool *is_whole)
{
    struct {
        uint64_t count, enabled, running;
    } sum = {0}, reading;
    for (guint i = 0; i < counter->totals->len; i++) {
        if (read(g_array_index(counter->totals, int, i), &reading, sizeof reading) < 0)
            continue;
        sum.count += reading.count;
        sum.enabled += reading.enabled;
        sum.running += reading.running;
    }
    const uint64_t cpu_count = MAX(counter->totals->len / MAX(counter->thread_count, 1), 1);
    const uint64_t slack = counter->starts_at_exec ? 0 : LONGEST_ENABLING;
    *is_whole = counter->event.attributes[0].type == PERF_TYPE_SOFTWARE ||
                sum.running + slack >= sum.enabled / cpu_count / 100 * (100 - UNCOUNTED_PERCENT);
    return sum.count;
}
