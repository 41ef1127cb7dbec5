#include "analyzers/flamegraph/flame_layout.h"

enum {
    FRAME_LIMIT = 20000 /* Browsers slow down beyond this. */
};

/* Marks the widest nodes. */
static bool *choose_nodes(struct flame_layout *layout, const struct stacks *stacks)
{
    g_autoptr(GArray) numbers = stacks_list_widest_first(stacks);
    bool *is_chosen = g_new0(bool, stacks->nodes->len);
    const unsigned count = MIN(numbers->len, FRAME_LIMIT);
    for (unsigned i = 0; i < count; i++)
        is_chosen[g_array_index(numbers, uint32_t, i)] = true;
    layout->omitted = numbers->len - count;
    return is_chosen;
}

static int compare_labels(const void *left, const void *right, void *context)
{
    const struct stacks *stacks = *(const struct stacks **)context;
    return strcmp(stacks_label(stacks, ((const struct box *)left)->node),
                  stacks_label(stacks, ((const struct box *)right)->node));
}

static void push_children(const struct stacks *stacks, GArray *pending, struct box parent,
                          const bool *is_chosen)
{
    g_autoptr(GArray) children = g_array_new(false, false, sizeof(struct box));
    uint64_t end = parent.start;
    for (uint32_t node = stacks_node(stacks, parent.node)->first_child; node != NO_NODE;
         node = stacks_node(stacks, node)->next_sibling) {
        if (is_chosen[node]) {
            struct box child = {.node = node, .depth = parent.depth + 1};
            g_array_append_val(children, child);
            end += stacks_node(stacks, node)->total;
        }
    }
    g_array_sort_with_data(children, compare_labels, &stacks);
    for (unsigned i = children->len; i-- > 0;) {
        struct box child = g_array_index(children, struct box, i);
        end -= stacks_node(stacks, child.node)->total;
        child.start = end;
        g_array_append_val(pending, child);
    }
}

void flame_layout_init(struct flame_layout *layout, const struct stacks *stacks,
                       bool has_root_frame)
{
    *layout = (struct flame_layout){.boxes = g_array_new(false, false, sizeof(struct box))};
    bool *is_chosen = choose_nodes(layout, stacks);
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(struct box));
    const uint32_t program = stacks_node(stacks, ROOT_NODE)->first_child;
    const bool is_alone = !has_root_frame && stacks_node(stacks, program)->next_sibling == NO_NODE;
    struct box root = {.node = is_alone ? program : ROOT_NODE};
    g_array_append_val(pending, root);
    while (pending->len) {
        struct box box = g_array_index(pending, struct box, pending->len - 1);
        g_array_set_size(pending, pending->len - 1);
        g_array_append_val(layout->boxes, box);
        layout->rows = MAX(layout->rows, box.depth + 1);
        push_children(stacks, pending, box, is_chosen);
    }
    g_free(is_chosen);
}

void flame_layout_finish(struct flame_layout *layout)
{
    g_array_unref(layout->boxes);
}
