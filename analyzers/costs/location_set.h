/* The distinct locations of several profiles, copied so that they outlast those profiles. */
#ifndef ANALYZERS_COSTS_LOCATION_SET_H
#define ANALYZERS_COSTS_LOCATION_SET_H

#include <time.h>

#include "decoder/model/model.h"

/* Equal texts of one set are equal pointers. */
struct kept_location {
    struct location location; /* its number is its index in the set */
    uint64_t recorded_at;     /* in ns since the epoch, by its earliest profile; 0 if unknown */
    struct source_frame frames[];
};

struct location_set {
    GMutex lock;
    GPtrArray *locations;
    GHashTable *distinct;
    GStringChunk *texts;
};

void location_set_init(struct location_set *set);
void location_set_finish(struct location_set *set);

/* A time before the epoch is 0. */
static inline uint64_t nanoseconds_of(struct timespec time)
{
    return time.tv_sec < 0 ? 0 : (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

/* When a profile was recorded, as `recorded_at` has it. */
uint64_t profile_recording_time(const struct profile *profile);

/* Gives the index of the location, which was recorded at `time`. Threads may call this at once, so
 * the order of the indexes means nothing. */
uint32_t location_set_intern(struct location_set *set, const struct location *location,
                             bool hides_inlined, uint64_t time);

static inline uint32_t location_set_count(const struct location_set *set)
{
    return set->locations->len;
}

static inline const struct kept_location *location_set_at(const struct location_set *set,
                                                          uint32_t index)
{
    return set->locations->pdata[index];
}

/* False for a scope, a wait, and the other frames in brackets such as [not sampled]. */
bool location_is_code(const struct location *location);

/* For what needs locations, where an input's costs are not samples. Returns false. */
bool fail_for_lack_of_locations(const char *name, GError **error);

#endif
