/* Merges the walk's intervals into a tree with one node for each distinct stack of labels. */
#ifndef ANALYZERS_STACKS_H
#define ANALYZERS_STACKS_H

#include "analyzers/walk.h"
#include "decoder/inputs.h"

/* Node 0 stands for everything. Its children are the programs, whose self cost is the gaps between
 * their threads' intervals. A node always comes after its parent. */
enum {
    ROOT_NODE = 0,
    NO_NODE = 0
};

struct node {
    uint32_t label;
    uint32_t parent;
    uint32_t first_child;
    uint32_t next_sibling;
    uint64_t count;
    uint64_t self;
    uint64_t total;
};

struct stacks {
    GArray *nodes;
    const struct names *labels;
    struct walk_totals totals;
    const char *title; /* of the processes, if they all have the same; otherwise NULL */
};

/* The stacks need stacks_finish() even if this fails. Their text belongs to the inputs. */
bool stacks_init(struct stacks *stacks, struct inputs *inputs, GError **error);
void stacks_finish(struct stacks *stacks);

static inline struct node *stacks_node(const struct stacks *stacks, uint32_t number)
{
    return &g_array_index(stacks->nodes, struct node, number);
}

static inline const char *stacks_label(const struct stacks *stacks, uint32_t number)
{
    return names_text(stacks->labels, stacks_node(stacks, number)->label);
}

#endif
