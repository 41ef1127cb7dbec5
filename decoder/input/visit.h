/* One pass over a set of inputs, in steps: what inputs_visit() and its parallel form share. */
#ifndef DECODER_INPUT_VISIT_H
#define DECODER_INPUT_VISIT_H

#include "decoder/input/inputs.h"

/* `is_taken` tells whether inputs_visit() would read the profile. */
typedef void profile_lister(void *context, const struct profile *profile, bool is_taken);

struct visit {
    struct inputs *inputs;      /* takes the labels, the data quality and the warnings */
    const struct inputs *whole; /* has the files and the options; differs only in a part */
    profile_visitor *visitor;
    void *context;
    const char *first_name;
    const char *first_skipped_name;
    bool *matched_patterns;
    bool has_events;
    /* Sets of texts that tell apart the processes and threads which may have several profiles. */
    GHashTable *parted_processes, *parted_threads;
    unsigned parts;
    uint64_t other_threads;
    profile_lister *lister; /* in place of `visitor` */
};

/* Forgets the data quality and the warnings of the visit before. */
void visit_init(struct visit *visit, struct inputs *inputs, profile_visitor *visitor,
                void *context);
/* Returns whether the visit `succeeded` so far, and found what was asked for. */
bool visit_finish(struct visit *visit, bool succeeded, GError **error);

/* A visit of some of the whole's files. `inputs` is empty, and serves to keep its findings apart,
 * so that it can run on another thread. */
void visit_init_part(struct visit *part, const struct visit *whole, struct inputs *inputs);
void visit_finish_part(struct visit *part);
/* Adds a part's findings. Fails if its unit is not that of the whole. */
bool visit_merge(struct visit *whole, const struct visit *part, GError **error);

bool visit_file(struct visit *visit, struct input_file *file, GError **error);

/* As inputs_have_several_profiles(), but it counts the profiles that a visit skips too. */
bool inputs_hold_several_profiles(struct inputs *inputs);
/* Opens every profile, whatever the choice of costs, threads and times, and reads no event. */
bool inputs_list_profiles(struct inputs *inputs, profile_lister *lister, void *context,
                          GError **error);

bool visit_thread_matches(const struct thread *thread, const char *pattern);

#endif
