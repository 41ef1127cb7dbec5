#include "analyzers/growth/grown_stack.h"

static uint64_t self_of_stack(const struct function_costs *costs, uint32_t stack)
{
    return stack != NO_STACK && stack < costs->stack_costs->len
               ? g_array_index(costs->stack_costs, struct stack_cost, stack).self
               : 0;
}

/* For each stack of `after`, the same one in `before`, or NO_STACK. The caller frees the array. */
static uint32_t *pair_stacks(const struct function_costs *before,
                             const struct function_costs *after)
{
    uint32_t *partners = g_new0(uint32_t, (size_t)after->stacks.last + 1);
    for (uint32_t stack = NO_STACK + 1; stack <= after->stacks.last; stack++) {
        const uint32_t parent = stack_table_parent(&after->stacks, stack);
        uint32_t name;
        if ((parent == NO_STACK || partners[parent] != NO_STACK) &&
            names_find(&before->names, function_costs_stack_name(after, stack), &name))
            partners[stack] = stack_table_find(&before->stacks, partners[parent], name);
    }
    return partners;
}

static GHashTable *index_by_name(const struct function_costs *costs)
{
    GHashTable *index = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; costs && i < costs->functions->len; i++)
        g_hash_table_insert(index, (void *)(uintptr_t)function_costs_at(costs, i)->name,
                            function_costs_at(costs, i));
    return index;
}

/* What a baseline, which has no stacks, tells of one. */
struct stack_bound {
    uint64_t growth;      /* no stack grew by more than any of its frames' totals */
    bool has_small_frame; /* one that the baseline left out, so the stack cost little before */
};

/* By stack of `after`. The caller frees the array. */
static struct stack_bound *bound_growth(const struct function_costs *before,
                                        const struct function_costs *after)
{
    g_autoptr(GHashTable) old_functions = index_by_name(before);
    g_autoptr(GHashTable) new_functions = index_by_name(after);
    struct stack_bound *bounds = g_new0(struct stack_bound, (size_t)after->stacks.last + 1);
    bounds[NO_STACK] = (struct stack_bound){UINT64_MAX, false};
    for (uint32_t stack = NO_STACK + 1; stack <= after->stacks.last; stack++) {
        const char *name = function_costs_stack_name(after, stack);
        const struct function_cost *old = g_hash_table_lookup(old_functions, name);
        const struct function_cost *new = g_hash_table_lookup(new_functions, name);
        struct stack_bound *bound = &bounds[stack];
        *bound = bounds[stack_table_parent(&after->stacks, stack)];
        if (old && new)
            bound->growth = MIN(bound->growth, growth_of(old->total, new->total));
        bound->has_small_frame |= !old && new &&new->self;
    }
    return bounds;
}

uint32_t grown_stack_find(const struct function_change *change)
{
    const struct function_costs *before = change->old_costs, *after = change->new_costs;
    const bool has_stacks = before && before->stacks.last != NO_STACK;
    uint32_t *partners = has_stacks ? pair_stacks(before, after) : NULL;
    struct stack_bound *bounds = has_stacks ? NULL : bound_growth(before, after);
    uint32_t best = NO_STACK;
    uint64_t most = 0, best_rank = 0;
    for (uint32_t stack = NO_STACK + 1; stack < after->stack_costs->len; stack++) {
        const struct stack_cost *cost =
            &g_array_index(after->stack_costs, struct stack_cost, stack);
        if (cost->function != change->new)
            continue;
        const uint64_t growth =
            bounds ? MIN(MIN(cost->self, bounds[stack].growth), change->after - change->before)
                   : growth_of(self_of_stack(before, partners[stack]), cost->self);
        const bool has_new_calls =
            bounds && bounds[stack].has_small_frame && change->calls_after > change->calls_before;
        const uint64_t rank = has_new_calls ? UINT64_MAX : cost->self; /* among equals */
        if (growth > most || (growth == most && rank > best_rank)) {
            most = growth;
            best_rank = rank;
            best = stack;
        }
    }
    g_free(partners);
    g_free(bounds);
    return best;
}
