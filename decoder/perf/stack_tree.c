/* The distinct stacks of one process. */
#include "decoder/perf/stack_tree.h"

#include "decoder/hash.h"

enum {
    FIRST_SLOT_BITS = 5
};

void perf_stack_tree_finish(struct perf_stack_tree *tree)
{
    g_free(tree->nodes);
    g_free(tree->slots);
}

void perf_stack_tree_seal(struct perf_stack_tree *tree)
{
    g_free(g_steal_pointer(&tree->slots));
}

static inline uint32_t *find_slot(const struct perf_stack_tree *tree, struct perf_stack_node node)
{
    const size_t mask = ((size_t)1 << tree->slot_bits) - 1;
    for (size_t at = hash_to_bits((uint64_t)node.frame << 32 | node.caller, tree->slot_bits);;
         at = (at + 1) & mask) {
        uint32_t *slot = &tree->slots[at];
        if (*slot == NO_STACK || memcmp(&tree->nodes[*slot], &node, sizeof node) == 0)
            return slot;
    }
}

/* There is room for half as many nodes as there are slots. */
static size_t capacity(const struct perf_stack_tree *tree)
{
    return ((size_t)1 << tree->slot_bits) / 2;
}

static void grow(struct perf_stack_tree *tree)
{
    tree->slot_bits = MAX(tree->slot_bits + 1, FIRST_SLOT_BITS);
    tree->nodes = g_renew(struct perf_stack_node, tree->nodes, capacity(tree));
    g_free(tree->slots);
    tree->slots = g_new0(uint32_t, 2 * capacity(tree));
    for (uint32_t stack = NO_STACK + 1; stack <= tree->last; stack++)
        *find_slot(tree, tree->nodes[stack]) = stack;
}

uint32_t perf_stack_tree_add(struct perf_stack_tree *tree, uint32_t stack, const uint32_t *frames,
                             size_t count)
{
    while (tree->last + count >= capacity(tree))
        grow(tree);
    while (count--) {
        const struct perf_stack_node node = {stack, frames[count]};
        uint32_t *slot = find_slot(tree, node);
        if (*slot == NO_STACK) {
            *slot = ++tree->last;
            tree->nodes[*slot] = node;
        }
        stack = *slot;
    }
    return stack;
}
