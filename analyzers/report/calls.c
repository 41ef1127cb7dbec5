/* The pairs of caller and callee in a tree of stacks. */
#include "analyzers/report/calls.h"

static bool is_program(const struct stacks *stacks, uint32_t node)
{
    return stacks_node(stacks, node)->parent == ROOT_NODE;
}

static struct call_pair pair_of(const struct stacks *stacks, uint32_t number)
{
    const struct node *node = stacks_node(stacks, number);
    uint32_t caller =
        is_program(stacks, node->parent) ? TOP_LEVEL : stacks_node(stacks, node->parent)->label;
    return (struct call_pair){.caller = caller, .callee = node->label};
}

static unsigned hash_pair(const void *key)
{
    const struct call_pair *pair = key;
    return pair->caller * 0x9E3779B1U ^ pair->callee;
}

static gboolean are_same_pair(const void *left_pair, const void *right_pair)
{
    const struct call_pair *left = left_pair;
    const struct call_pair *right = right_pair;
    return left->caller == right->caller && left->callee == right->callee;
}

static void enter(GHashTable *pairs, const struct stacks *stacks, uint32_t number)
{
    const struct call_pair key = pair_of(stacks, number);
    struct call_pair *pair = g_hash_table_lookup(pairs, &key);
    if (!pair) {
        pair = g_memdup2(&key, sizeof key);
        g_hash_table_add(pairs, pair);
    }
    pair->count += stacks_node(stacks, number)->count;
    if (pair->open++ == 0)
        pair->cost += stacks_node(stacks, number)->total;
}

static void leave(GHashTable *pairs, const struct stacks *stacks, uint32_t number)
{
    const struct call_pair key = pair_of(stacks, number);
    ((struct call_pair *)g_hash_table_lookup(pairs, &key))->open--;
}

static int compare_costs(const void *left_pair, const void *right_pair, void *context)
{
    const struct call_pair *left = left_pair;
    const struct call_pair *right = right_pair;
    const struct names *labels = *(const struct names **)context;
    if (left->cost != right->cost)
        return left->cost > right->cost ? -1 : 1;
    if (left->callee != right->callee)
        return strcmp(names_text(labels, left->callee), names_text(labels, right->callee));
    return g_strcmp0(left->caller == TOP_LEVEL ? NULL : names_text(labels, left->caller),
                     right->caller == TOP_LEVEL ? NULL : names_text(labels, right->caller));
}

GArray *call_pairs_list(const struct stacks *stacks)
{
    g_autoptr(GHashTable) pairs = g_hash_table_new_full(hash_pair, are_same_pair, g_free, NULL);
    for (uint32_t number = stacks_node(stacks, ROOT_NODE)->first_child; number != NO_NODE;) {
        if (!is_program(stacks, number))
            enter(pairs, stacks, number);
        uint32_t next = stacks_node(stacks, number)->first_child;
        for (; next == NO_NODE && number != ROOT_NODE;
             number = stacks_node(stacks, number)->parent) {
            if (!is_program(stacks, number))
                leave(pairs, stacks, number);
            next = stacks_node(stacks, number)->next_sibling;
        }
        number = next;
    }

    GArray *list = g_array_new(false, false, sizeof(struct call_pair));
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, pairs);
    for (void *pair; g_hash_table_iter_next(&iterator, &pair, NULL);)
        g_array_append_vals(list, pair, 1);
    const struct names *labels = stacks->labels;
    g_array_sort_with_data(list, compare_costs, &labels);
    return list;
}
