/* Grows a tree of stacks, from intervals, from samples or from another tree. */
#ifndef ANALYZERS_COSTS_STACK_BUILDER_H
#define ANALYZERS_COSTS_STACK_BUILDER_H

#include "analyzers/costs/stacks.h"
#include "decoder/base/pair_map.h"
#include "decoder/model/stack_table.h"

#define FRAME_WITHOUT_NODE UINT32_MAX

/* Gives the number that a frame's node has in place of a label, or FRAME_WITHOUT_NODE. */
typedef uint32_t frame_namer(void *context, const struct stack_entry *entry);

struct stack_builder {
    struct stacks *stacks;
    struct stack_table table; /* numbers the nodes; its frames are their labels */
    struct pair_map sampled;  /* from a base and one of a profile's stacks to their node */
    GArray *unplaced;         /* scratch: the inner entries of such a stack */
    frame_namer *name_frame;  /* NULL merges frames by label */
    void *namer_context;
    GHashTable *frame_names; /* from a location to the answer for each frame, plus 1; or 0 */
};

/* Makes `stacks` a tree with just its root. The tree needs stacks_finish(), and outlives the
 * builder.
 */
void stack_builder_init(struct stack_builder *builder, struct stacks *stacks,
                        const struct names *labels);
/* Merges the frames of samples by what `name_frame` says. `name_frame` is asked once for each frame
 * of a location, not for each stack. */
void stack_builder_name_frames(struct stack_builder *builder, frame_namer *name_frame,
                               void *context);
/* Works out the nodes' totals. */
void stack_builder_finish(struct stack_builder *builder);

/* Counts a sample or a figure, with its frames below the node `base`. Only a stack that is new
 * there takes time for its frames. */
void stack_builder_add_sample(struct stack_builder *builder, uint32_t base,
                              const struct profile *profile, const struct event *sample);
/* For exact counts, where what was merged must stay apart from the rest. Each part is a child of
 * the caller's base, with the part as its label. The merged stacks lose their MM_FRAME_MERGED. */
enum count_part {
    PART_CONTEXTS,
    PART_MERGED_STACKS,
    PART_MERGED_COUNTS,
    PART_FUNCTION_TOTALS,
    COUNT_PART_COUNT
};

void stack_builder_add_to_part(struct stack_builder *builder, uint32_t base,
                               const struct profile *profile, const struct event *event);

/* The merged stacks and the merged counts each show a side of the same cost, so either gives a
 * lower bound on anything's total. `totals` are by part. */
static inline uint64_t count_parts_total(const uint64_t *totals)
{
    const uint64_t merged = MAX(totals[PART_MERGED_STACKS], totals[PART_MERGED_COUNTS]);
    return MAX(sum_or_most(totals[PART_CONTEXTS], merged), totals[PART_FUNCTION_TOTALS]);
}

/* Call between the samples of one profile and those of the next. */
void stack_builder_end_profile(struct stack_builder *builder);

/* The rare half of stack_builder_find(). */
uint32_t stack_builder_add_node(struct stack_builder *builder, uint32_t parent, uint32_t label);

/* The child of `parent` with this label, which is added if it is new. */
static inline uint32_t stack_builder_find(struct stack_builder *builder, uint32_t parent,
                                          uint32_t label)
{
    const uint32_t number = stack_table_find(&builder->table, parent, label);
    return G_LIKELY(number != NO_STACK) ? number : stack_builder_add_node(builder, parent, label);
}

#endif
