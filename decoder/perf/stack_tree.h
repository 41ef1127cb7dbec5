/* The distinct stacks of one process, numbered as the model's stack entries are. */
#ifndef DECODER_PERF_STACK_TREE_H
#define DECODER_PERF_STACK_TREE_H

#include "decoder/model/model.h"

struct perf_stack_node {
    uint32_t caller;
    uint32_t frame;
};

/* All zero is empty. Every frame of every sample is looked up, hence the table made by hand. */
struct perf_stack_tree {
    struct perf_stack_node *nodes; /* from NO_STACK + 1 to `last` */
    uint32_t last;
    size_t capacity;
    uint32_t *slots;
    uint32_t used_slots;
    unsigned slot_bits;
};

void perf_stack_tree_finish(struct perf_stack_tree *tree);
/* Frees what only adding needs. */
void perf_stack_tree_seal(struct perf_stack_tree *tree);

/* The stack that has these frames, innermost first. */
uint32_t perf_stack_tree_add(struct perf_stack_tree *tree, const uint32_t *frames, size_t count);

#endif
