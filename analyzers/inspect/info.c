#include "analyzers/inspect/info.h"

#include <inttypes.h>

#include "analyzers/costs/data_quality.h"
#include "analyzers/export/exports.h"
#include "analyzers/inspect/event_counts.h"
#include "analyzers/text/escape.h"
#include "analyzers/text/text.h"
#include "decoder/input/formats.h"
#include "decoder/model/calls.h"
#include "decoder/model/source.h"

/* The processes and threads of a file that holds several, as a table with the busiest first. */

enum {
    PROCESS_LIMIT = 20,
    THREAD_LIMIT = 5
};

/* A process, or one of its threads. */
struct process_row {
    uint32_t id;
    char *name;
    uint64_t events;
    uint64_t samples;
    uint64_t cost;
    GArray *threads; /* NULL for a thread */
};

static void clear_row(void *element)
{
    struct process_row *row = element;
    g_free(row->name);
    if (row->threads)
        g_array_unref(row->threads);
}

/* An empty list, which g_array_unref() frees. */
static GArray *info_processes_create(void)
{
    GArray *rows = g_array_new(false, false, sizeof(struct process_row));
    g_array_set_clear_func(rows, clear_row);
    return rows;
}

/* Passes over a profile whose threads are all excluded. */
static void info_processes_add(GArray *processes, const struct profile *profile,
                               const struct event_counts *event_counts)
{
    g_autoptr(GArray) numbers = profile_list_threads(profile);
    if (numbers->len == 0)
        return;
    const struct process_row process = {profile->process.id,
                                        g_strdup(profile->process.program),
                                        event_counts_read(event_counts),
                                        event_counts->samples,
                                        event_counts->weight,
                                        info_processes_create()};
    for (unsigned i = 0; i < numbers->len; i++) {
        const uint32_t number = g_array_index(numbers, uint32_t, i);
        const struct thread *thread = profile_thread(profile, number);
        const struct process_row row = {thread->id, g_strdup(thread->name ? thread->name : ""),
                                        .events =
                                            event_counts_count(event_counts->threads, number)};
        g_array_append_val(process.threads, row);
    }
    g_array_append_val(processes, process);
}

static int compare_rows(const void *left_row, const void *right_row)
{
    const struct process_row *left = left_row;
    const struct process_row *right = right_row;
    if (left->cost != right->cost)
        return left->cost < right->cost ? 1 : -1;
    return (left->events < right->events) - (left->events > right->events);
}

static void add_cells(GString *out, const char *pid, const char *tid, const char *events,
                      const char *samples, const char *cost)
{
    g_string_append_printf(out, "  %8s %10s %12s %12s ", pid, tid, events, samples);
    text_add_spaces(out, 15 - MIN(15, text_width(cost)));
    g_string_append_printf(out, "%s  ", cost);
}

/* A process with one thread takes one line. */
static void write_row(GString *out, const struct process_row *row, const struct unit *cost_unit)
{
    const struct process_row *thread = !row->threads ? row
                                       : row->threads->len == 1
                                           ? &g_array_index(row->threads, struct process_row, 0)
                                           : NULL;
    g_autoptr(GString) events = g_string_new(NULL);
    g_autoptr(GString) samples = g_string_new(NULL);
    g_autoptr(GString) cost = g_string_new(NULL);
    g_autofree char *pid = row->threads ? g_strdup_printf("%u", row->id) : g_strdup("");
    g_autofree char *tid = thread ? g_strdup_printf("%u", thread->id) : g_strdup("");
    text_add_grouped(events, row->events);
    if (row->threads) {
        text_add_grouped(samples, row->samples);
        text_add_cost(cost, row->cost, cost_unit);
    }
    add_cells(out, pid, tid, events->str, samples->str, cost->str);
    text_add(out, !row->threads ? "  " : "");
    escape_terminal(out, row->name);
    if (thread && *thread->name && strcmp(thread->name, row->name) != 0) {
        text_add(out, " (");
        escape_terminal(out, thread->name);
        text_add(out, ")");
    }
    text_add(out, "\n");
}

static void write_rows(GString *out, GArray *rows, bool are_threads, const struct unit *cost_unit,
                       bool lists_all)
{
    const unsigned limit = are_threads ? THREAD_LIMIT : PROCESS_LIMIT;
    /* One more row takes no more room than a line that says it is missing. */
    const unsigned shown = lists_all || rows->len <= limit + 1 ? rows->len : limit;
    g_array_sort(rows, compare_rows);
    for (unsigned i = 0; i < shown; i++) {
        const struct process_row *row = &g_array_index(rows, struct process_row, i);
        write_row(out, row, cost_unit);
        if (row->threads && row->threads->len > 1)
            write_rows(out, row->threads, true, cost_unit, lists_all);
    }
    if (shown == rows->len)
        return;
    text_add(out, are_threads ? "              and " : "  and ");
    text_add_grouped(out, rows->len - shown);
    g_string_append_printf(out, " more %s; --all lists them\n",
                           are_threads ? "threads" : "processes");
}

static void info_processes_write(GArray *processes, GString *out, const struct unit *cost_unit,
                                 bool lists_all)
{
    if (processes->len == 0)
        return;
    text_add(out, "\n");
    add_cells(out, "pid", "thread", "events", "samples", "cost");
    text_add(out, "name\n");
    write_rows(out, processes, false, cost_unit, lists_all);
}

/* What `info` says to people. The processes of one file are described together. */

struct info_text {
    bool lists_all; /* processes and threads, however many */

    /* Sums over the profiles so far of a file that holds several. */
    struct event_counts event_counts;
    uint64_t lost;
    GArray *processes;
};

enum {
    KEY_WIDTH = 16,
    VALUE_WIDTH = 60
};

static void info_text_init(struct info_text *text, bool lists_all)
{
    *text = (struct info_text){lists_all, .processes = info_processes_create()};
    event_counts_init(&text->event_counts);
}

static void info_text_finish(struct info_text *text)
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
    if (profile->cost_source == COSTS_OF_FUNCTIONS) {
        add_count_line(out, "calls", event_counts->calls);
        add_cost_line(out, "cost", event_counts->weight, &profile->cost_unit);
        add_cost_line(out, "merged", profile->tally.merged, &profile->cost_unit);
    } else if (profile->has_counts) {
        add_line(out, "functions", "counted too; --functions shows them");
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
    for (unsigned i = 0; i < profile->tags->len; i++) {
        const struct fact *tag = &g_array_index(profile->tags, struct fact, i);
        add_line(out, i ? "" : "tags", "%s=%s", tag->key, tag->text);
    }
    add_times(out, process->start_time, event_counts->last_time, &profile->unit);
    add_data_quality(out, profile);
    add_line(out, "valid", "%s", profile->is_invalid ? "no" : "yes");
    add_count_line(out, "lost events", profile->lost);
    if (profile->overwritten)
        add_count_line(out, "overwritten", profile->overwritten);
    if (profile->sums)
        add_count_line(out, "summed", profile->sums->calls + profile->sums->points);
    if (profile_detail_end(profile) != UINT64_MAX)
        add_cost_line(out, "detail ends", profile_detail_end(profile), &profile->unit);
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

/* A file's members come in order, and nothing is written until the last. */
static void info_text_add(struct info_text *text, GString *out, const struct profile *profile,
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

/* What `info` says to programs, and the pass that counts the events. */

struct info_report {
    struct writer *writer;
    struct json_writer *json; /* NULL for text */
    struct info_text text;
    bool has_profiles;
};

static void add_lists_in_json(struct json_writer *json, const struct profile *profile,
                              const struct event_counts *event_counts)
{
    g_autoptr(GArray) kinds = event_counts_list_kinds(event_counts, profile->catalog);
    json_writer_begin(json, "kinds", '{');
    for (unsigned i = 0; i < kinds->len; i++) {
        uint32_t kind = g_array_index(kinds, uint32_t, i);
        json_writer_number(json, catalog_kind(profile->catalog, kind)->name,
                           event_counts_count(event_counts->kinds, kind));
    }
    json_writer_end(json, '}');
    g_autoptr(GArray) threads = profile_list_threads(profile);
    json_writer_begin(json, "threads", '[');
    for (unsigned i = 0; i < threads->len; i++) {
        uint32_t number = g_array_index(threads, uint32_t, i);
        const struct thread *thread = profile_thread(profile, number);
        json_writer_begin(json, NULL, '{');
        json_writer_number(json, "id", thread->id);
        json_writer_text(json, "name", thread->name);
        json_writer_number(json, "events", event_counts_count(event_counts->threads, number));
        json_writer_end(json, '}');
    }
    json_writer_end(json, ']');
}

static void add_costs_in_json(struct json_writer *json, const struct profile *profile,
                              const struct event_counts *event_counts)
{
    if (profile->has_counts)
        json_writer_flag(json, "has_functions", true);
    if (profile->cost_source == COSTS_OF_INTERVALS)
        return;
    const bool has_calls = profile->cost_source == COSTS_OF_CALLS;
    json_writer_text(json, "costs", cost_source_name(profile->cost_source));
    if (profile->cost_source == COSTS_OF_SAMPLES)
        json_writer_number(json, "samples", event_counts->samples);
    if (profile->cost_source == COSTS_OF_FUNCTIONS) {
        json_writer_number(json, "calls", event_counts->calls);
        json_writer_number(json, "merged", profile->tally.merged);
    }
    if (profile->has_waits) {
        json_writer_number(json, "waits", event_counts->waits);
        json_writer_number(json, "waited", event_counts->waited);
    }
    text_add_exact_cost(json_writer_value(json, "cost"),
                        has_calls ? profile->calls->total : event_counts->weight,
                        &profile->cost_unit);
    json_writer_text(json, "cost_counter", profile->cost_unit.counter);
    json_writer_text(json, "cost_unit", profile->cost_unit.name);
}

static void add_tags_in_json(struct json_writer *json, const GArray *tags)
{
    if (tags->len == 0)
        return;
    json_writer_begin(json, "tags", '{');
    for (unsigned i = 0; i < tags->len; i++) {
        const struct fact *tag = &g_array_index(tags, struct fact, i);
        json_writer_text(json, tag->key, tag->text);
    }
    json_writer_end(json, '}');
}

void info_add_json(struct json_writer *json, const struct profile *profile,
                   const struct event_counts *event_counts)
{
    const struct process *process = &profile->process;
    json_writer_text(json, "file", profile->name);
    json_writer_text(json, "format", profile->format->name);
    json_writer_number(json, "size", profile->source->size);
    json_writer_text(json, "program", process->program);
    json_writer_text(json, "title", process->title);
    json_writer_number(json, "pid", process->id);
    json_writer_text(json, "command", process->command);
    json_writer_number(json, "start_time", process->start_time);
    if (unit_is_clock(&profile->unit))
        json_writer_number(json, "duration", event_counts->last_time);
    else
        json_writer_text(json, "duration", NULL);
    const struct data_quality data_quality = data_quality_of(profile);
    data_quality_add_json(json, &data_quality);
    for (unsigned i = 0; i < profile->facts->len; i++) {
        const struct fact *fact = &g_array_index(profile->facts, struct fact, i);
        if (fact->is_literal)
            text_add(json_writer_value(json, fact->key), fact->text);
        else
            json_writer_text(json, fact->key, fact->text);
    }
    add_tags_in_json(json, profile->tags);
    json_writer_number(json, "events", event_counts_read(event_counts));
    json_writer_number(json, "intervals", event_counts->types[EVENT_INTERVAL]);
    json_writer_number(json, "instants", event_counts->types[EVENT_INSTANT]);
    json_writer_number(json, "values", event_counts->types[EVENT_VALUE]);
    json_writer_number(json, "unfinished", event_counts->unfinished);
    add_costs_in_json(json, profile, event_counts);
    add_lists_in_json(json, profile, event_counts);
}

static bool report_profile(void *context, struct profile *profile, GError **error)
{
    struct info_report *report = context;
    struct event_counts event_counts;
    struct batch batch;
    event_counts_init(&event_counts);
    profile_rewind(profile, FORWARD);
    while (profile_read(profile, &batch))
        event_counts_add(&event_counts, profile, &batch);
    GString *out = report->writer->text;
    if (report->json) {
        json_writer_break(report->json, 1);
        json_writer_begin(report->json, NULL, '{');
        info_add_json(report->json, profile, &event_counts);
        json_writer_end(report->json, '}');
    } else {
        text_add(out, report->has_profiles && profile->member == 0 ? "\n" : "");
        info_text_add(&report->text, out, profile, &event_counts);
    }
    report->has_profiles = true;
    event_counts_finish(&event_counts);
    writer_advance(report->writer);
    return writer_check(report->writer, error);
}

static bool report_as_text(struct inputs *inputs, bool lists_all, struct writer *writer,
                           GError **error)
{
    struct info_report report = {.writer = writer};
    info_text_init(&report.text, lists_all);
    const bool is_written = inputs_visit(inputs, report_profile, &report, error);
    info_text_finish(&report.text);
    return is_written;
}

bool export_info_text(struct inputs *inputs,
                      const struct mmprof_export_options *options G_GNUC_UNUSED,
                      struct writer *writer, GError **error)
{
    return report_as_text(inputs, false, writer, error);
}

bool export_info_text_in_full(struct inputs *inputs,
                              const struct mmprof_export_options *options G_GNUC_UNUSED,
                              struct writer *writer, GError **error)
{
    return report_as_text(inputs, true, writer, error);
}

bool export_info_json(struct inputs *inputs,
                      const struct mmprof_export_options *options G_GNUC_UNUSED,
                      struct writer *writer, GError **error)
{
    struct json_writer json = {.out = writer->text};
    struct info_report report = {writer, .json = &json};
    json_writer_begin(&json, NULL, '{');
    json_writer_begin(&json, "profiles", '[');
    if (!inputs_visit(inputs, report_profile, &report, error))
        return false;
    json_writer_end(&json, ']');
    json_writer_break(&json, 1);
    json_writer_flag(&json, "incomplete", inputs->data_quality.is_incomplete);
    json_writer_flag(&json, "invalid", inputs->data_quality.is_invalid);
    json_writer_number(&json, "lost", inputs->data_quality.lost);
    if (inputs->data_quality.overwritten)
        json_writer_number(&json, "overwritten", inputs->data_quality.overwritten);
    if (inputs->data_quality.lacks_samples)
        json_writer_flag(&json, "incomplete_samples", true);
    json_writer_end(&json, '}');
    text_add(json.out, "\n");
    return true;
}
