/* The stacks of several runs in one tree, so that the same stack has one number in all of them. */
#ifndef ANALYZERS_COMPARE_STACK_UNION_H
#define ANALYZERS_COMPARE_STACK_UNION_H

#include "analyzers/costs/stacks.h"
#include "decoder/model/stack_table.h"

/* It must not move in memory. */
struct stack_union {
    struct stacks stacks; /* whose nodes have only labels and parents */
    struct names labels;
    struct stack_table table; /* numbers the nodes; its frames are their labels */
};

void stack_union_init(struct stack_union *all);
void stack_union_finish(struct stack_union *all);

/* Returns the number in the union of each node in `stacks`. The caller frees the array. If the
 * union and the stacks have one program each, the two are paired whatever their names. */
uint32_t *stack_union_add(struct stack_union *all, const struct stacks *stacks);

#endif
