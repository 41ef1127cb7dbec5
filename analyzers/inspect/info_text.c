/* What `info` says to people: a line for each thing that is known about an input. */
#include "analyzers/inspect/info_text.h"

#include <inttypes.h>

#include "analyzers/inspect/info_processes.h"
#include "analyzers/text/escape.h"
#include "analyzers/text/text.h"
#include "decoder/input/formats.h"
#include "decoder/model/calls.h"
#include "decoder/model/source.h"

enum {
    KEY_WIDTH = 16,
    VALUE_WIDTH = 60
};

void info_text_init(struct info_text *text, bool lists_all)
{
    *text = (struct info_text){lists_all, .processes = info_processes_create()};
    event_counts_init(&text->event_counts);
}

void info_text_finish(struct info_text *text)
{
    event_counts_finish(&text->event_counts);
    g_array_unref(text->processes);
}

G_GNUC_PRINTF(3, 4) static void add_line(GString *out, const char *key, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *words = g_strdelimit(g_strdup(key), "_", ' ');
    g_string_append_printf(out, "  %-*s ", KEY_WIDTH, words);
    escape_terminal(out, g_strchomp(text));
    text_add(out, "\n");
}

static void add_count_line(GString *out, const char *key, uint64_t count)
{
    g_autoptr(GString) text = g_string_new(NULL);
    text_add_grouped(text, count);
    add_line(out, key, "%s", text->str);
}

static void add_cost_line(GString *out, const char *key, uint64_t cost, const struct unit *unit)
{
    g_autoptr(GString) text = g_string_new(NULL);
    text_add_cost_and_unit(text, cost, unit);
    add_line(out, key, "%s", text->str);
}

static void add_list_line(GString *out, const char *key, const char *name, uint64_t events)
{
    g_autoptr(GString) text = g_string_new(NULL);
    text_add_count_of(text, events, "event");
    add_line(out, key, "%s: %s", name, text->str);
}

static void add_times(GString *out, uint64_t start_time, uint64_t duration, const struct unit *unit)
{
    g_autoptr(GDateTime) date = g_date_time_new_from_unix_utc((gint64)(start_time / 1000000000));
    g_autofree char *text = g_date_time_format(date, "%Y-%m-%d %H:%M:%S UTC");
    add_line(out, "started", "%s", start_time ? text : "unknown");
    if (unit_is_clock(unit))
        add_cost_line(out, "duration", duration, unit);
}

static void add_data_quality(GString *out, const struct profile *profile)
{
    add_line(out, "counter", "%s, in %s", profile->cost_unit.counter, profile->cost_unit.name);
    add_line(out, "complete", "%s", profile->is_incomplete ? "no" : "yes");
}

static void add_events(GString *out, const struct profile *profile,
                       const struct event_counts *event_counts)
{
    if (profile->cost_source == COSTS_OF_SAMPLES) {
        add_count_line(out, "samples", event_counts->samples);
        add_cost_line(out, "cost", event_counts->weight, &profile->cost_unit);
    }
    if (profile->has_waits) {
        add_count_line(out, "waits", event_counts->waits);
        add_cost_line(out, "waited", event_counts->waited, &profile->unit);
    }
    add_count_line(out, "intervals", event_counts->types[EVENT_INTERVAL]);
    add_count_line(out, "unfinished", event_counts->unfinished);
    add_count_line(out, "instants", event_counts->types[EVENT_INSTANT]);
    add_count_line(out, "values", event_counts->types[EVENT_VALUE]);
    g_autoptr(GArray) kinds = event_counts_list_kinds(event_counts, profile->catalog);
    for (unsigned i = 0; i < kinds->len; i++) {
        uint32_t kind = g_array_index(kinds, uint32_t, i);
        add_list_line(out, i ? "" : "kinds", catalog_kind(profile->catalog, kind)->name,
                      event_counts_count(event_counts->kinds, kind));
    }
}

static void add_threads(GString *out, const struct profile *profile,
                        const struct event_counts *event_counts)
{
    g_autoptr(GArray) threads = profile_list_threads(profile);
    for (unsigned i = 0; i < threads->len; i++) {
        uint32_t number = g_array_index(threads, uint32_t, i);
        const struct thread *thread = profile_thread(profile, number);
        g_autofree char *name = thread->name ? g_strdup_printf("%u (%s)", thread->id, thread->name)
                                             : g_strdup_printf("%u", thread->id);
        add_list_line(out, i ? "" : "threads", name,
                      event_counts_count(event_counts->threads, number));
    }
}

static void add_items(GString *out, const char *key, const char *list)
{
    g_auto(GStrv) items = g_strsplit(list, ", ", -1);
    for (char **item = items; *item; item++)
        add_line(out, item == items ? key : "", "%s", *item);
}

static void add_file(GString *out, const struct profile *profile)
{
    add_count_line(out, "bytes", profile->source->size);
    add_line(out, "format", "%s", profile->format->name);
    for (unsigned i = 0; i < profile->facts->len; i++) {
        const struct fact *fact = &g_array_index(profile->facts, struct fact, i);
        const bool is_long_list = profile->source->bundle && strlen(fact->text) > VALUE_WIDTH;
        if (is_long_list)
            add_items(out, fact->key, fact->text);
        else
            add_line(out, fact->key, "%s", fact->text);
    }
}

static void describe_process(GString *out, const struct profile *profile,
                             const struct event_counts *event_counts)
{
    const struct process *process = &profile->process;
    add_line(out, "program", "%s", process->program);
    if (strcmp(process->title, process->program) != 0)
        add_line(out, "title", "%s", process->title);
    add_line(out, "pid", "%" PRIu32, process->id);
    add_line(out, "command", "%s", process->command);
    add_times(out, process->start_time, event_counts->last_time, &profile->unit);
    add_data_quality(out, profile);
    add_line(out, "valid", "%s", profile->is_invalid ? "no" : "yes");
    add_count_line(out, "lost events", profile->lost);
    add_events(out, profile, event_counts);
    add_threads(out, profile, event_counts);
    add_file(out, profile);
}

static void describe_calls(GString *out, const struct profile *profile)
{
    add_line(out, "holds", "totals for each function; no events, stacks or threads");
    add_data_quality(out, profile);
    add_cost_line(out, "cost", profile->calls->total, &profile->cost_unit);
    add_file(out, profile);
}

static void describe_bundle(struct info_text *text, GString *out, const struct profile *last)
{
    const struct process *process = &last->process;
    add_times(out, process->start_time ? process->start_time - process->start_in_file : 0,
              text->event_counts.last_time, &last->unit);
    add_data_quality(out, last);
    add_count_line(out, "lost events", text->lost);
    add_count_line(out, "processes", text->processes->len);
    add_events(out, last, &text->event_counts);
    add_file(out, last);
    info_processes_write(text->processes, out, &last->cost_unit, text->lists_all);
    info_text_finish(text);
    info_text_init(text, text->lists_all);
}

void info_text_add(struct info_text *text, GString *out, const struct profile *profile,
                   const struct event_counts *event_counts)
{
    const struct bundle *bundle = profile->source->bundle;
    if (bundle) {
        event_counts_merge(&text->event_counts, event_counts);
        if (event_counts_read(event_counts))
            text->event_counts.last_time =
                MAX(text->event_counts.last_time,
                    profile->process.start_in_file + event_counts->last_time);
        text->lost += profile->lost;
        info_processes_add(text->processes, profile, event_counts);
        if (profile->member + 1 < bundle->member_count)
            return;
    }
    escape_terminal(out, profile->name);
    text_add(out, "\n");
    if (bundle)
        describe_bundle(text, out, profile);
    else if (profile->cost_source == COSTS_OF_CALLS)
        describe_calls(out, profile);
    else
        describe_process(out, profile, event_counts);
}
