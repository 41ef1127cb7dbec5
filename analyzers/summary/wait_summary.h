/* Tells whether a sampled run mostly waited, and where, while its costs leave the waits out. */
#ifndef ANALYZERS_SUMMARY_WAIT_SUMMARY_H
#define ANALYZERS_SUMMARY_WAIT_SUMMARY_H

#include "analyzers/text/json_writer.h"
#include "decoder/model/model.h"

struct wait_summary {
    uint64_t running;   /* the time that all threads spent on a CPU */
    uint64_t elapsed;   /* the longest life of a thread, which the run cannot be shorter than */
    GHashTable *places; /* of struct wait_place, by its text */
    /* Of the profile that is being read. The arrays are of uint64_t. */
    uint64_t end;  /* of its last event; UINT64_MAX if one has no time */
    GArray *lives; /* by thread */
    GArray *waits; /* by stack */
};

void wait_summary_init(struct wait_summary *waiting);
void wait_summary_finish(struct wait_summary *waiting);

/* For each sample and wait of a profile, and then for the profile. */
void wait_summary_add(struct wait_summary *waiting, const struct event *event);
void wait_summary_end_profile(struct wait_summary *waiting, const struct profile *profile);
void wait_summary_merge(struct wait_summary *waiting, const struct wait_summary *more);

/* A paragraph; nothing unless the run mostly waited. */
void wait_summary_describe(GString *out, const struct wait_summary *waiting);
/* Adds the member "waiting" to an open object, if the run mostly waited. */
void wait_summary_add_json(struct json_writer *json, const struct wait_summary *waiting);

#endif
