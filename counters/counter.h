/* What "now" means for a profile. A counter describes it once; each thread reads it through a
 * meter of its own. */
#ifndef MMREC_COUNTER_H
#define MMREC_COUNTER_H

#include <stddef.h>
#include <stdint.h>

#include "counters/event_names.h"

#define MMREC_WALL_TIME "wall-time"
#define MMREC_EXACT "exact"

enum mmrec_source {
    MMREC_SOURCE_TSC,
    MMREC_SOURCE_CLOCK,
    MMREC_SOURCE_RDPMC,
    MMREC_SOURCE_READ,
    MMREC_SOURCE_GIVEN, /* the caller brings every time */
};

struct mmrec_counter {
    char name[128]; /* in lower case */
    const char *unit;
    enum mmrec_source source;
    const char *warning; /* why its counts may be off on this machine, or NULL */
    uint64_t origin;     /* CLOCK_MONOTONIC when the profile starts */
    struct mmrec_cpu cpu;
    struct mmrec_perf_events events; /* none for a clock */
};

/* Finds a counter and tries it on the calling thread. A NULL name means wall time. Returns 0, or a
 * negative errno with "cannot count NAME: CAUSE; FIX" in error. */
int mmrec_counter_init(struct mmrec_counter *counter, const char *name, uint64_t origin,
                       char *error, size_t error_size);

/* Names a counter that is read elsewhere, and that need not work in this process. */
void mmrec_counter_init_given(struct mmrec_counter *counter, const char *name, uint64_t origin);

const char *mmrec_counter_source_name(const struct mmrec_counter *counter);

/* Whether all threads read the same thing. Otherwise each counts its own events. */
bool mmrec_counter_is_shared(const struct mmrec_counter *counter);

/* The present reading of a shared counter; 0 for any other. */
uint64_t mmrec_counter_shared_time(const struct mmrec_counter *counter);

#endif
