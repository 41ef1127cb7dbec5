/* Chrome's Trace Event JSON, for Perfetto, DevTools and speedscope. Events are written as they
 * come. Viewers sort by time, and among equal times need the parent first. */
#include <inttypes.h>

#include "analyzers/costs/data_quality.h"
#include "analyzers/export/chrome/chrome_records.h"
#include "analyzers/text/text.h"

static void *create(struct trace *trace)
{
    text_add(trace->writer->text, "{\"traceEvents\":[");
    return records_create(trace);
}

static bool end_profile(void *context, GError **error G_GNUC_UNUSED)
{
    struct records *records = context;
    struct trace *trace = records->trace;
    const struct process *process = &trace->profile->process;
    g_autofree char *title =
        trace->place.repeat ? g_strdup_printf("%s (pid %" PRIu32 ")", process->title, process->id)
                            : g_strdup(process->title);
    if (!trace->place.is_guest)
        records_write_name(records, "process_name", 0, title);
    g_autoptr(GArray) tracks = trace_list_tracks(trace);
    for (unsigned i = 0; i < tracks->len; i++) {
        const struct track *track = &g_array_index(tracks, struct track, i);
        records_write_name(records, "thread_name",
                           records_tid_of(records, track_first_thread(track)), track->name);
    }
    if (trace->profile->cost_source == COSTS_OF_SAMPLES)
        records_write_samples(records, tracks);
    return true;
}

static bool end(void *context, GError **error G_GNUC_UNUSED)
{
    const struct trace *trace = ((const struct records *)context)->trace;
    const struct data_quality *data_quality = &trace->inputs->data_quality;
    const struct folding *folding = &trace->folding;
    GString *out = trace->writer->text;
    text_add(out, "\n],\"displayTimeUnit\":\"ns\",\"otherData\":{");
    data_quality_add_json(out, data_quality);
    if (trace->plan->command_line) {
        text_add(out, ", \"command_line\": ");
        escape_json(out, trace->plan->command_line);
    }
    if (trace->plan->options->min_duration)
        g_string_append_printf(
            out, ", \"left_out\": {\"below\": %" PRIu64 ", \"intervals\": %" PRIu64 "}",
            trace->plan->options->min_duration, trace->too_short);
    if (folding->threshold)
        g_string_append_printf(out,
                               ", \"folded\": {\"below\": %" PRIu64 ", \"intervals\": %" PRIu64
                               ", \"points\": %" PRIu64 "}",
                               folding->threshold, folding->intervals, folding->points);
    text_add(out, "}}\n");
    if (!unit_is_time(&data_quality->unit))
        inputs_warn(trace->inputs, "trace viewers know only time, so they will show %s as ns",
                    data_quality->unit.name);
    return true;
}

bool export_chrome(struct inputs *inputs, const struct mmprof_export_options *options,
                   struct writer *writer, GError **error)
{
    static const struct trace_format format = {
        .create = create,
        .destroy = records_destroy,
        .begin_profile = records_begin_profile,
        .scope = records_write_scope,
        .span = records_write_span,
        .instant = records_write_instant,
        .level = records_write_level,
        .run = records_write_run,
        .sum = records_write_sum,
        .end_profile = end_profile,
        .end = end,
    };
    return trace_export(&format, inputs, options, writer, error);
}
