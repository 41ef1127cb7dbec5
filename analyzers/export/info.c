/* What each input holds: its process, how it was recorded, its threads and its kinds of event. */
#include "analyzers/export/info.h"

#include <inttypes.h>

#include "analyzers/coverage.h"
#include "analyzers/escape.h"
#include "analyzers/export/exports.h"
#include "analyzers/text.h"
#include "decoder/formats.h"
#include "decoder/source.h"

enum {
    KEY_WIDTH = 19
};

typedef void describer(GString *out, const struct profile *profile, const struct census *census);

struct report {
    struct writer *writer;
    describer *describe;
    const char *separator;
    bool has_profiles;
};

static int compare_kind_names(const void *left, const void *right, void *catalog)
{
    return strcmp(catalog_kind(catalog, *(const uint32_t *)left)->name,
                  catalog_kind(catalog, *(const uint32_t *)right)->name);
}

static GArray *list_kinds(const struct profile *profile, const struct census *census)
{
    GArray *kinds = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t kind = 0; kind < census->kinds->len; kind++)
        if (census_count(census->kinds, kind))
            g_array_append_val(kinds, kind);
    g_array_sort_with_data(kinds, compare_kind_names, profile->catalog);
    return kinds;
}

static void add_text_member(GString *out, const char *key, const char *text)
{
    g_string_append_printf(out, ", \"%s\": ", key);
    if (text)
        escape_json(out, text);
    else
        text_add(out, "null");
}

static void add_number_member(GString *out, const char *key, uint64_t number)
{
    g_string_append_printf(out, ", \"%s\": %" PRIu64, key, number);
}

static void add_lists_in_json(GString *out, const struct profile *profile,
                              const struct census *census)
{
    g_autoptr(GArray) kinds = list_kinds(profile, census);
    text_add(out, ", \"kinds\": {");
    for (unsigned i = 0; i < kinds->len; i++) {
        uint32_t kind = g_array_index(kinds, uint32_t, i);
        text_add(out, i ? ", " : "");
        escape_json(out, catalog_kind(profile->catalog, kind)->name);
        g_string_append_printf(out, ": %" PRIu64, census_count(census->kinds, kind));
    }
    g_autoptr(GArray) threads = profile_list_threads(profile);
    text_add(out, "}, \"threads\": [");
    for (unsigned i = 0; i < threads->len; i++) {
        uint32_t number = g_array_index(threads, uint32_t, i);
        const struct thread *thread = profile_thread(profile, number);
        g_string_append_printf(out, "%s{\"id\": %" PRIu32, i ? ", " : "", thread->id);
        add_text_member(out, "name", thread->name);
        add_number_member(out, "events", census_count(census->threads, number));
        text_add(out, "}");
    }
    text_add(out, "]");
}

static uint64_t count_events(const struct census *census)
{
    return census->types[EVENT_INTERVAL] + census->types[EVENT_INSTANT] +
           census->types[EVENT_VALUE];
}

void info_add_json(GString *out, const struct profile *profile, const struct census *census)
{
    const struct process *process = &profile->process;
    text_add(out, "\"file\": ");
    escape_json(out, profile->name);
    add_text_member(out, "format", profile->format->name);
    add_number_member(out, "size", profile->source->size);
    add_text_member(out, "program", process->program);
    add_text_member(out, "title", process->title);
    add_number_member(out, "pid", process->id);
    add_text_member(out, "command", process->command);
    add_number_member(out, "start_time", process->start_time);
    if (unit_is_clock(&profile->unit))
        add_number_member(out, "duration", census->last_time);
    else
        add_text_member(out, "duration", NULL);
    text_add(out, ", ");
    const struct coverage coverage = coverage_of(profile);
    coverage_add_json(out, &coverage);
    for (unsigned i = 0; i < profile->facts->len; i++) {
        const struct fact *fact = &g_array_index(profile->facts, struct fact, i);
        if (fact->is_literal)
            g_string_append_printf(out, ", \"%s\": %s", fact->key, fact->text);
        else
            add_text_member(out, fact->key, fact->text);
    }
    add_number_member(out, "events", count_events(census));
    add_number_member(out, "intervals", census->types[EVENT_INTERVAL]);
    add_number_member(out, "instants", census->types[EVENT_INSTANT]);
    add_number_member(out, "values", census->types[EVENT_VALUE]);
    add_number_member(out, "unfinished", census->unfinished);
    add_lists_in_json(out, profile, census);
}

static void describe_in_json(GString *out, const struct profile *profile,
                             const struct census *census)
{
    text_add(out, "\n {");
    info_add_json(out, profile, census);
    text_add(out, "}");
}

G_GNUC_PRINTF(3, 4) static void add_line(GString *out, const char *key, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *words = g_strdelimit(g_strdup(key), "_", ' ');
    g_string_append_printf(out, "  %-*s", KEY_WIDTH - 2, words);
    escape_terminal(out, g_strchomp(text));
    text_add(out, "\n");
}

static void add_count_line(GString *out, const char *key, uint64_t count)
{
    g_autoptr(GString) text = g_string_new(NULL);
    text_add_grouped(text, count);
    add_line(out, key, "%s", text->str);
}

static void add_list_line(GString *out, const char *key, const char *name, uint64_t events)
{
    g_autoptr(GString) text = g_string_new(NULL);
    text_add_count_of(text, events, "event");
    add_line(out, key, "%s: %s", name, text->str);
}

static void add_lists_as_text(GString *out, const struct profile *profile,
                              const struct census *census)
{
    g_autoptr(GArray) kinds = list_kinds(profile, census);
    for (unsigned i = 0; i < kinds->len; i++) {
        uint32_t kind = g_array_index(kinds, uint32_t, i);
        add_list_line(out, i ? "" : "kinds", catalog_kind(profile->catalog, kind)->name,
                      census_count(census->kinds, kind));
    }
    g_autoptr(GArray) threads = profile_list_threads(profile);
    for (unsigned i = 0; i < threads->len; i++) {
        uint32_t number = g_array_index(threads, uint32_t, i);
        const struct thread *thread = profile_thread(profile, number);
        g_autofree char *name = thread->name ? g_strdup_printf("%u (%s)", thread->id, thread->name)
                                             : g_strdup_printf("%u", thread->id);
        add_list_line(out, i ? "" : "threads", name, census_count(census->threads, number));
    }
}

static char *format_date(uint64_t nanoseconds)
{
    g_autoptr(GDateTime) date = g_date_time_new_from_unix_utc((gint64)(nanoseconds / 1000000000));
    return nanoseconds ? g_date_time_format(date, "%Y-%m-%d %H:%M:%S UTC") : g_strdup("unknown");
}

static void describe_as_text(GString *out, const struct profile *profile,
                             const struct census *census)
{
    const struct process *process = &profile->process;
    g_autofree char *date = format_date(process->start_time);
    g_autoptr(GString) duration = g_string_new(NULL);
    text_add_cost_and_unit(duration, census->last_time, &profile->unit);

    escape_terminal(out, profile->name);
    text_add(out, "\n");
    add_line(out, "program", "%s", process->program);
    if (strcmp(process->title, process->program) != 0)
        add_line(out, "title", "%s", process->title);
    add_line(out, "pid", "%" PRIu32, process->id);
    add_line(out, "command", "%s", process->command);
    add_line(out, "started", "%s", date);
    if (unit_is_clock(&profile->unit))
        add_line(out, "duration", "%s", duration->str);
    add_line(out, "counter", "%s, in %s", profile->unit.counter, profile->unit.name);
    add_line(out, "complete", "%s", profile->is_incomplete ? "no" : "yes");
    add_line(out, "valid", "%s", profile->is_invalid ? "no" : "yes");
    add_count_line(out, "lost events", profile->lost);
    add_count_line(out, "intervals", census->types[EVENT_INTERVAL]);
    add_count_line(out, "unfinished", census->unfinished);
    add_count_line(out, "instants", census->types[EVENT_INSTANT]);
    add_count_line(out, "values", census->types[EVENT_VALUE]);
    add_lists_as_text(out, profile, census);
    add_count_line(out, "bytes", profile->source->size);
    add_line(out, "format", "%s", profile->format->name);
    for (unsigned i = 0; i < profile->facts->len; i++) {
        const struct fact *fact = &g_array_index(profile->facts, struct fact, i);
        add_line(out, fact->key, "%s", fact->text);
    }
}

static bool report_profile(void *context, struct profile *profile, GError **error)
{
    struct report *report = context;
    struct census census;
    struct batch batch;
    census_init(&census);
    profile_rewind(profile, FORWARD);
    while (profile_read(profile, &batch))
        census_add(&census, profile, &batch);
    text_add(report->writer->text, report->has_profiles ? report->separator : "");
    report->has_profiles = true;
    report->describe(report->writer->text, profile, &census);
    census_finish(&census);
    writer_advance(report->writer);
    return writer_check(report->writer, error);
}

bool export_info_text(struct inputs *inputs,
                      const struct mmprof_export_options *options G_GNUC_UNUSED,
                      struct writer *writer, GError **error)
{
    struct report report = {writer, describe_as_text, .separator = "\n"};
    return inputs_visit(inputs, report_profile, &report, error);
}

bool export_info_json(struct inputs *inputs,
                      const struct mmprof_export_options *options G_GNUC_UNUSED,
                      struct writer *writer, GError **error)
{
    struct report report = {writer, describe_in_json, .separator = ","};
    text_add(writer->text, "{\"profiles\": [");
    if (!inputs_visit(inputs, report_profile, &report, error))
        return false;
    g_string_append_printf(writer->text,
                           "],\n \"incomplete\": %s, \"invalid\": %s, \"lost\": %" PRIu64 "}\n",
                           inputs->coverage.is_incomplete ? "true" : "false",
                           inputs->coverage.is_invalid ? "true" : "false", inputs->coverage.lost);
    return true;
}
