/* One thread's way to read a counter: the clock, one perf event, or the difference of two. */
#ifndef MMREC_METER_H
#define MMREC_METER_H

#include "counters/clock.h"
#include "counters/counter.h"
#include "counters/perf_counter.h"

struct mmrec_meter {
    struct mmrec_clock clock;
    bool reads_clock;
    unsigned counter_count;
    struct mmrec_perf_counter counters[2];
    uint64_t latest;
    uint64_t offset;         /* added to what the events count */
    _Atomic unsigned faults; /* a bit for each enum mmrec_fault that it has met */
};

/* Starts counting the calling thread's events, from `first`. Returns 0 or a negative errno;
 * after a failure the meter can still be read, and has a fault. */
int mmrec_meter_init(struct mmrec_meter *meter, const struct mmrec_counter *counter,
                     uint64_t first);
void mmrec_meter_finish(struct mmrec_meter *meter);

/* The general read, whose result never goes backward. */
uint64_t mmrec_meter_read_slowly(struct mmrec_meter *meter);

/* For a signal handler that interrupted a read of the same meter. */
uint64_t mmrec_meter_peek(struct mmrec_meter *meter);

static inline bool mmrec_meter_counts_events(const struct mmrec_meter *meter)
{
    return meter->counter_count;
}

/* Takes the events since a reading out of all later ones, for work that is not the program's. */
void mmrec_meter_discount(struct mmrec_meter *meter, uint64_t since);

/* Whether mmrec_meter_read_quickly may be called. */
static inline bool mmrec_meter_is_quick(const struct mmrec_meter *meter)
{
    return meter->clock.use_tsc;
}

/* A read that calls nothing, and whose result fits in 48 bits unless the clock is unlimited. False
 * means that the caller has to read slowly. */
static inline bool mmrec_meter_read_quickly(const struct mmrec_meter *meter, uint64_t *now)
{
    return mmrec_clock_extrapolate(&meter->clock, now);
}

/* Makes quick reads fail until the next slow one. Other threads and signal handlers may call it. */
static inline void mmrec_meter_trip(struct mmrec_meter *meter)
{
    mmrec_clock_trip(&meter->clock);
}

/* A sentence for the first of a set of faults, or NULL for none. */
const char *mmrec_faults_explain(unsigned faults);

#endif
