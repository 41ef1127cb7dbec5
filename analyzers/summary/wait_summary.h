/* Tells whether a sampled run mostly waited, and where, while its costs leave the waits out. */
#ifndef ANALYZERS_SUMMARY_WAIT_SUMMARY_H
#define ANALYZERS_SUMMARY_WAIT_SUMMARY_H

#include "decoder/model/model.h"

struct waiting {
    uint64_t running;   /* the time that all threads spent on a CPU */
    uint64_t elapsed;   /* the longest life of a thread, which the run cannot be shorter than */
    GHashTable *places; /* of struct place, by its text */
    /* Of the profile that is being read. The arrays are of uint64_t. */
    uint64_t end;  /* of its last event; UINT64_MAX if one has no time */
    GArray *lives; /* by thread */
    GArray *waits; /* by stack */
};

void waiting_init(struct waiting *waiting);
void waiting_finish(struct waiting *waiting);

/* For each sample and wait of a profile, and then for the profile. */
void waiting_add(struct waiting *waiting, const struct event *event);
void waiting_end_profile(struct waiting *waiting, const struct profile *profile);
void waiting_merge(struct waiting *waiting, const struct waiting *more);

/* A paragraph; nothing unless the run mostly waited. */
void waiting_describe(GString *out, const struct waiting *waiting);
/* After a comma, the member "waiting"; likewise. */
void waiting_add_json(GString *out, const struct waiting *waiting);

#endif
