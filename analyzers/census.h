/* Counts a profile's events by type, kind and thread, as they are stored. */
#ifndef ANALYZERS_CENSUS_H
#define ANALYZERS_CENSUS_H

#include "decoder/model.h"

struct census {
    uint64_t types[EVENT_TYPE_COUNT];
    uint64_t unfinished;
    uint64_t last_time;
    GArray *kinds;   /* of uint64_t, by kind */
    GArray *threads; /* of uint64_t, by thread */
};

void census_init(struct census *census);
void census_finish(struct census *census);
void census_add(struct census *census, const struct profile *profile, const struct batch *batch);

/* An element of census.kinds or census.threads, which may be too short to have it. */
static inline uint64_t census_count(const GArray *counts, uint32_t number)
{
    return number < counts->len ? g_array_index(counts, uint64_t, number) : 0;
}

#endif
