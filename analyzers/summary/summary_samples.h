/* Adds one profile's samples to a summary's items. They are first merged by stack, so that each
 * distinct stack is gone through once. */
#ifndef ANALYZERS_SUMMARY_SUMMARY_SAMPLES_H
#define ANALYZERS_SUMMARY_SUMMARY_SAMPLES_H

#include "analyzers/costs/label_filter.h"
#include "analyzers/costs/stack_builder.h"
#include "analyzers/summary/groups.h"

/* It must not move in memory. */
struct sample_adder {
    struct profile *profile;
    struct groups *groups; /* NULL if the items are by label */
    /* Likewise. The groups by FRAME_KEYS, and by the other keys, which a sample's frames share. */
    struct groups *frames;
    struct groups *settings;
    const struct label_filter *filter;
    bool has_lines;       /* some frame has one; known only if there are groups */
    struct stacks stacks; /* below a node for each setting */
    struct stack_builder builder;
};

/* It comes before the pass over the profile. */
void sample_adder_init(struct sample_adder *adder, struct profile *profile, struct groups *groups,
                       const struct label_filter *filter);
void sample_adder_add(struct sample_adder *adder, const struct event *sample);
/* `items` is of struct item, by group or by label, and grows as needed. */
void sample_adder_finish(struct sample_adder *adder, GArray *items);

#endif
