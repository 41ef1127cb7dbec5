#include "analyzers/summary/stack_items.h"

#include "analyzers/summary/summary.h"

/* An item's totals on one thread of exact counts. item.part_totals is their index plus 1. */
struct part_totals {
    uint32_t item;
    uint64_t totals[COUNT_PART_COUNT];
};

struct item_descent {
    struct stack_items *adder;
    GArray *items;
    uint32_t setting;
    enum count_part part;
    GArray *path;   /* of the items' numbers */
    GArray *totals; /* of struct part_totals, for the thread's items; NULL for samples */
};

static bool is_exact(const struct stack_items *adder)
{
    return adder->profile->cost_source == COSTS_OF_FUNCTIONS;
}

static uint32_t name_frame(void *context, const struct stack_entry *entry)
{
    struct stack_items *adder = context;
    adder->has_lines |= entry->frame->file != NULL;
    return groups_find_frame(adder->frames, entry, adder->filter);
}

void stack_items_init(struct stack_items *adder, struct profile *profile, struct groups *groups,
                      const struct label_filter *filter)
{
    *adder = (struct stack_items){.profile = profile, .groups = groups, .filter = filter};
    stack_builder_init(&adder->builder, &adder->stacks, &profile->catalog->labels);
    adder->stacks.totals.source = profile->cost_source;
    if (groups) {
        adder->frames = groups_create(groups->keys & FRAME_KEYS);
        adder->settings = groups_create(groups->keys & ~(uint64_t)FRAME_KEYS);
        groups_begin_profile(adder->settings, profile);
        stack_builder_name_frames(&adder->builder, name_frame, adder);
    }
}

static uint32_t find_setting(const struct stack_items *adder, const struct event *event)
{
    return adder->settings ? groups_find(adder->settings, event) : 0;
}

void stack_items_add(struct stack_items *adder, const struct event *event)
{
    struct stack_builder *builder = &adder->builder;
    if (!is_exact(adder)) {
        const uint32_t base = stack_builder_find(builder, ROOT_NODE, find_setting(adder, event));
        stack_builder_add_sample(builder, base, adder->profile, event);
        return;
    }
    /* A total is that of all functions with one name, in whichever file or module. */
    if (event->figure == FIGURE_FUNCTION_TOTAL && adder->frames &&
        adder->frames->keys != MMPROF_BY_LABEL)
        return;
    adder->kind = event->kind;
    stack_builder_add_to_part(builder, stack_builder_find(builder, ROOT_NODE, event->thread),
                              adder->profile, event);
}

static struct item *item_at(const struct item_descent *descent, uint32_t index)
{
    if (index >= descent->items->len)
        g_array_set_size(descent->items, index + 1);
    return &g_array_index(descent->items, struct item, index);
}

static uint32_t find_item(const struct item_descent *descent, uint32_t label)
{
    const struct stack_items *adder = descent->adder;
    if (!adder->groups)
        return label;
    return groups_join(adder->groups, adder->frames, label, adder->settings, descent->setting);
}

static uint64_t *find_total(const struct item_descent *descent, uint32_t index)
{
    struct item *item = item_at(descent, index);
    if (!descent->totals)
        return &item->figures.total;
    if (!item->part_totals)
        item->part_totals =
            g_array_append_vals(descent->totals, &(struct part_totals){.item = index}, 1)->len;
    return &g_array_index(descent->totals, struct part_totals, item->part_totals - 1)
                .totals[descent->part];
}

static void enter(void *context, uint32_t number)
{
    struct item_descent *descent = context;
    const struct node *node = stacks_node(&descent->adder->stacks, number);
    const uint32_t index = find_item(descent, node->label);
    g_array_append_val(descent->path, index);
    struct item *item = item_at(descent, index);
    item->is_used = true;
    if (descent->part == PART_CONTEXTS || descent->part == PART_MERGED_COUNTS) {
        item->figures.count += node->count;
        item->figures.self += node->self;
    }
    if (item->open_frames++ == 0) {
        *find_total(descent, index) += node->total;
        item->figures.samples += node->samples;
    }
}

static void leave(void *context, uint32_t number G_GNUC_UNUSED)
{
    struct item_descent *descent = context;
    const uint32_t index = g_array_index(descent->path, uint32_t, descent->path->len - 1);
    g_array_set_size(descent->path, descent->path->len - 1);
    item_at(descent, index)->open_frames--;
}

/* Merged stacks whose cost no function has, as after a SIGKILL or an edit, are a row of their own.
 */
static void add_unplaced(struct item_descent *descent, uint64_t cost)
{
    struct stack_items *adder = descent->adder;
    const struct location *location = &merged_stacks_location;
    const struct stack_entry entry = {
        NO_STACK, names_intern(&adder->profile->catalog->labels, location->frames->function),
        location, location->frames};
    const uint32_t index =
        find_item(descent, adder->groups ? name_frame(adder, &entry) : entry.label);
    item_at(descent, index)->is_used = true;
    item_at(descent, index)->figures.self += cost;
    descent->part = PART_MERGED_COUNTS;
    *find_total(descent, index) += cost;
}

/* Returns as stack_items_finish() does. */
static uint64_t add_thread(struct item_descent *descent, uint32_t base)
{
    const struct stack_items *adder = descent->adder;
    const struct stacks *stacks = &adder->stacks;
    const struct event model = {
        .kind = adder->kind, .thread = stacks_node(stacks, base)->label, .type = EVENT_SAMPLE};
    descent->setting = find_setting(adder, &model);
    uint64_t costs[COUNT_PART_COUNT] = {0};
    for (uint32_t part = stacks_node(stacks, base)->first_child; part != NO_NODE;
         part = stacks_node(stacks, part)->next_sibling) {
        descent->part = (enum count_part)stacks_node(stacks, part)->label;
        costs[descent->part] = stacks_node(stacks, part)->total;
        stacks_descend(stacks, part, enter, leave, descent);
    }
    const uint64_t common = MIN(costs[PART_MERGED_STACKS], costs[PART_MERGED_COUNTS]);
    if (costs[PART_MERGED_STACKS] > common)
        add_unplaced(descent, costs[PART_MERGED_STACKS] - common);
    for (unsigned i = 0; i < descent->totals->len; i++) {
        const struct part_totals *own = &g_array_index(descent->totals, struct part_totals, i);
        struct item *item = item_at(descent, own->item);
        item->figures.total = sum_or_most(item->figures.total, count_parts_total(own->totals));
        item->part_totals = 0;
    }
    g_array_set_size(descent->totals, 0);
    return costs[PART_MERGED_COUNTS] - common;
}

uint64_t stack_items_finish(struct stack_items *adder, GArray *items)
{
    const struct stacks *stacks = &adder->stacks;
    g_autoptr(GArray) path = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GArray) totals =
        is_exact(adder) ? g_array_new(false, false, sizeof(struct part_totals)) : NULL;
    uint64_t surplus = 0;
    stack_builder_finish(&adder->builder);
    for (uint32_t base = stacks_node(stacks, ROOT_NODE)->first_child; base != NO_NODE;
         base = stacks_node(stacks, base)->next_sibling) {
        struct item_descent descent = {adder,         items, stacks_node(stacks, base)->label,
                                       PART_CONTEXTS, path,  totals};
        if (totals)
            surplus = sum_or_most(surplus, add_thread(&descent, base));
        else
            stacks_descend(stacks, base, enter, leave, &descent);
    }
    stacks_finish(&adder->stacks);
    groups_destroy(adder->frames);
    groups_destroy(adder->settings);
    return surplus;
}
