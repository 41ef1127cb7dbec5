/* Chrome's Trace Event JSON, for Perfetto, DevTools and speedscope. Events are written as the walk
 * meets them, last first. Viewers sort by time, and among equal times need the parent first. */
#include "analyzers/coverage.h"
#include "analyzers/escape.h"
#include "analyzers/export/exports.h"
#include "analyzers/series.h"
#include "analyzers/text.h"
#include "analyzers/walk.h"
#include "decoder/timeline.h"

/* Above any pid of Linux. */
enum {
    FIRST_SPARE_PID = 1 << 22
};

struct trace {
    struct writer *writer;
    struct timeline timeline;
    struct escaped_names labels;
    struct escaped_names kinds;
    GHashTable *used_pids;
    uint32_t next_spare_pid;
    bool has_records;

    /* Of the profile that is being written. */
    struct profile *profile;
    uint32_t pid;
    uint64_t offset;
    uint64_t last_time;
    uint64_t untimed_levels;
    struct series_set sums;
};

static void begin_record(struct trace *trace, const char *phase, uint32_t thread_id)
{
    GString *out = trace->writer->text;
    if (G_LIKELY(trace->has_records))
        text_add(out, ",");
    trace->has_records = true;
    text_add(out, "\n{\"ph\":\"");
    text_add_bytes(out, phase, 1);
    text_add(out, "\",\"pid\":");
    text_add_unsigned(out, trace->pid);
    text_add(out, ",\"tid\":");
    text_add_unsigned(out, thread_id);
}

static void add_time(struct trace *trace, uint64_t time)
{
    trace->last_time = MAX(trace->last_time, time);
    text_add(trace->writer->text, ",\"ts\":");
    text_add_thousandths(trace->writer->text, trace->offset + time);
}

static void begin_event(struct trace *trace, const char *phase, const struct event *event)
{
    GString *out = trace->writer->text;
    begin_record(trace, phase, profile_thread(trace->profile, event->thread)->id);
    text_add(out, ",\"name\":");
    escaped_names_add_to(&trace->labels, out, event->label);
    text_add(out, ",\"cat\":");
    escaped_names_add_to(&trace->kinds, out, event->kind);
    add_time(trace, event->start);
}

static void end_with_arguments(struct trace *trace, const struct event *event)
{
    GString *out = trace->writer->text;
    struct arguments arguments = profile_arguments(trace->profile, event);
    text_add(out, ",\"args\":{");
    size_t count = 0;
    for (const char *argument; (argument = arguments_next(&arguments)); count++) {
        text_add(out, count ? ",\"arg" : "\"arg");
        text_add_unsigned(out, count);
        text_add(out, "\":");
        escape_json(out, argument);
    }
    if (event->is_unfinished)
        text_add(out, count ? ",\"unfinished\":true" : "\"unfinished\":true");
    text_add(out, "}}");
    writer_advance(trace->writer);
}

static void end_with_value(struct trace *trace, int64_t value)
{
    text_add(trace->writer->text, ",\"args\":{\"value\":");
    text_add_signed(trace->writer->text, value);
    text_add(trace->writer->text, "}}");
    writer_advance(trace->writer);
}

static void write_interval(void *context, struct frame *frame)
{
    struct trace *trace = context;
    trace->last_time = MAX(trace->last_time, frame->event.end);
    begin_event(trace, "X", &frame->event);
    text_add(trace->writer->text, ",\"dur\":");
    text_add_thousandths(trace->writer->text, frame_duration(frame));
    end_with_arguments(trace, &frame->event);
}

static void write_point(void *context, const struct event *event)
{
    struct trace *trace = context;
    enum value_meaning meaning = catalog_kind(trace->profile->catalog, event->kind)->value_meaning;
    if (event->type == EVENT_INSTANT) {
        begin_event(trace, "i", event);
        text_add(trace->writer->text, ",\"s\":\"t\"");
        end_with_arguments(trace, event);
    } else if (meaning == VALUE_LEVEL && event->is_untimed) {
        trace->untimed_levels++;
    } else if (meaning == VALUE_LEVEL) {
        begin_event(trace, "C", event);
        end_with_value(trace, event->value);
    } else if (meaning != VALUE_TALLY) {
        series_set_add(&trace->sums, trace->profile, 0, event);
    }
}

/* Only the totals of amounts are known, so they go at the end of their process. */
static void write_sums(struct trace *trace)
{
    series_set_close(&trace->sums);
    for (int type = 0; type < SERIES_TYPE_COUNT; type++) {
        for (unsigned i = 0; i < trace->sums.rows[type]->len; i++) {
            const struct series *row = &g_array_index(trace->sums.rows[type], struct series, i);
            begin_record(trace, "C", 0);
            text_add(trace->writer->text, ",\"cat\":\"Total\",\"name\":");
            escape_json(trace->writer->text, row->figures.label);
            add_time(trace, trace->last_time);
            end_with_value(trace, row->figures.sum);
        }
    }
}

static void write_name(struct trace *trace, const char *what, uint32_t thread_id, const char *name)
{
    GString *out = trace->writer->text;
    begin_record(trace, "M", thread_id);
    g_string_append_printf(
        out, ",\"name\":\"%s\",\"cat\":\"__metadata\",\"ts\":0,\"args\":{\"name\":", what);
    escape_json(out, name);
    text_add(out, "}}");
    writer_advance(trace->writer);
}

static void write_names(struct trace *trace)
{
    const struct process *process = &trace->profile->process;
    g_autofree char *title = trace->pid == process->id
                                 ? g_strdup(process->title)
                                 : g_strdup_printf("%s (pid %u)", process->title, process->id);
    write_name(trace, "process_name", 0, title);
    g_autoptr(GArray) threads = profile_list_threads(trace->profile);
    for (unsigned i = 0; i < threads->len; i++) {
        const struct thread *thread =
            profile_thread(trace->profile, g_array_index(threads, uint32_t, i));
        g_autofree char *unnamed = g_strdup_printf("thread %u", thread->id);
        write_name(trace, "thread_name", thread->id, thread->name ? thread->name : unnamed);
    }
}

/* Viewers would merge two processes with one pid, which exec and pid reuse bring about. */
static uint32_t claim_pid(struct trace *trace, uint32_t pid)
{
    while (!g_hash_table_add(trace->used_pids, GUINT_TO_POINTER(pid)))
        pid = trace->next_spare_pid++;
    return pid;
}

static bool check_output(void *context, GError **error)
{
    return writer_check(((const struct trace *)context)->writer, error);
}

static bool write_profile(void *context, struct profile *profile, GError **error)
{
    static const struct visitor visitor = {
        .prepare = check_output, .enter = write_interval, .point = write_point};
    struct trace *trace = context;
    trace->profile = profile;
    trace->pid = claim_pid(trace, profile->process.id);
    trace->offset = timeline_offset(&trace->timeline, profile);
    trace->last_time = 0;
    trace->untimed_levels = 0;
    series_set_init(&trace->sums);

    struct walk_totals totals = {0};
    bool is_walked = walk_profile(profile, &visitor, trace, &totals, error);
    if (is_walked) {
        write_sums(trace);
        write_names(trace);
    }
    if (trace->untimed_levels)
        profile_warn(profile,
                     "the trace leaves out values that have no time (%" G_GUINT64_FORMAT
                     "); mmprof summarize shows them",
                     trace->untimed_levels);
    series_set_finish(&trace->sums);
    return is_walked;
}

bool export_chrome(struct inputs *inputs, const struct mmprof_export_options *options G_GNUC_UNUSED,
                   struct writer *writer, GError **error)
{
    struct trace trace = {.writer = writer, .next_spare_pid = FIRST_SPARE_PID};
    if (!timeline_init(&trace.timeline, inputs, error))
        return false;
    trace.used_pids = g_hash_table_new(NULL, NULL);
    escaped_names_init(&trace.labels, &inputs->catalog.labels, escape_json);
    escaped_names_init(&trace.kinds, &inputs->catalog.kind_names, escape_json);

    text_add(writer->text, "{\"traceEvents\":[");
    bool is_written = inputs_visit(inputs, write_profile, &trace, error);
    if (is_written) {
        const struct unit *unit = &inputs->coverage.unit;
        text_add(writer->text, "\n],\"displayTimeUnit\":\"ns\",\"otherData\":{");
        coverage_add_json(writer->text, &inputs->coverage);
        text_add(writer->text, "}}\n");
        if (!unit_is_clock(unit))
            inputs_warn(inputs, "%s counts on each thread by itself, so threads do not line up",
                        unit->counter);
        if (!unit_is_time(unit))
            inputs_warn(inputs, "trace viewers know only time, so they will show %s as ns",
                        unit->name);
    }
    escaped_names_finish(&trace.kinds);
    escaped_names_finish(&trace.labels);
    g_hash_table_destroy(trace.used_pids);
    return is_written;
}
