/* Decides what an edit leaves of each event. */
#ifndef ANALYZERS_EDIT_CUT_H
#define ANALYZERS_EDIT_CUT_H

#include "analyzers/costs/label_filter.h"
#include "analyzers/edit/edit.h"

struct cut {
    const struct edit *edit;
    struct label_filter labels;
    struct label_filter exclusions; /* the same, without the labels to keep */
    GByteArray *stacks;             /* by stack entry: whether `labels` admits any of its frames */
    /* What the range left out for having no time. */
    uint64_t untimed;
    uint64_t untimed_stacks;
};

void cut_init(struct cut *cut, const struct edit *edit, const struct catalog *catalog);
void cut_finish(struct cut *cut);

void cut_begin_profile(struct cut *cut);

/* Whether to keep an event whose times are on the shared timeline. An interval that reaches out of
 * the range is shortened, which keeps the nesting and the order of the ends. A sample or a wait
 * is kept if `labels` admits any of its frames. */
bool cut_apply(struct cut *cut, const struct profile *profile, struct event *event);

/* What the edit does, for the profile to say; or NULL if nothing. The caller frees it. */
char *cut_describe(const struct cut *cut, const struct inputs *inputs);

#endif
