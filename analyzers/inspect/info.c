/* What each input holds: its process, how it was recorded, its threads and its kinds of event. */
#include "analyzers/inspect/info.h"

#include <inttypes.h>

#include "analyzers/costs/data_quality.h"
#include "analyzers/export/exports.h"
#include "analyzers/inspect/info_text.h"
#include "analyzers/text/escape.h"
#include "analyzers/text/text.h"
#include "decoder/input/formats.h"
#include "decoder/model/calls.h"
#include "decoder/model/source.h"

struct report {
    struct writer *writer;
    bool is_json;
    struct info_text text;
    bool has_profiles;
};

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
                              const struct event_counts *event_counts)
{
    g_autoptr(GArray) kinds = event_counts_list_kinds(event_counts, profile->catalog);
    text_add(out, ", \"kinds\": {");
    for (unsigned i = 0; i < kinds->len; i++) {
        uint32_t kind = g_array_index(kinds, uint32_t, i);
        text_add(out, i ? ", " : "");
        escape_json(out, catalog_kind(profile->catalog, kind)->name);
        g_string_append_printf(out, ": %" PRIu64, event_counts_count(event_counts->kinds, kind));
    }
    g_autoptr(GArray) threads = profile_list_threads(profile);
    text_add(out, "}, \"threads\": [");
    for (unsigned i = 0; i < threads->len; i++) {
        uint32_t number = g_array_index(threads, uint32_t, i);
        const struct thread *thread = profile_thread(profile, number);
        g_string_append_printf(out, "%s{\"id\": %" PRIu32, i ? ", " : "", thread->id);
        add_text_member(out, "name", thread->name);
        add_number_member(out, "events", event_counts_count(event_counts->threads, number));
        text_add(out, "}");
    }
    text_add(out, "]");
}

static void add_costs_in_json(GString *out, const struct profile *profile,
                              const struct event_counts *event_counts)
{
    if (profile->cost_source == COSTS_OF_INTERVALS)
        return;
    const bool has_calls = profile->cost_source == COSTS_OF_CALLS;
    add_text_member(out, "costs", cost_source_name(profile->cost_source));
    if (!has_calls)
        add_number_member(out, "samples", event_counts->samples);
    if (profile->has_waits) {
        add_number_member(out, "waits", event_counts->waits);
        add_number_member(out, "waited", event_counts->waited);
    }
    text_add(out, ", \"cost\": ");
    text_add_exact_cost(out, has_calls ? profile->calls->total : event_counts->weight,
                        &profile->cost_unit);
    add_text_member(out, "cost_counter", profile->cost_unit.counter);
    add_text_member(out, "cost_unit", profile->cost_unit.name);
}

void info_add_json(GString *out, const struct profile *profile,
                   const struct event_counts *event_counts)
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
        add_number_member(out, "duration", event_counts->last_time);
    else
        add_text_member(out, "duration", NULL);
    text_add(out, ", ");
    const struct data_quality data_quality = data_quality_of(profile);
    data_quality_add_json(out, &data_quality);
    for (unsigned i = 0; i < profile->facts->len; i++) {
        const struct fact *fact = &g_array_index(profile->facts, struct fact, i);
        if (fact->is_literal)
            g_string_append_printf(out, ", \"%s\": %s", fact->key, fact->text);
        else
            add_text_member(out, fact->key, fact->text);
    }
    add_number_member(out, "events", event_counts_read(event_counts));
    add_number_member(out, "intervals", event_counts->types[EVENT_INTERVAL]);
    add_number_member(out, "instants", event_counts->types[EVENT_INSTANT]);
    add_number_member(out, "values", event_counts->types[EVENT_VALUE]);
    add_number_member(out, "unfinished", event_counts->unfinished);
    add_costs_in_json(out, profile, event_counts);
    add_lists_in_json(out, profile, event_counts);
}

static bool report_profile(void *context, struct profile *profile, GError **error)
{
    struct report *report = context;
    struct event_counts event_counts;
    struct batch batch;
    event_counts_init(&event_counts);
    profile_rewind(profile, FORWARD);
    while (profile_read(profile, &batch))
        event_counts_add(&event_counts, profile, &batch);
    GString *out = report->writer->text;
    if (report->is_json) {
        text_add(out, report->has_profiles ? ",\n {" : "\n {");
        info_add_json(out, profile, &event_counts);
        text_add(out, "}");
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
    struct report report = {.writer = writer};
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
    struct report report = {writer, .is_json = true};
    text_add(writer->text, "{\"profiles\": [");
    if (!inputs_visit(inputs, report_profile, &report, error))
        return false;
    g_string_append_printf(
        writer->text, "],\n \"incomplete\": %s, \"invalid\": %s, \"lost\": %" PRIu64 "%s}\n",
        inputs->data_quality.is_incomplete ? "true" : "false",
        inputs->data_quality.is_invalid ? "true" : "false", inputs->data_quality.lost,
        inputs->data_quality.lacks_samples ? ", \"incomplete_samples\": true" : "");
    return true;
}
