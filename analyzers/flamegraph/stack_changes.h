/* A flame graph that is coloured by change: what each stack of a run cost in an earlier run, and
 * the SVG that shows the change. */
#ifndef ANALYZERS_FLAMEGRAPH_STACK_CHANGES_H
#define ANALYZERS_FLAMEGRAPH_STACK_CHANGES_H

#include "analyzers/costs/stacks.h"

struct earlier_node {
    bool existed;
    uint64_t count;
    uint64_t self;
    uint64_t total;
    uint64_t gone; /* the totals of its children that cost nothing now */
};

struct stack_changes {
    struct stacks after;
    const struct data_quality *earlier_data_quality;
    const char *earlier_failed_status; /* as in struct stacks */
    struct earlier_node *nodes;        /* numbered like those of the later run */
    uint64_t gone;                     /* the sum of the nodes' `gone` */
    uint64_t largest;                  /* of the changes in own cost */
};

/* Reads both runs, and refuses different counters. `changes` needs stack_changes_finish() even if
 * this fails. */
bool stack_changes_init(struct stack_changes *changes, struct inputs *before, struct inputs *after,
                        GError **error);
void stack_changes_finish(struct stack_changes *changes);

/* What is gone cannot be drawn, so it counts for the frame that it was called from. */
static inline uint64_t earlier_own_cost(const struct earlier_node *node)
{
    return node->self + node->gone;
}

/* Red where a frame's own cost grew and blue where it shrank, deepest for the largest change. */
void stack_changes_add_colour(GString *out, const struct stack_changes *changes, uint32_t number);
/* Lines for a frame's tooltip, each after a newline. */
void stack_changes_add_tooltip(GString *out, const struct stack_changes *changes, uint32_t number);

/* How the total moved, as plain text. */
void stack_changes_add_movement(GString *out, const struct stack_changes *changes);
/* The caveats of the earlier run as plain text, after a space. */
void stack_changes_add_caveats(GString *out, const struct stack_changes *changes);
void stack_changes_add_legend(GString *out, const struct stack_changes *changes, int y);

#endif
