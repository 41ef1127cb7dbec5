/* Finds what each stack of a run cost in an earlier one. */
#include "analyzers/flamegraph/stack_changes.h"

#include "analyzers/compare/comparison.h"
#include "analyzers/compare/stack_union.h"

static bool is_drawn(const struct stacks *after, uint32_t number)
{
    return number < after->nodes->len && stacks_node(after, number)->total;
}

static void match_stacks(struct stack_changes *changes, const struct stacks *before)
{
    const struct stacks *after = &changes->after;
    /* The first stacks keep their numbers in a union. */
    struct stack_union all;
    stack_union_init(&all);
    g_free(stack_union_add(&all, after));
    g_autofree uint32_t *numbers = stack_union_add(&all, before);
    stack_union_finish(&all);

    changes->nodes = g_new0(struct earlier_node, after->nodes->len);
    for (uint32_t number = ROOT_NODE; number < before->nodes->len; number++) {
        const struct node *node = stacks_node(before, number);
        if (is_drawn(after, numbers[number])) {
            changes->nodes[numbers[number]] = (struct earlier_node){
                true, stacks_count(before, number), node->self, node->total, 0};
        } else if (is_drawn(after, numbers[node->parent])) {
            changes->nodes[numbers[node->parent]].gone += node->total;
            changes->gone += node->total;
        }
    }
    for (uint32_t number = ROOT_NODE; number < after->nodes->len; number++) {
        uint64_t change =
            distance(earlier_own_cost(&changes->nodes[number]), stacks_node(after, number)->self);
        changes->largest = MAX(changes->largest, change);
    }
}

bool stack_changes_init(struct stack_changes *changes, struct inputs *before, struct inputs *after,
                        GError **error)
{
    *changes = (struct stack_changes){.earlier_data_quality = &before->data_quality};
    if (!stacks_init(&changes->after, after, error))
        return false;
    struct stacks earlier;
    bool is_read = stacks_init(&earlier, before, error) &&
                   sources_check("the earlier run", earlier.totals.source, "the later",
                                 changes->after.totals.source, error) &&
                   units_check("the earlier run", &before->data_quality.unit, "the later",
                               &after->data_quality.unit, error);
    if (is_read)
        match_stacks(changes, &earlier);
    stacks_finish(&earlier);
    return is_read;
}

void stack_changes_finish(struct stack_changes *changes)
{
    stacks_finish(&changes->after);
    g_free(changes->nodes);
}
