/* Adds one profile's samples to a summary's items. */
#include "analyzers/summary/summary_samples.h"

#include "analyzers/summary/summary.h"

struct descent {
    const struct sample_adder *adder;
    GArray *items;
    uint32_t setting;
    GArray *path; /* of the items' numbers */
};

static uint32_t name_frame(void *context, const struct stack_entry *entry)
{
    struct sample_adder *adder = context;
    adder->has_lines |= entry->frame->file != NULL;
    return groups_find_frame(adder->frames, entry, adder->filter);
}

void sample_adder_init(struct sample_adder *adder, struct profile *profile, struct groups *groups,
                       const struct label_filter *filter)
{
    *adder = (struct sample_adder){.profile = profile, .groups = groups, .filter = filter};
    stack_builder_init(&adder->builder, &adder->stacks, &profile->catalog->labels);
    adder->stacks.totals.source = COSTS_OF_SAMPLES;
    if (groups) {
        adder->frames = groups_create(groups->keys & FRAME_KEYS);
        adder->settings = groups_create(groups->keys & ~(uint64_t)FRAME_KEYS);
        groups_begin_profile(adder->settings, profile);
        stack_builder_name_frames(&adder->builder, name_frame, adder);
    }
}

void sample_adder_add(struct sample_adder *adder, const struct event *sample)
{
    const uint32_t setting = adder->settings ? groups_find(adder->settings, sample) : 0;
    const uint32_t base = stack_builder_find(&adder->builder, ROOT_NODE, setting);
    stack_builder_add_sample(&adder->builder, base, adder->profile, sample);
}

static uint32_t find_item(const struct descent *descent, uint32_t number)
{
    const struct sample_adder *adder = descent->adder;
    const uint32_t label = stacks_node(&adder->stacks, number)->label;
    if (!adder->groups)
        return label;
    return groups_join(adder->groups, adder->frames, label, adder->settings, descent->setting);
}

static void enter(void *context, uint32_t number)
{
    struct descent *descent = context;
    const struct node *node = stacks_node(&descent->adder->stacks, number);
    const uint32_t index = find_item(descent, number);
    if (index >= descent->items->len)
        g_array_set_size(descent->items, index + 1);
    g_array_append_val(descent->path, index);
    struct item *item = &g_array_index(descent->items, struct item, index);
    item->is_used = true;
    item->figures.count += node->count;
    item->figures.self += node->self;
    if (item->open_frames++ == 0) {
        item->figures.total += node->total;
        item->figures.samples += node->samples;
    }
}

static void leave(void *context, uint32_t number G_GNUC_UNUSED)
{
    struct descent *descent = context;
    const uint32_t index = g_array_index(descent->path, uint32_t, descent->path->len - 1);
    g_array_set_size(descent->path, descent->path->len - 1);
    g_array_index(descent->items, struct item, index).open_frames--;
}

void sample_adder_finish(struct sample_adder *adder, GArray *items)
{
    const struct stacks *stacks = &adder->stacks;
    g_autoptr(GArray) path = g_array_new(false, false, sizeof(uint32_t));
    stack_builder_finish(&adder->builder);
    for (uint32_t base = stacks_node(stacks, ROOT_NODE)->first_child; base != NO_NODE;
         base = stacks_node(stacks, base)->next_sibling) {
        struct descent descent = {adder, items, stacks_node(stacks, base)->label, path};
        stacks_descend(stacks, base, enter, leave, &descent);
    }
    stacks_finish(&adder->stacks);
    groups_destroy(adder->frames);
    groups_destroy(adder->settings);
}
