/* Adds one profile's samples or exact counts to a summary's items. They are first merged by stack,
 * so that each distinct stack is gone through once. */
#ifndef ANALYZERS_SUMMARY_STACK_ITEMS_H
#define ANALYZERS_SUMMARY_STACK_ITEMS_H

#include "analyzers/costs/stack_builder.h"
#include "analyzers/summary/groups.h"

/* It must not move in memory. */
struct stack_items {
    struct profile *profile;
    struct groups *groups; /* NULL if the items are by label */
    /* Also NULL then. The groups by FRAME_KEYS, and by the other keys, which a sample's frames
     * share. */
    struct groups *frames;
    struct groups *settings;
    const struct label_filter *filter;
    bool has_lines; /* some frame has a line; known only if there are groups */
    /* Samples are below a node for each setting. Exact counts are below one for each thread, and
     * then one for each part. */
    struct stacks stacks;
    struct stack_builder builder;
    uint32_t kind; /* of the exact counts */
};

/* Call before the pass over the profile. */
void stack_items_init(struct stack_items *adder, struct profile *profile, struct groups *groups,
                      const struct label_filter *filter);
/* Takes a sample or a figure. */
void stack_items_add(struct stack_items *adder, const struct event *event);
/* `items` is of struct item, by group or by label, and grows as needed. Returns the self cost that
 * the items have beyond the weight of the samples, as after a SIGKILL. */
uint64_t stack_items_finish(struct stack_items *adder, GArray *items);

#endif
