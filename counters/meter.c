#include "counters/meter.h"

int mmrec_meter_init(struct mmrec_meter *meter, const struct mmrec_counter *counter, uint64_t first)
{
    mmrec_clock_init(&meter->clock, counter->origin, counter->source == MMREC_SOURCE_TSC);
    meter->reads_clock = mmrec_counter_is_shared(counter);
    meter->counter_count = counter->events.count;
    meter->latest = meter->offset = first;
    meter->faults = 0;
    int failure = 0;
    /* The subtracted event is opened last, so that the difference starts above 0. */
    for (unsigned i = 0; i < meter->counter_count; i++) {
        int result = mmrec_perf_counter_init(&meter->counters[i], &counter->events.attributes[i]);
        failure = failure ? failure : result;
    }
    return failure;
}

void mmrec_meter_finish(struct mmrec_meter *meter)
{
    while (meter->counter_count)
        mmrec_perf_counter_finish(&meter->counters[--meter->counter_count]);
}

static uint64_t read_counter(struct mmrec_meter *meter, unsigned index)
{
    uint64_t count;
    enum mmrec_fault fault = mmrec_perf_counter_read(&meter->counters[index], &count);
    if (fault)
        meter->faults |= 1U << fault;
    return count;
}

static uint64_t read_events(struct mmrec_meter *meter)
{
    if (meter->counter_count < 2)
        return meter->counter_count ? read_counter(meter, 0) : 0;
    /* An interrupt between the two reads would be in one count only. Reading again would cost more
     * instructions than that one, so the caller's clamp has to do. */
    uint64_t subtracted = read_counter(meter, 1);
    return read_counter(meter, 0) - subtracted;
}

uint64_t mmrec_meter_peek(struct mmrec_meter *meter)
{
    if (meter->reads_clock)
        return mmrec_clock_peek(&meter->clock);
    int64_t progress = (int64_t)(read_events(meter) + meter->offset - meter->latest);
    return meter->latest + (progress > 0 ? (uint64_t)progress : 0);
}

uint64_t mmrec_meter_read_slowly(struct mmrec_meter *meter)
{
    return meter->reads_clock ? mmrec_clock_synchronize(&meter->clock)
                              : (meter->latest = mmrec_meter_peek(meter));
}

void mmrec_meter_discount(struct mmrec_meter *meter, uint64_t since)
{
    meter->offset -= mmrec_meter_peek(meter) - since;
}

const char *mmrec_faults_explain(unsigned faults)
{
    if (faults & 1U << MMREC_FAULT_UNSCHEDULED)
        return "a counter was multiplexed, descheduled or on another kind of core; stop other "
               "users of the counters, or keep the program to the CPUs that mmrec --list-counters "
               "names";
    if (faults & 1U << MMREC_FAULT_CLOSED)
        return "the program closed the descriptor of a counter";
    if (faults & 1U << MMREC_FAULT_UNOPENED)
        return "a thread could not open its counter; raise the limit on open files";
    return NULL;
}
