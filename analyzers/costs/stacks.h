/* Merges intervals or samples into a tree with one node for each distinct stack of labels. */
#ifndef ANALYZERS_COSTS_STACKS_H
#define ANALYZERS_COSTS_STACKS_H

#include "analyzers/costs/location_set.h"
#include "analyzers/costs/walk.h"
#include "decoder/input/inputs.h"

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
    uint64_t count; /* of calls, of samples that end here, or of a program's processes */
    uint64_t self;
    uint64_t total;
    uint64_t samples; /* that end here or below */
};

struct stacks {
    GArray *nodes;
    const struct names *labels;
    struct walk_totals totals;
    const char *title; /* of the processes, if they all have the same; otherwise NULL */
    /* Of the processes that mmrec recorded, the one that started first; or NULL. */
    const char *first_title;
    uint64_t first_start;
    const char *failed_status; /* the FACT_EXIT_STATUS of some process that failed, or NULL */
};

/* The stacks need stacks_finish() even if this fails. Their text belongs to the inputs. */
bool stacks_init(struct stacks *stacks, struct inputs *inputs, GError **error);
/* As stacks_init(), except that samples are merged by location, with all of its inlined frames in
 * one node. Below the programs, a sampled node's `label` is then its number in `locations`. */
bool stacks_init_by_location(struct stacks *stacks, struct inputs *inputs,
                             struct location_set *locations, GError **error);
/* As stacks_init_by_location(), except that a program with exact counts has the parts of enum
 * count_part as its children, so only totals below those mean anything. */
bool stacks_init_by_part(struct stacks *stacks, struct inputs *inputs,
                         struct location_set *locations, GError **error);
/* Gives the label of the child of the root that takes a profile's stacks, for the caller to free.
 * It may read the profile, and runs on any thread. */
typedef char *program_namer(struct profile *profile);
/* As stacks_init_by_location(), except that `name_program` tells the programs apart. */
bool stacks_init_by_origin(struct stacks *stacks, struct inputs *inputs,
                           struct location_set *locations, program_namer *name_program,
                           GError **error);
void stacks_finish(struct stacks *stacks);

/* Orders the siblings below each child of the root by rising total, and then by falling label. */
void stacks_put_lightest_first(struct stacks *stacks);

/* The numbers of the nodes that have a cost, none before its parent. The caller frees the array. */
GArray *stacks_list_widest_first(const struct stacks *stacks);
/* For a picture: the title that the user chose, unless that is NULL, or else what was recorded. The
 * caller frees it. */
char *stacks_make_heading(const struct stacks *stacks, const struct data_quality *data_quality,
                          const char *chosen);

typedef void node_visitor(void *context, uint32_t number);

/* Enters and leaves each node below `top`, depth first, in the order of the siblings. */
void stacks_descend(const struct stacks *stacks, uint32_t top, node_visitor *enter,
                    node_visitor *leave, void *context);

static inline struct node *stacks_node(const struct stacks *stacks, uint32_t number)
{
    return &g_array_index(stacks->nodes, struct node, number);
}

static inline const char *stacks_label(const struct stacks *stacks, uint32_t number)
{
    return names_text(stacks->labels, stacks_node(stacks, number)->label);
}

/* What people are told of a node besides its costs: its calls, or the samples that have it. */
static inline uint64_t stacks_count(const struct stacks *stacks, uint32_t number)
{
    const struct node *node = stacks_node(stacks, number);
    return stacks->totals.source == COSTS_OF_SAMPLES ? node->samples : node->count;
}

/* Whether there is a cost to give for this very stack. The callers of a sampled function have none
 * unless they were sampled too, and a sampled program has none. A cost that no sample saw counts.
 */
static inline bool stacks_is_measured(const struct stacks *stacks, uint32_t number)
{
    const struct node *node = stacks_node(stacks, number);
    return !costs_have_stacks(stacks->totals.source) ||
           ((node->count || node->self) && node->parent != ROOT_NODE);
}

#endif
