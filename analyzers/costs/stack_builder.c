#include "analyzers/costs/stack_builder.h"

void stack_builder_init(struct stack_builder *builder, struct stacks *stacks,
                        const struct names *labels)
{
    *stacks =
        (struct stacks){.nodes = g_array_new(false, true, sizeof(struct node)), .labels = labels};
    g_array_set_size(stacks->nodes, 1);
    *builder =
        (struct stack_builder){stacks, .unplaced = g_array_new(false, false, sizeof(uint32_t))};
    stack_table_init(&builder->table);
}

void stack_builder_name_frames(struct stack_builder *builder, frame_namer *name_frame,
                               void *context)
{
    builder->name_frame = name_frame;
    builder->namer_context = context;
    builder->frame_names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

void stack_builder_finish(struct stack_builder *builder)
{
    for (uint32_t number = builder->stacks->nodes->len - 1; number > ROOT_NODE; number--) {
        struct node *node = stacks_node(builder->stacks, number);
        struct node *parent = stacks_node(builder->stacks, node->parent);
        node->total += node->self;
        parent->total += node->total;
        if (builder->stacks->totals.source == COSTS_OF_SAMPLES && node->parent != ROOT_NODE)
            node->samples += node->count;
        parent->samples += node->samples;
    }
    stack_table_finish(&builder->table);
    pair_map_clear(&builder->sampled);
    g_array_unref(builder->unplaced);
    g_clear_pointer(&builder->frame_names, g_hash_table_destroy);
}

uint32_t stack_builder_add_node(struct stack_builder *builder, uint32_t parent, uint32_t label)
{
    struct stacks *stacks = builder->stacks;
    uint32_t number = stack_table_add(&builder->table, parent, label);
    struct node node = {label, parent, .next_sibling = stacks_node(stacks, parent)->first_child};
    g_array_append_val(stacks->nodes, node);
    stacks_node(stacks, parent)->first_child = number;
    return number;
}

static uint32_t name_entry(const struct stack_builder *builder, const struct stack_entry *entry)
{
    if (!builder->name_frame)
        return entry->label;
    const struct location *location = entry->location;
    uint64_t *names = g_hash_table_lookup(builder->frame_names, location);
    if (!names) {
        names = g_new0(uint64_t, location->frame_count);
        g_hash_table_insert(builder->frame_names, (void *)(uintptr_t)location, names);
    }
    uint64_t *known = &names[entry->frame - location->frames];
    if (!*known)
        *known = (uint64_t)builder->name_frame(builder->namer_context, entry) + 1;
    return (uint32_t)(*known - 1);
}

/* A sample without a stack has one frame, of which only the label is known. */
static uint32_t name_bare_label(const struct stack_builder *builder, const struct profile *profile,
                                uint32_t label)
{
    if (!builder->name_frame)
        return label;
    const struct source_frame frame = {.function = names_text(&profile->catalog->labels, label)};
    const struct location location = {.frame_count = 1, .frames = &frame};
    return builder->name_frame(builder->namer_context,
                               &(struct stack_entry){NO_STACK, label, &location, &frame});
}

/* Goes outward to the first entry that has a node, and gives the others theirs on the way back. */
static uint32_t place_stack(struct stack_builder *builder, uint32_t base,
                            const struct profile *profile, uint32_t stack)
{
    GArray *unplaced = builder->unplaced;
    uint32_t node = NO_NODE;
    for (; stack != NO_STACK; stack = profile_stack_entry(profile, stack)->caller) {
        node = pair_map_find(&builder->sampled, base, stack);
        if (node != NO_NODE)
            break;
        g_array_append_val(unplaced, stack);
    }
    node = stack == NO_STACK ? base : node;
    for (; unplaced->len; g_array_set_size(unplaced, unplaced->len - 1)) {
        stack = g_array_index(unplaced, uint32_t, unplaced->len - 1);
        const uint32_t name = name_entry(builder, profile_stack_entry(profile, stack));
        if (name != FRAME_WITHOUT_NODE)
            node = stack_builder_find(builder, node, name);
        pair_map_add(&builder->sampled, base, stack, node);
    }
    return node;
}

/* Exact counts have each line's stack only once, so only its callers are worth remembering. */
static uint32_t place_line(struct stack_builder *builder, uint32_t base,
                           const struct profile *profile, uint32_t stack)
{
    const struct stack_entry *entries = profile_stack_entry(profile, NO_STACK);
    uint32_t at = stack;
    while (entries[at].caller == at - 1 && entries[at - 1].location == entries[at].location)
        at--;
    uint32_t node = place_stack(builder, base, profile, entries[at].caller);
    for (; at <= stack; at++) {
        const uint32_t name = name_entry(builder, &entries[at]);
        if (name != FRAME_WITHOUT_NODE)
            node = stack_builder_find(builder, node, name);
    }
    return node;
}

void stack_builder_add_sample(struct stack_builder *builder, uint32_t base,
                              const struct profile *profile, const struct event *sample)
{
    const uint32_t stack = profile_stack(profile, sample);
    const uint32_t number =
        stack == NO_STACK
            ? stack_builder_find(builder, base, name_bare_label(builder, profile, sample->label))
        : profile->cost_source == COSTS_OF_FUNCTIONS ? place_line(builder, base, profile, stack)
                                                     : place_stack(builder, base, profile, stack);
    struct node *node = stacks_node(builder->stacks, number);
    if (sample->type == EVENT_SAMPLE)
        node->count += sample->count;
    *(event_is_calls(sample) ? &node->count : &node->self) += sample->weight;
}

void stack_builder_add_to_part(struct stack_builder *builder, uint32_t base,
                               const struct profile *profile, const struct event *event)
{
    static const enum count_part parts[] = {[FIGURE_NONE] = PART_CONTEXTS,
                                            [FIGURE_CALLS] = PART_CONTEXTS,
                                            [FIGURE_MERGED_CALLS] = PART_MERGED_COUNTS,
                                            [FIGURE_MERGED_COST] = PART_MERGED_COUNTS,
                                            [FIGURE_FUNCTION_TOTAL] = PART_FUNCTION_TOTALS};
    if (!event_is_merged_stack(profile, event)) {
        stack_builder_add_sample(builder, stack_builder_find(builder, base, parts[event->figure]),
                                 profile, event);
        return;
    }
    const uint32_t number =
        place_stack(builder, stack_builder_find(builder, base, PART_MERGED_STACKS), profile,
                    profile_stack_entry(profile, event->stack)->caller);
    stacks_node(builder->stacks, number)->self += event->weight;
}

void stack_builder_end_profile(struct stack_builder *builder)
{
    pair_map_clear(&builder->sampled);
    if (builder->frame_names)
        g_hash_table_remove_all(builder->frame_names);
}
