#include "analyzers/export/firefox/firefox_counters.h"

#include <inttypes.h>

#include "analyzers/export/firefox/firefox_json.h"

/* The first three members tell one track from another. */
struct level {
    uint32_t label;
    uint32_t thread; /* 0 where threads share a clock, and so a track */
    bool is_memory;
    uint32_t order; /* as stored, which decides among equal times */
    uint64_t time;
    int64_t value;
};

void firefox_counters_init(struct firefox_counters *counters, const struct trace *trace)
{
    *counters =
        (struct firefox_counters){trace, .levels = g_array_new(false, false, sizeof(struct level))};
    deferred_text_init(&counters->text);
}

void firefox_counters_finish(struct firefox_counters *counters)
{
    deferred_text_finish(&counters->text);
    deferred_file_finish(&counters->spool);
    g_array_unref(counters->levels);
}

void firefox_counters_add(struct firefox_counters *counters, const struct event *event)
{
    const struct profile *profile = counters->trace->profile;
    const uint32_t count = counters->levels->len;
    const struct level level = {
        .label = event->label,
        .thread = unit_is_clock(&profile->unit) ? 0 : event->thread,
        .is_memory = catalog_kind(profile->catalog, event->kind)->is_memory,
        .order = costs_have_stacks(profile->cost_source) ? count : ~count,
        .time = event->start,
        .value = event->value,
    };
    g_array_append_val(counters->levels, level);
}

static int compare_tracks(const struct level *left, const struct level *right)
{
    if (left->is_memory != right->is_memory)
        return left->is_memory ? -1 : 1;
    if (left->label != right->label)
        return left->label < right->label ? -1 : 1;
    return (left->thread > right->thread) - (left->thread < right->thread);
}

static int compare_levels(const void *left_level, const void *right_level)
{
    const struct level *left = left_level;
    const struct level *right = right_level;
    const int by_track = compare_tracks(left, right);
    if (by_track)
        return by_track;
    if (left->time != right->time)
        return left->time < right->time ? -1 : 1;
    return left->order < right->order ? -1 : 1;
}

static void add_tooltip_row(struct json_writer *json, const struct level *level, const char *source,
                            const char *label)
{
    json_writer_begin(json, NULL, '{');
    json_writer_text(json, "type", "value");
    json_writer_text(json, "source", source);
    json_writer_begin(json, "format", '{');
    json_writer_text(json, "unit", level->is_memory ? "bytes" : "number");
    json_writer_end(json, '}');
    json_writer_text(json, "label", label);
    json_writer_end(json, '}');
}

static void add_display(struct json_writer *json, const struct level *level, const char *name)
{
    json_writer_begin(json, "display", '{');
    json_writer_text(json, "label", name);
    json_writer_text(json, "graphType", "line-accumulated");
    json_writer_text(json, "unit", level->is_memory ? "bytes" : "");
    json_writer_text(json, "color", level->is_memory ? "orange" : "teal");
    json_writer_number(json, "sortWeight", level->is_memory ? 20 : 50);
    json_writer_text(json, "markerSchemaLocation", NULL);
    json_writer_begin(json, "tooltipRows", '[');
    add_tooltip_row(json, level, "accumulated", "above the lowest in the graph");
    add_tooltip_row(json, level, "count-range", "range in the graph");
    json_writer_end(json, ']');
    json_writer_end(json, '}');
}

static void add_description(struct firefox_counters *counters, const struct level *level,
                            size_t main_thread)
{
    const struct profile *profile = counters->trace->profile;
    GString *out = deferred_text_advance(&counters->spool, &counters->text);
    g_autoptr(GString) name = g_string_new(names_text(&profile->catalog->labels, level->label));
    if (!unit_is_clock(&profile->unit))
        g_string_append_printf(name, " (thread %" PRIu32 ")",
                               profile_thread(profile, level->thread)->id);
    struct json_writer json = {out, .is_compact = true, .needs_comma = counters->count > 0};
    json_writer_break(&json, 0);
    json_writer_begin(&json, NULL, '{');
    json_writer_text(&json, "name", name->str);
    json_writer_text(&json, "description", name->str);
    json_writer_text(&json, "category", level->is_memory ? "Memory" : "Value");
    json_writer_number(&json, "mainThreadIndex", main_thread);
    add_display(&json, level, name->str);
    add_pid(json_writer_value(&json, "pid"), counters->trace);
    text_add(out, ",");
}

/* A counter holds changes, and the viewer ignores the first. So a level of 0 goes in front. */
static void add_points(struct firefox_counters *counters, const struct level *levels, size_t count)
{
    GString *out = counters->text.end;
    g_string_append_printf(out, "\"samples\":{\"length\":%zu,\n\"timeDeltas\":[", count + 1);
    add_milliseconds(out, counters->trace->offset + levels->time);
    for (size_t i = 0; i < count; i++) {
        text_add(deferred_text_advance(&counters->spool, &counters->text), ",");
        add_milliseconds(out, i ? levels[i].time - levels[i - 1].time : 0);
    }
    text_add(out, "],\n\"count\":[0");
    for (size_t i = 0; i < count; i++) {
        deferred_text_advance(&counters->spool, &counters->text);
        const int64_t before = i ? levels[i - 1].value : 0;
        const uint64_t rise = (uint64_t)levels[i].value - (uint64_t)before;
        text_add(out, levels[i].value < before ? ",-" : ",");
        text_add_unsigned(out, levels[i].value < before ? -rise : rise);
    }
    text_add(out, "]}}");
}

void firefox_counters_end_profile(struct firefox_counters *counters, size_t main_thread)
{
    GArray *levels = counters->levels;
    g_array_sort(levels, compare_levels);
    for (unsigned first = 0, after = 0; first < levels->len; first = after) {
        const struct level *level = &g_array_index(levels, struct level, first);
        while (after < levels->len &&
               compare_tracks(level, &g_array_index(levels, struct level, after)) == 0)
            after++;
        add_description(counters, level, main_thread);
        add_points(counters, level, after - first);
        counters->count++;
    }
    g_array_set_size(levels, 0);
}

bool firefox_counters_write(struct firefox_counters *counters, GError **error)
{
    struct writer *writer = counters->trace->writer;
    begin_column(writer, "counters");
    deferred_text_write(&counters->spool, &counters->text, 0, writer);
    end_column(writer);
    return deferred_file_check(&counters->spool, error);
}
