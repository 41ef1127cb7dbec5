/* The model has a stack entry for each frame, and the builder one for each location, so the
 * entries of inlined frames are joined again. */
#include "analyzers/edit/stack_copier.h"

/* The latest copy of a stack. */
struct copied_stack {
    bool is_copied;
    builder_stack caller;
    builder_stack copy;
};

struct stack_copier {
    struct builder *builder;
    const struct profile *profile;
    struct label_filter *filter;
    GArray *stacks;        /* of struct copied_stack, by entry */
    GHashTable *locations; /* from the model's to the builder's, or to 0 if no frame is left */
    GArray *pending;       /* the innermost entry of each location that is still to be copied */
    GArray *frames;
    struct builder_counts context; /* being gathered, if it has a function */
    GArray *costs;                 /* its struct builder_cost */
};

struct stack_copier *stack_copier_create(struct builder *builder, const struct profile *profile,
                                         struct label_filter *filter)
{
    struct stack_copier *copier = g_new(struct stack_copier, 1);
    *copier = (struct stack_copier){
        .builder = builder,
        .profile = profile,
        .filter = filter,
        .stacks = g_array_new(false, true, sizeof(struct copied_stack)),
        .locations = g_hash_table_new(NULL, NULL),
        .pending = g_array_new(false, false, sizeof(uint32_t)),
        .frames = g_array_new(false, false, sizeof(struct source_frame)),
        .costs = g_array_new(false, false, sizeof(struct builder_cost)),
    };
    return copier;
}

void stack_copier_destroy(struct stack_copier *copier)
{
    if (!copier)
        return;
    g_array_unref(copier->stacks);
    g_hash_table_unref(copier->locations);
    g_array_unref(copier->pending);
    g_array_unref(copier->frames);
    g_array_unref(copier->costs);
    g_free(copier);
}

static bool keeps_frame(const struct stack_copier *copier, const struct stack_entry *entry)
{
    return !copier->filter || label_filter_admits(copier->filter, entry->label) ||
           entry->location->origin == CODE_OF_WAIT ||
           strcmp(entry->frame->function, MM_FRAME_CUT) == 0;
}

static builder_location store_location(struct stack_copier *copier, const struct stack_entry *entry)
{
    struct location location = *entry->location;
    GArray *frames = g_array_set_size(copier->frames, 0);
    for (;; entry = profile_stack_entry(copier->profile, entry->caller)) {
        struct source_frame frame = *entry->frame;
        frame.function = names_text(&copier->profile->catalog->labels, entry->label);
        if (keeps_frame(copier, entry))
            g_array_append_val(frames, frame);
        if (!stack_entry_is_inlined(entry))
            break;
    }
    location.frame_count = frames->len;
    location.frames = (const void *)frames->data;
    return frames->len ? builder_add_location(copier->builder, &location) : 0;
}

static builder_location copy_location(struct stack_copier *copier, const struct stack_entry *entry)
{
    void *key = GSIZE_TO_POINTER(entry->location), *copy;
    if (!g_hash_table_lookup_extended(copier->locations, key, NULL, &copy)) {
        copy = GSIZE_TO_POINTER(store_location(copier, entry));
        g_hash_table_insert(copier->locations, key, copy);
    }
    return GPOINTER_TO_SIZE(copy);
}

builder_location stack_copier_copy_innermost(struct stack_copier *copier, uint32_t stack)
{
    return copy_location(copier, profile_stack_entry(copier->profile, stack));
}

static uint32_t caller_of_location(const struct profile *profile, uint32_t stack)
{
    const struct stack_entry *entry = profile_stack_entry(profile, stack);
    while (stack_entry_is_inlined(entry))
        entry = profile_stack_entry(profile, entry->caller);
    return entry->caller;
}

builder_stack stack_copier_copy(struct stack_copier *copier, builder_stack caller, uint32_t stack)
{
    const struct profile *profile = copier->profile;
    if (stack >= copier->stacks->len)
        g_array_set_size(copier->stacks, stack + 1);
    struct copied_stack *copied = &g_array_index(copier->stacks, struct copied_stack, 0);
    copied[NO_STACK] = (struct copied_stack){true, caller, caller};
    GArray *pending = g_array_set_size(copier->pending, 0);
    while (!copied[stack].is_copied || copied[stack].caller != caller) {
        g_array_append_val(pending, stack);
        stack = caller_of_location(profile, stack);
    }
    builder_stack copy = copied[stack].copy;
    for (unsigned i = pending->len; i-- > 0;) {
        stack = g_array_index(pending, uint32_t, i);
        const builder_location location =
            copy_location(copier, profile_stack_entry(profile, stack));
        if (location)
            copy = builder_push(copier->builder, copy, location);
        copied[stack] = (struct copied_stack){true, caller, copy};
    }
    return copy;
}

void stack_copier_add_sample(struct stack_copier *copier, builder_stack caller,
                             const struct event *event, uint32_t thread)
{
    const struct builder_sample sample = {
        .stack = stack_copier_copy(copier, caller, event->stack),
        .thread = thread,
        .time = event->is_untimed ? BUILDER_NO_TIME : event->start,
        .cost = event_stack_cost(event),
        .count = event->count,
        .is_wait = event->is_wait,
    };
    builder_add_sample(copier->builder, &sample);
}

void stack_copier_flush(struct stack_copier *copier)
{
    copier->context.costs = (const void *)copier->costs->data;
    copier->context.cost_count = copier->costs->len;
    if (copier->context.function)
        builder_add_counts(copier->builder, &copier->context);
    copier->context.function = 0;
    g_array_set_size(copier->costs, 0);
}

static void add_to_context(struct stack_copier *copier, const struct event *event,
                           const struct builder_counts *own)
{
    struct builder_counts *context = &copier->context;
    if (!context->function || own->calls || own->thread != context->thread ||
        own->caller != context->caller || own->is_merged != context->is_merged) {
        stack_copier_flush(copier);
        *context = *own;
    }
    if (!event_is_calls(event))
        g_array_append_vals(copier->costs, &(struct builder_cost){own->function, event->weight}, 1);
}

/* The cost of a frame that is left out goes to its caller, but its calls and its total do not. */
void stack_copier_add_count(struct stack_copier *copier, const struct event *event, uint32_t thread)
{
    const struct profile *profile = copier->profile;
    uint32_t stack = event->stack;
    if (event_is_merged_stack(profile, event)) {
        const uint32_t call = profile_stack_entry(profile, stack)->caller;
        builder_add_merged_stack(copier->builder, thread, stack_copier_copy(copier, 0, call),
                                 event->weight);
        return;
    }
    builder_location location = copy_location(copier, profile_stack_entry(profile, stack));
    while (!location && event->type == EVENT_SAMPLE &&
           (stack = caller_of_location(profile, stack)) != NO_STACK)
        location = copy_location(copier, profile_stack_entry(profile, stack));
    if (!location)
        return;
    if (event->figure == FIGURE_FUNCTION_TOTAL) {
        builder_add_function_total(copier->builder, thread, location, event->weight);
        return;
    }
    const struct builder_counts own = {
        .thread = thread,
        .caller = stack_copier_copy(copier, 0, caller_of_location(profile, stack)),
        .function = location,
        .calls = event_is_calls(event) ? event->weight : 0,
        .is_merged = event->figure == FIGURE_MERGED_CALLS || event->figure == FIGURE_MERGED_COST,
    };
    add_to_context(copier, event, &own);
}
