/* Decides what an edit leaves of each event. */
#ifndef ANALYZERS_EDIT_CUT_H
#define ANALYZERS_EDIT_CUT_H

#include "analyzers/edit/edit.h"
#include "analyzers/label_filter.h"

struct cut {
    const struct edit *edit;
    struct label_filter labels;
    uint64_t untimed; /* values that the range left out for having no time */
};

void cut_init(struct cut *cut, const struct edit *edit, const struct catalog *catalog);
void cut_finish(struct cut *cut);

/* Whether to keep an event whose times are on the shared timeline. An interval that reaches out of
 * the range is shortened, which keeps the nesting and the order of the ends. */
bool cut_apply(struct cut *cut, struct event *event);

/* What the edit does, for the profile to say; or NULL if nothing. The caller frees it. */
char *cut_describe(const struct cut *cut, const struct inputs *inputs);

#endif
