/* Says where a label is called from. */
#include "analyzers/compare/call_paths.h"

#include "analyzers/text/text.h"

enum {
    PATH_FRAME_LIMIT = 12
};

void text_add_call_path(GString *out, const struct stacks *stacks, uint32_t node)
{
    uint32_t frames[PATH_FRAME_LIMIT];
    size_t count = 0;
    for (; node != ROOT_NODE && count < PATH_FRAME_LIMIT; node = stacks_node(stacks, node)->parent)
        frames[count++] = node;
    text_add(out, node == ROOT_NODE ? "" : "… > ");
    while (count-- > 0) {
        text_add(out, stacks_label(stacks, frames[count]));
        text_add(out, count ? " > " : "");
    }
}

uint32_t *stacks_find_heaviest(const struct stacks *stacks)
{
    uint32_t *heaviest = g_new0(uint32_t, names_count(stacks->labels) + 1);
    for (uint32_t number = ROOT_NODE + 1; number < stacks->nodes->len; number++) {
        const struct node *node = stacks_node(stacks, number);
        uint32_t *best = &heaviest[node->label];
        if (node->parent != ROOT_NODE &&
            (*best == NO_NODE || node->self > stacks_node(stacks, *best)->self))
            *best = number;
    }
    return heaviest;
}
