/* Merges the walk's intervals into a tree with one node for each distinct stack of labels. */
#include "analyzers/stacks.h"

#include "decoder/hash.h"
#include "decoder/parallel.h"

enum {
    FIRST_SLOT_BITS = 12
};

/* Finding a node by its parent and label happens for every interval, hence this open-addressed
 * table of node numbers. It is at most a quarter full. */
struct builder {
    struct stacks *stacks;
    struct catalog *catalog;
    uint32_t *slots;
    unsigned slot_bits;
    uint32_t program;
    bool has_title;
};

static inline uint32_t *find_slot(const struct builder *builder, uint32_t parent, uint32_t label)
{
    const size_t mask = ((size_t)1 << builder->slot_bits) - 1;
    uint64_t key = (uint64_t)parent << 32 | label;
    size_t at = hash_to_bits(key, builder->slot_bits);
    for (; builder->slots[at] != NO_NODE; at = (at + 1) & mask) {
        const struct node *node = stacks_node(builder->stacks, builder->slots[at]);
        if (node->parent == parent && node->label == label)
            break;
    }
    return &builder->slots[at];
}

static void resize_slots(struct builder *builder, unsigned bits)
{
    g_free(builder->slots);
    builder->slots = g_new0(uint32_t, (size_t)1 << bits);
    builder->slot_bits = bits;
    for (uint32_t number = ROOT_NODE + 1; number < builder->stacks->nodes->len; number++) {
        const struct node *node = stacks_node(builder->stacks, number);
        *find_slot(builder, node->parent, node->label) = number;
    }
}

static uint32_t find_child(struct builder *builder, uint32_t parent, uint32_t label)
{
    uint32_t *slot = find_slot(builder, parent, label);
    if (G_LIKELY(*slot != NO_NODE))
        return *slot;
    struct stacks *stacks = builder->stacks;
    uint32_t number = stacks->nodes->len;
    struct node node = {label, parent, .next_sibling = stacks_node(stacks, parent)->first_child};
    g_array_append_val(stacks->nodes, node);
    stacks_node(stacks, parent)->first_child = number;
    *slot = number;
    if (number >> (builder->slot_bits - 2))
        resize_slots(builder, builder->slot_bits + 1);
    return number;
}

static void enter(void *context, struct frame *frame)
{
    struct builder *builder = context;
    uint32_t parent = frame->depth > 1 ? frame_parent(frame)->note : builder->program;
    frame->note = find_child(builder, parent, frame->event.label);
}

static void leave(void *context, const struct frame *frame)
{
    const struct builder *builder = context;
    struct node *node = stacks_node(builder->stacks, frame->note);
    node->self += frame->self;
    node->count += !catalog_kind(builder->catalog, frame->event.kind)->is_overhead;
}

static void note_title(struct builder *builder, const char *text)
{
    struct names *labels = &builder->catalog->labels;
    const char *title = names_text(labels, names_intern(labels, text));
    bool is_common = !builder->has_title || builder->stacks->title == title;
    builder->stacks->title = is_common ? title : NULL;
    builder->has_title = true;
}

static bool add_profile(void *context, struct profile *profile, GError **error)
{
    static const struct visitor visitor = {.enter = enter, .leave = leave};
    struct builder *builder = context;
    struct stacks *stacks = builder->stacks;
    uint32_t label = names_intern(&builder->catalog->labels, profile->process.program);
    builder->program = find_child(builder, ROOT_NODE, label);
    note_title(builder, profile->process.title);

    uint64_t gaps_before = stacks->totals.gaps;
    if (!walk_profile(profile, &visitor, builder, &stacks->totals, error))
        return false;
    struct node *program = stacks_node(stacks, builder->program);
    program->self += stacks->totals.gaps - gaps_before;
    program->count++;
    return true;
}

static void builder_init(struct builder *builder, struct stacks *stacks, struct catalog *catalog)
{
    *stacks = (struct stacks){
        .nodes = g_array_new(false, true, sizeof(struct node)),
        .labels = &catalog->labels,
    };
    g_array_set_size(stacks->nodes, 1);
    *builder = (struct builder){.stacks = stacks, .catalog = catalog};
    resize_slots(builder, FIRST_SLOT_BITS);
}

static void *create_part(const void *whole G_GNUC_UNUSED, struct catalog *catalog)
{
    struct builder *part = g_new(struct builder, 1);
    builder_init(part, g_new(struct stacks, 1), catalog);
    return part;
}

static void destroy_part(void *context)
{
    struct builder *part = context;
    stacks_finish(part->stacks);
    g_free(part->stacks);
    g_free(part->slots);
    g_free(part);
}

static bool merge_part(void *whole, void *context, const char *name, GError **error)
{
    struct builder *builder = whole;
    const struct stacks *part = ((const struct builder *)context)->stacks;
    uint32_t *numbers = g_new0(uint32_t, part->nodes->len);
    for (uint32_t number = ROOT_NODE + 1; number < part->nodes->len; number++) {
        const struct node *from = stacks_node(part, number);
        uint32_t label = names_intern(&builder->catalog->labels, stacks_label(part, number));
        numbers[number] = find_child(builder, numbers[from->parent], label);
        struct node *to = stacks_node(builder->stacks, numbers[number]);
        to->count += from->count;
        to->self += from->self;
    }
    g_free(numbers);
    if (part->title)
        note_title(builder, part->title);
    return walk_totals_add(&builder->stacks->totals, &part->totals, name, error);
}

bool stacks_init(struct stacks *stacks, struct inputs *inputs, GError **error)
{
    static const struct division division = {add_profile, create_part, merge_part, destroy_part};
    struct builder builder;
    builder_init(&builder, stacks, &inputs->catalog);
    bool is_built = inputs_visit_in_parallel(inputs, &division, &builder, error);
    g_free(builder.slots);

    for (uint32_t number = stacks->nodes->len - 1; number > ROOT_NODE; number--) {
        struct node *node = stacks_node(stacks, number);
        node->total += node->self;
        stacks_node(stacks, node->parent)->total += node->total;
    }
    return is_built;
}

void stacks_finish(struct stacks *stacks)
{
    g_array_unref(stacks->nodes);
}
