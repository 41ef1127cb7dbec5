/* What "now" means for a profile. A counter describes it once; each thread reads it through a
 * meter of its own. */
#ifndef MMREC_COUNTER_H
#define MMREC_COUNTER_H

#include <stddef.h>

#include "counters/clock.h"

#define MMREC_WALL_TIME "wall-time"

struct mmrec_counter {
    char name[128];
    const char *units;  /* the JSON array that the metadata gives for it */
    const char *source; /* how it is read here */
    uint64_t origin;    /* CLOCK_MONOTONIC when the profile starts */
    bool use_tsc;
};

struct mmrec_meter {
    struct mmrec_clock clock;
};

/* A NULL name means wall time. Returns 0, or a negative errno with a message in error. */
int mmrec_counter_init(struct mmrec_counter *counter, const char *name, uint64_t origin,
                       char *error, size_t error_size);

/* The present reading, of a counter that all threads share; 0 for any other. */
uint64_t mmrec_counter_shared_time(const struct mmrec_counter *counter);

void mmrec_meter_init(struct mmrec_meter *meter, const struct mmrec_counter *counter);

uint64_t mmrec_meter_read_slowly(struct mmrec_meter *meter);

/* For a signal handler that interrupted a read of the same meter. */
uint64_t mmrec_meter_peek(const struct mmrec_meter *meter);

/* Whether mmrec_meter_read_quickly may be called. */
static inline bool mmrec_meter_is_quick(const struct mmrec_meter *meter)
{
    return meter->clock.use_tsc;
}

/* A read that calls nothing, and whose result fits in 48 bits. False means that the caller has to
 * read slowly. */
static inline bool mmrec_meter_read_quickly(const struct mmrec_meter *meter, uint64_t *now)
{
    return mmrec_clock_extrapolate(&meter->clock, now);
}

/* Makes quick reads fail until the next slow one. Other threads and signal handlers may call it. */
static inline void mmrec_meter_trip(struct mmrec_meter *meter)
{
    mmrec_clock_trip(&meter->clock);
}

#endif
