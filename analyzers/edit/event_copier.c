#include "analyzers/edit/event_copier.h"

#include <inttypes.h>

#include "analyzers/edit/sums_copier.h"
#include "decoder/base/hash.h"

enum {
    RECENT_CALL_BITS = 16
};

/* A label with arguments, by the reader's handle, which means nothing in another profile. */
struct recent_call {
    uint64_t detail;
    unsigned profile_number;
    builder_text text;
};

struct copied_thread {
    bool has_events;
    uint32_t id;
    uint64_t last_time;
};

struct event_copier {
    struct builder *builder;
    bool keeps_arguments;
    struct label_filter *frame_filter;
    GArray *labels; /* of builder_text, by label; 0 until it is stored */
    GArray *kinds;
    builder_text sums; /* the last of their strings so far, or 0 */
    const char *summed_kind;

    struct profile *profile;
    unsigned profile_number;
    struct stack_copier *stacks;
    GArray *threads;
    struct recent_call recent_calls[1 << RECENT_CALL_BITS];
};

struct event_copier *event_copier_create(struct builder *builder, bool keeps_arguments,
                                         struct label_filter *frame_filter)
{
    struct event_copier *copier = g_new0(struct event_copier, 1);
    copier->builder = builder;
    copier->keeps_arguments = keeps_arguments;
    copier->frame_filter = frame_filter;
    copier->labels = g_array_new(false, true, sizeof(builder_text));
    copier->kinds = g_array_new(false, true, sizeof(builder_text));
    copier->threads = g_array_new(false, true, sizeof(struct copied_thread));
    return copier;
}

void event_copier_destroy(struct event_copier *copier)
{
    if (!copier)
        return;
    stack_copier_destroy(copier->stacks);
    g_array_unref(copier->labels);
    g_array_unref(copier->kinds);
    g_array_unref(copier->threads);
    g_free(copier);
}

void event_copier_begin_profile(struct event_copier *copier, struct profile *profile)
{
    copier->profile = profile;
    copier->profile_number++;
    stack_copier_destroy(copier->stacks);
    copier->stacks = stack_copier_create(copier->builder, profile, copier->frame_filter);
    g_array_set_size(copier->threads, 0);
}

static builder_text copy_name(struct builder *builder, GArray *texts, const struct names *names,
                              uint32_t number)
{
    if (number >= texts->len)
        g_array_set_size(texts, number + 1);
    builder_text *text = &g_array_index(texts, builder_text, number);
    if (!*text)
        *text = builder_intern(builder, names_text(names, number));
    return *text;
}

static builder_text copy_text(struct event_copier *copier, const struct event *event)
{
    const builder_text label =
        copy_name(copier->builder, copier->labels, &copier->profile->catalog->labels, event->label);
    if (!copier->keeps_arguments)
        return label;
    struct recent_call *recent =
        &copier->recent_calls[hash_to_bits(event->detail, RECENT_CALL_BITS)];
    if (recent->profile_number != copier->profile_number || recent->detail != event->detail) {
        const struct arguments arguments = profile_arguments(copier->profile, event);
        *recent = (struct recent_call){
            event->detail, copier->profile_number,
            builder_add_arguments(copier->builder, label, arguments.first, arguments.count)};
    }
    return recent->text;
}

static uint32_t copy_thread(struct event_copier *copier, uint32_t number, uint64_t time)
{
    if (number >= copier->threads->len)
        g_array_set_size(copier->threads, number + 1);
    struct copied_thread *thread = &g_array_index(copier->threads, struct copied_thread, number);
    if (!thread->has_events)
        thread->id =
            builder_add_thread(copier->builder, profile_thread(copier->profile, number)->id);
    thread->has_events = true;
    thread->last_time = MAX(thread->last_time, time);
    return thread->id;
}

void event_copier_add(struct event_copier *copier, const struct event *event)
{
    struct builder *builder = copier->builder;
    const uint32_t thread = copy_thread(copier, event->thread, event_last_time(event));
    if (event_is_counted_stack(event) && copier->profile->has_counts) {
        stack_copier_add_count(copier->stacks, event, thread);
        return;
    }
    if (event_is_counted_stack(event)) {
        stack_copier_add_sample(copier->stacks, 0, event, thread);
        return;
    }
    const builder_text kind =
        copy_name(builder, copier->kinds, &copier->profile->catalog->kind_names, event->kind);
    const struct builder_event copy = {kind, copy_text(copier, event), thread};
    if (event->is_summed)
        builder_mark_summed(builder, thread);
    if (event->type == EVENT_INSTANT)
        builder_add_instant(builder, &copy, event->start);
    else if (event->type == EVENT_VALUE)
        builder_add_value(builder, &copy, event->value,
                          event->is_untimed ? BUILDER_NO_TIME : event->start);
    else
        builder_add_interval(builder, &copy, event->start, event->end,
                             event->is_unfinished || event->continues);
}

void event_copier_add_thread_totals(struct event_copier *copier)
{
    for (uint32_t number = 0; number < copier->profile->threads->len; number++) {
        const struct thread *thread = profile_thread(copier->profile, number);
        const uint64_t end = MIN(thread->end, MM_LAST_TIME);
        if (thread->has_total && !thread->is_excluded)
            builder_add_thread_total(copier->builder, copy_thread(copier, number, end),
                                     MIN(thread->start, end), end);
    }
}

void event_copier_add_sums(struct event_copier *copier, uint64_t offset)
{
    const struct profile *profile = copier->profile;
    const char *kind = names_text(&profile->catalog->kind_names, profile->sums->kind);
    copier->summed_kind =
        !copier->summed_kind || g_str_equal(copier->summed_kind, kind) ? kind : "mixed";
    for (unsigned i = 0; i < profile->sums->threads->len; i++) {
        const struct thread_sums *sums = profile_sums_thread(profile->sums, i);
        if (!profile_thread(profile, sums->thread)->is_excluded)
            copier->sums = sums_copy(copier->builder, profile, sums, copier->frame_filter,
                                     copy_thread(copier, sums->thread, 0), offset, copier->sums);
    }
}

void event_copier_add_detail_starts(struct event_copier *copier, uint64_t offset)
{
    for (uint32_t number = 0; number < copier->profile->threads->len; number++) {
        const struct thread *thread = profile_thread(copier->profile, number);
        if (thread->detail_start && !thread->is_excluded)
            builder_mark_detail_start(copier->builder, copy_thread(copier, number, 0),
                                      MIN(sum_or_most(thread->detail_start, offset), MM_LAST_TIME));
    }
}

void event_copier_describe_sums(const struct event_copier *copier, bool are_whole)
{
    builder_describe_number(copier->builder, MM_FACT_SUMS, copier->sums);
    builder_describe(copier->builder, FACT_SUMMED_KIND, copier->summed_kind);
    /* No kind has an id below 1, and each event that the sums repeat has its mark. */
    builder_describe_number(copier->builder, MM_FACT_SUMMED_BELOW, copier->sums && are_whole);
}

void event_copier_end_profile(struct event_copier *copier, const char *title)
{
    const struct profile *profile = copier->profile;
    stack_copier_flush(copier->stacks);
    g_autoptr(GString) name = g_string_new(NULL);
    for (uint32_t number = 0; number < copier->threads->len; number++) {
        const struct copied_thread *copied =
            &g_array_index(copier->threads, struct copied_thread, number);
        const struct thread *thread = profile_thread(profile, number);
        g_string_truncate(name, 0);
        if (title)
            g_string_printf(name, "%s (%" PRIu32 "): ", title, profile->process.id);
        if (thread->name)
            g_string_append(name, thread->name);
        else if (title)
            g_string_append_printf(name, "thread %" PRIu32, thread->id);
        if (copied->has_events && name->len)
            builder_name_thread(copier->builder, copied->id, copied->last_time, name->str);
    }
}
