/* Chooses labels by globs, and matches each label only once. */
#ifndef ANALYZERS_COSTS_LABEL_FILTER_H
#define ANALYZERS_COSTS_LABEL_FILTER_H

#include "decoder/base/names.h"

struct label_filter {
    const struct names *labels;
    GPtrArray *kept; /* of GPatternSpec; none keeps all */
    GPtrArray *excluded;
    GByteArray *verdicts; /* by label */
};

/* Each list of globs ends with NULL, or is NULL. `labels` may go on growing. */
void label_filter_init(struct label_filter *filter, const struct names *labels,
                       const char *const *kept, const char *const *excluded);
void label_filter_finish(struct label_filter *filter);

enum {
    LABEL_KEPT = 1, /* also if there are no globs to keep */
    LABEL_EXCLUDED = 2
};

/* The LABEL_ bits of any text. A label is admitted if it has LABEL_KEPT alone. */
unsigned label_filter_match(const struct label_filter *filter, const char *text);
bool label_filter_judge(struct label_filter *filter, uint32_t label);

static inline bool label_filter_is_active(const struct label_filter *filter)
{
    return filter->kept->len || filter->excluded->len;
}

static inline bool label_filter_admits(struct label_filter *filter, uint32_t label)
{
    return !label_filter_is_active(filter) || label_filter_judge(filter, label);
}

#endif
