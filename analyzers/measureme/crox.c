/* `crox`: intervals as an array of Chrome's trace events, in microseconds since the epoch. */
#include "analyzers/costs/walk.h"
#include "analyzers/measureme/outputs.h"
#include "analyzers/text/escape.h"
#include "analyzers/text/text.h"
#include "analyzers/timeline/tracks.h"

struct crox_trace {
    struct writer *writer;
    const struct crox_options *options;
    struct escaped_names labels;
    struct escaped_names kinds;
    bool has_records;

    /* Of the profile that is being written. */
    struct profile *profile;
    GArray *tracks; /* or NULL */
};

static GString *begin_record(struct crox_trace *trace)
{
    text_add(trace->writer->text, trace->has_records ? ",{" : "{");
    trace->has_records = true;
    return trace->writer->text;
}

static void add_microseconds(GString *out, uint64_t nanoseconds)
{
    if (nanoseconds % 1000)
        text_add_thousandths(out, nanoseconds);
    else
        text_add_unsigned(out, nanoseconds / 1000);
}

static void add_arguments(GString *out, struct arguments arguments)
{
    size_t number = 0;
    for (const char *argument; (argument = arguments_next(&arguments)); number++) {
        g_string_append_printf(out, "%c\"arg%zu\":", number ? ',' : '{', number);
        escape_json(out, argument);
    }
    text_add(out, number ? "}" : "null");
}

static void write_interval(void *context, struct frame *frame)
{
    struct crox_trace *trace = context;
    const struct event *event = &frame->event;
    struct profile *profile = trace->profile;
    if (frame_duration(frame) / 1000 < trace->options->minimum_microseconds)
        return;
    GString *out = begin_record(trace);
    text_add(out, "\"name\":");
    escaped_names_add_to(&trace->labels, out, event->label);
    text_add(out, ",\"cat\":");
    escaped_names_add_to(&trace->kinds, out, event->kind);
    text_add(out, ",\"ph\":\"X\",\"ts\":");
    add_microseconds(out, profile->process.start_time + event->start);
    text_add(out, ",\"dur\":");
    add_microseconds(out, frame_duration(frame));
    text_add(out, ",\"pid\":");
    text_add_unsigned(out, profile->process.id);
    text_add(out, ",\"tid\":");
    text_add_unsigned(out, trace->tracks ? track_of(trace->tracks, event->thread)
                                         : profile_thread(profile, event->thread)->id);
    text_add(out, ",\"args\":");
    add_arguments(out, profile_arguments(profile, event));
    text_add(out, "}");
    writer_advance(trace->writer);
}

static void end_process_record(const struct crox_trace *trace, const char *name)
{
    g_string_append_printf(trace->writer->text,
                           "},\"cat\":\"\",\"name\":\"%s\",\"ph\":\"M\",\"pid\":%u,\"tid\":0,"
                           "\"ts\":0}",
                           name, trace->profile->process.id);
}

static void write_process(struct crox_trace *trace)
{
    const struct process *process = &trace->profile->process;
    text_add(begin_record(trace), "\"args\":{\"name\":");
    escape_json(trace->writer->text, process->title);
    end_process_record(trace, "process_name");
    text_add(begin_record(trace), "\"args\":{\"sort_index\":");
    text_add_unsigned(trace->writer->text, process->start_time / 1000);
    end_process_record(trace, "process_sort_index");
}

static bool check_output(void *trace, GError **error)
{
    return writer_check(((struct crox_trace *)trace)->writer, error);
}

static bool write_profile(void *context, struct profile *profile, GError **error)
{
    static const struct visitor visitor = {.prepare = check_output, .enter = write_interval};
    struct crox_trace *trace = context;
    if (!measureme_check_source(profile->name, profile->cost_source, error))
        return false;
    g_autoptr(GArray) tracks = trace->options->collapses_threads ? tracks_assign(profile) : NULL;
    trace->profile = profile;
    trace->tracks = tracks;
    struct walk_totals totals = {0};
    if (!walk_profile(profile, &visitor, trace, &totals, error))
        return false;
    write_process(trace);
    return true;
}

bool measureme_write_trace(struct inputs *inputs, const struct crox_options *options,
                           struct writer *writer, GError **error)
{
    struct crox_trace trace = {.writer = writer, .options = options};
    escaped_names_init(&trace.labels, &inputs->catalog.labels, escape_json);
    escaped_names_init(&trace.kinds, &inputs->catalog.kind_names, escape_json);
    text_add(writer->text, "[");
    bool is_written = inputs_visit(inputs, write_profile, &trace, error);
    text_add(writer->text, "]");
    escaped_names_finish(&trace.labels);
    escaped_names_finish(&trace.kinds);
    return is_written;
}
