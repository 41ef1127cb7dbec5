/* Counts a profile's events by type, kind and thread, as they are stored. */
#ifndef ANALYZERS_INSPECT_EVENT_COUNTS_H
#define ANALYZERS_INSPECT_EVENT_COUNTS_H

#include "decoder/model/model.h"

struct event_counts {
    uint64_t types[EVENT_TYPE_COUNT]; /* without the waits */
    uint64_t samples;                 /* that the events stand for */
    uint64_t calls;                   /* of exact counts */
    uint64_t waits;
    uint64_t waited;
    uint64_t unfinished;
    uint64_t last_time;
    uint64_t weight; /* of all that is a cost; it stops at UINT64_MAX, as does `waited` */
    GArray *kinds;   /* of uint64_t, by kind */
    GArray *threads; /* of uint64_t, by thread */
};

void event_counts_init(struct event_counts *event_counts);
void event_counts_finish(struct event_counts *event_counts);
void event_counts_add(struct event_counts *event_counts, const struct profile *profile,
                      const struct batch *batch);
/* Adds another profile's counts, except for `threads` and `last_time`, which do not compare. */
void event_counts_merge(struct event_counts *event_counts, const struct event_counts *other);

uint64_t event_counts_read(const struct event_counts *event_counts);
/* The numbers of the kinds that have events, sorted by name. The caller frees the array. */
GArray *event_counts_list_kinds(const struct event_counts *event_counts, struct catalog *catalog);

/* An element of event_counts.kinds or event_counts.threads; 0 beyond the end of that array. */
static inline uint64_t event_counts_count(const GArray *counts, uint32_t number)
{
    return number < counts->len ? g_array_index(counts, uint64_t, number) : 0;
}

#endif
