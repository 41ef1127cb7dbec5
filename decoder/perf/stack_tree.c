/* The distinct stacks of one process. The new part of a stack gets consecutive numbers, so most
 * nodes directly follow their callers and are found there. Only the others are in the table. */
#include "decoder/perf/stack_tree.h"

#include "decoder/base/hash.h"

enum {
    FIRST_SLOT_BITS = 3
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

static inline bool is_node(const struct perf_stack_tree *tree, uint32_t stack,
                           struct perf_stack_node node)
{
    return tree->nodes[stack].caller == node.caller && tree->nodes[stack].frame == node.frame;
}

static inline uint32_t *find_slot(const struct perf_stack_tree *tree, struct perf_stack_node node)
{
    const size_t mask = ((size_t)1 << tree->slot_bits) - 1;
    size_t at = hash_to_bits((uint64_t)node.frame << 32 | node.caller, tree->slot_bits);
    while (tree->slots[at] != NO_STACK && !is_node(tree, tree->slots[at], node))
        at = (at + 1) & mask;
    return &tree->slots[at];
}

static void grow_table(struct perf_stack_tree *tree)
{
    tree->slot_bits = MAX(tree->slot_bits + 1, FIRST_SLOT_BITS);
    g_free(tree->slots);
    tree->slots = g_new0(uint32_t, (size_t)1 << tree->slot_bits);
    for (uint32_t stack = NO_STACK + 1; stack <= tree->last; stack++)
        if (tree->nodes[stack].caller != stack - 1)
            *find_slot(tree, tree->nodes[stack]) = stack;
}

/* One stack takes at most one more slot, and the table stays under half full. */
static void make_room(struct perf_stack_tree *tree, size_t frame_count)
{
    if (tree->last + frame_count >= tree->capacity) {
        tree->capacity = 2 * (tree->last + frame_count + 1);
        tree->nodes = g_renew(struct perf_stack_node, tree->nodes, tree->capacity);
    }
    if (((size_t)tree->used_slots + 1) * 2 >= (size_t)1 << tree->slot_bits)
        grow_table(tree);
}

uint32_t perf_stack_tree_add(struct perf_stack_tree *tree, const uint32_t *frames, size_t count)
{
    make_room(tree, count);
    uint32_t stack = NO_STACK;
    while (count--) {
        const struct perf_stack_node node = {stack, frames[count]};
        if (stack == tree->last) {
            tree->nodes[stack = ++tree->last] = node;
        } else if (is_node(tree, stack + 1, node)) {
            stack++;
        } else {
            uint32_t *slot = find_slot(tree, node);
            if (*slot == NO_STACK) {
                tree->nodes[ *slot = ++tree->last] = node;
                tree->used_slots++;
            }
            stack = *slot;
        }
    }
    return stack;
}
