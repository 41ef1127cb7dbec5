/* Adds one profile's samples to a summary's items. They are first merged by stack, so that each
 * distinct stack is gone through once. */
#ifndef ANALYZERS_SUMMARY_SAMPLES_H
#define ANALYZERS_SUMMARY_SAMPLES_H

#include "analyzers/groups.h"
#include "analyzers/label_filter.h"
#include "analyzers/stack_builder.h"

/* It must not move in memory. */
struct sample_adder {
    struct profile *profile;
    struct groups *groups; /* NULL if the items are by label */
    /* Likewise. The groups by every key but the label, which a sample's frames all share. */
    struct groups *settings;
    struct stacks stacks; /* below a node for each setting */
    struct stack_builder builder;
};

/* It comes before the pass over the profile. */
void sample_adder_init(struct sample_adder *adder, struct profile *profile, struct groups *groups);
void sample_adder_add(struct sample_adder *adder, const struct event *sample);
/* `items` is of struct item, by group or by label, and grows as needed. */
void sample_adder_finish(struct sample_adder *adder, struct label_filter *filter, GArray *items);

#endif
