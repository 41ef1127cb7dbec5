/* Decides what an edit leaves of each event. */
#include "analyzers/edit/cut.h"

#include <inttypes.h>

#include "analyzers/text/text.h"

void cut_init(struct cut *cut, const struct edit *edit, const struct catalog *catalog)
{
    *cut = (struct cut){.edit = edit, .stacks = g_byte_array_new()};
    label_filter_init(&cut->exclusions, &catalog->labels, NULL, edit->excluded_labels);
    label_filter_init(&cut->labels, &catalog->labels, edit->labels, edit->excluded_labels);
}

void cut_finish(struct cut *cut)
{
    label_filter_finish(&cut->labels);
    label_filter_finish(&cut->exclusions);
    g_byte_array_unref(cut->stacks);
}

void cut_begin_profile(struct cut *cut)
{
    g_byte_array_set_size(cut->stacks, 1);
    cut->stacks->data[NO_STACK] = false;
}

static bool admits_labels(struct cut *cut, const struct profile *profile, const struct event *event)
{
    if (!event_is_counted_stack(event) || !label_filter_is_active(&cut->labels))
        return label_filter_admits(&cut->labels, event->label);
    /* Without its innermost frame, a wait would pass for its caller's own work. */
    if (event->is_wait && !label_filter_admits(&cut->exclusions, event->label))
        return false;
    while (cut->stacks->len <= event->stack) {
        const struct stack_entry *entry = profile_stack_entry(profile, cut->stacks->len);
        const uint8_t is_admitted =
            cut->stacks->data[entry->caller] || label_filter_admits(&cut->labels, entry->label);
        g_byte_array_append(cut->stacks, &is_admitted, 1);
    }
    return cut->stacks->data[event->stack];
}

bool cut_apply(struct cut *cut, const struct profile *profile, struct event *event)
{
    const struct edit *edit = cut->edit;
    if (!admits_labels(cut, profile, event))
        return false;
    if (!edit->has_range)
        return true;
    if (event->is_untimed) {
        ++*(event_is_counted_stack(event) ? &cut->untimed_stacks : &cut->untimed);
        return false;
    }
    if (event->type != EVENT_INTERVAL || event->start == event->end)
        return event->start >= edit->from && event->start < edit->to;
    event->start = MAX(event->start, edit->from);
    event->end = MIN(event->end, edit->to);
    return event->start < event->end;
}

static GString *next_item(GString *list)
{
    return g_string_append(list, list->len ? ", " : "");
}

/* It has no patterns in it, since they may spell out what was to be hidden. */
char *cut_describe(const struct cut *cut, const struct inputs *inputs)
{
    const struct edit *edit = cut->edit;
    GString *list = g_string_new(NULL);
    if (inputs->data_quality.profiles > 1)
        g_string_append_printf(list, "merged from %u profiles", inputs->data_quality.profiles);
    if (edit->event_limit)
        g_string_append_printf(next_item(list), "first %" PRIu64 " event%s", edit->event_limit,
                               edit->event_limit == 1 ? "" : "s");
    if (edit->has_range)
        g_string_append_printf(next_item(list), "from %" PRIu64 " ns", edit->from);
    if (edit->has_range && edit->to != UINT64_MAX)
        g_string_append_printf(list, " to %" PRIu64 " ns", edit->to);
    if (inputs->thread_patterns->len)
        text_add(next_item(list), "chosen threads");
    if (label_filter_is_active(&cut->labels))
        text_add(next_item(list), "chosen labels");
    if (inputs->choice.uses_intervals)
        text_add(next_item(list), "no samples");
    if (inputs->choice.hides_inlined)
        text_add(next_item(list), "no inlined frames");
    if (edit->drops_arguments)
        text_add(next_item(list), "no arguments");
    return g_string_free(list, list->len == 0);
}
