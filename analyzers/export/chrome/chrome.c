/* Chrome's Trace Event JSON, for Perfetto, DevTools and speedscope. Events are written as they
 * come. Viewers sort by time, and among equal times need the parent first. */
#include <inttypes.h>

#include "analyzers/costs/data_quality.h"
#include "analyzers/text/escape.h"
#include "analyzers/text/text.h"
#include "analyzers/timeline/trace.h"

/* The records of a Chrome trace, as text. A `context` is the struct chrome_records. */

struct chrome_records {
    struct trace *trace;
    struct writer *writer;
    struct escaped_names labels;
    struct escaped_names kinds;
    bool has_records;
    uint64_t last_id; /* ids tie the records of a span, or of a thread's samples, together */
    GString *place;   /* the members pid and tid, as they were last written */
    uint64_t place_tid;
};

/* SCOPES_TID_BASE is above any thread id of Linux. */
enum {
    SCOPES_TID_BASE = 1 << 22
};

static struct chrome_records *records_create(struct trace *trace)
{
    const struct catalog *catalog = &trace->inputs->catalog;
    struct chrome_records *records = g_new(struct chrome_records, 1);
    *records = (struct chrome_records){trace, trace->writer, .place = g_string_new(NULL)};
    escaped_names_init(&records->labels, &catalog->labels, escape_json);
    escaped_names_init(&records->kinds, &catalog->kind_names, escape_json);
    return records;
}

static void records_destroy(void *context)
{
    struct chrome_records *records = context;
    escaped_names_finish(&records->kinds);
    escaped_names_finish(&records->labels);
    g_string_free(records->place, true);
    g_free(records);
}

static void records_begin_profile(void *context)
{
    ((struct chrome_records *)context)->place_tid = UINT64_MAX;
}

/* Tracks count from 1, since the records of a whole process have the tid 0. Viewers would nest a
 * thread's samples in its scopes, and so change the self costs of both, if they had one tid. */
static uint32_t records_tid_of(const struct chrome_records *records, uint32_t thread)
{
    const struct trace *trace = records->trace;
    return (trace_is_beside_samples(trace) ? SCOPES_TID_BASE : 0) +
           (trace->tracks ? track_of(trace->tracks, thread) + 1
                          : profile_thread(trace->profile, thread)->id);
}

static void change_place(struct chrome_records *records, uint32_t tid)
{
    GString *place = g_string_assign(records->place, "\",\"pid\":");
    text_add_unsigned(place, records->trace->place.pid);
    text_add(place, ",\"tid\":");
    text_add_unsigned(place, tid);
    text_add(place, ",\"name\":");
    records->place_tid = tid;
}

/* Writes up to where the record's name goes. */
static inline GString *begin_record(struct chrome_records *records, char phase, uint32_t tid)
{
    GString *out = records->writer->text;
    if (G_LIKELY(records->has_records))
        text_add(out, ",\n{\"ph\":\"?");
    else
        text_add(out, "\n{\"ph\":\"?");
    out->str[out->len - 1] = phase;
    records->has_records = true;
    if (G_UNLIKELY(tid != records->place_tid))
        change_place(records, tid);
    text_add_bytes(out, records->place->str, records->place->len);
    return out;
}

static inline void add_time(struct chrome_records *records, uint64_t time)
{
    text_add(records->writer->text, ",\"ts\":");
    text_add_thousandths(records->writer->text, records->trace->offset + time);
}

static inline void add_duration(GString *out, uint64_t duration)
{
    text_add(out, ",\"dur\":");
    text_add_thousandths(out, duration);
}

static inline GString *begin_event(struct chrome_records *records, char phase,
                                   const struct event *event)
{
    GString *out = begin_record(records, phase, records_tid_of(records, event->thread));
    escaped_names_add_to(&records->labels, out, event->label);
    text_add(out, ",\"cat\":");
    escaped_names_add_to(&records->kinds, out, event->kind);
    add_time(records, event->start);
    return out;
}

static inline void end_record(struct chrome_records *records)
{
    text_add(records->writer->text, "}}");
    writer_advance(records->writer);
}

static void end_with_arguments(struct chrome_records *records, const struct event *event)
{
    GString *out = records->writer->text;
    struct arguments arguments = profile_arguments(records->trace->profile, event);
    text_add(out, ",\"args\":{");
    size_t count = 0;
    for (const char *argument; (argument = arguments_next(&arguments)); count++) {
        if (count)
            text_add(out, ",");
        trace_add_argument(out, catalog_kind(&records->trace->inputs->catalog, event->kind), count,
                           argument);
    }
    if (event->is_unfinished)
        text_add(out, count++ ? ",\"unfinished\":true" : "\"unfinished\":true");
    if (records->trace->tracks) {
        text_add(out, count ? ",\"thread\":" : "\"thread\":");
        text_add_unsigned(out, profile_thread(records->trace->profile, event->thread)->id);
    }
    end_record(records);
}

static void end_with_value(struct chrome_records *records, int64_t value)
{
    text_add(records->writer->text, ",\"args\":{\"value\":");
    text_add_signed(records->writer->text, value);
    end_record(records);
}

static void records_write_scope(void *context, const struct event *event)
{
    struct chrome_records *records = context;
    add_duration(begin_event(records, 'X', event), event->end - event->start);
    end_with_arguments(records, event);
}

static void add_span_id(const struct chrome_records *records, GString *out)
{
    text_add(out, ",\"id\":");
    text_add_unsigned(out, records->last_id);
}

/* Writes a span as an asynchronous pair, since viewers drop a slice that overlaps its neighbour. */
static void records_write_span(void *context, const struct event *event)
{
    struct chrome_records *records = context;
    records->last_id++;
    add_span_id(records, begin_event(records, 'b', event));
    end_with_arguments(records, event);
    struct event end = *event;
    end.start = event->end;
    add_span_id(records, begin_event(records, 'e', &end));
    text_add(records->writer->text, ",\"args\":{");
    end_record(records);
}

static void records_write_instant(void *context, const struct event *event)
{
    struct chrome_records *records = context;
    text_add(begin_event(records, 'i', event), ",\"s\":\"t\"");
    end_with_arguments(records, event);
}

static void records_write_level(void *context, const struct event *event)
{
    struct chrome_records *records = context;
    GString *out = begin_event(records, 'C', event);
    /* Viewers put a process's values on one track. Without a clock, each thread needs its own. */
    if (!unit_is_clock(&records->trace->profile->unit)) {
        text_add(out, ",\"id\":");
        text_add_unsigned(out, profile_thread(records->trace->profile, event->thread)->id);
    }
    end_with_value(records, event->value);
}

static void records_write_run(void *context, const struct folded_run *run)
{
    struct chrome_records *records = context;
    GString *out = begin_record(records, 'X', records_tid_of(records, run->thread));
    text_add(out, "\"(folded)\",\"cat\":\"Folded\"");
    add_time(records, run->start);
    add_duration(out, run->end - run->start);
    text_add(out, ",\"args\":{\"intervals\":");
    text_add_unsigned(out, run->count);
    text_add(out, ",\"cost\":");
    text_add_unsigned(out, run->cost);
    end_record(records);
}

static void records_write_sum(void *context, const char *label, int64_t sum)
{
    struct chrome_records *records = context;
    GString *out = begin_record(records, 'C', 0);
    escape_json(out, label);
    text_add(out, ",\"cat\":\"Total\"");
    add_time(records, records->trace->last_time);
    end_with_value(records, sum);
}

/* For the records that are not written for every event. */
static struct json_writer begin_named_record(struct chrome_records *records, char phase,
                                             uint32_t tid, const char *name, const char *category)
{
    struct json_writer json = {begin_record(records, phase, tid), .is_compact = true};
    json_writer_text(&json, NULL, name);
    json_writer_text(&json, "cat", category);
    return json;
}

/* `what` is process_name or thread_name. */
static void records_write_name(struct chrome_records *records, const char *what, uint32_t tid,
                               const char *name)
{
    struct json_writer json = begin_named_record(records, 'M', tid, what, "__metadata");
    json_writer_number(&json, "ts", 0);
    json_writer_begin(&json, "args", '{');
    json_writer_text(&json, "name", name);
    end_record(records);
}

/* Samples in a Chrome trace: a CPU profile for each track, in the form in which V8 writes one. */

#define CATEGORY "disabled-by-default-v8.cpu_profiler"

/* A stack's node is its number plus IDLE_NODE, so the node of NO_STACK is IDLE_NODE. */
enum {
    ROOT_NODE = 1,
    IDLE_NODE = 2,
    NS_PER_US = 1000
};

struct cpu_profile {
    struct chrome_records *records;
    const GArray *samples;
    uint32_t tid;
    uint64_t *written_in; /* by stack: the id of the latest profile that has its node */
};

/* Leaves three objects open: the record, `args` and `data`. */
static struct json_writer begin_chunk(const struct cpu_profile *cpu, const char *name,
                                      uint64_t time)
{
    g_autofree char *id = g_strdup_printf("0x%" PRIx64, cpu->records->last_id);
    struct json_writer json = begin_named_record(cpu->records, 'P', cpu->tid, name, CATEGORY);
    json_writer_text(&json, "id", id);
    text_add_thousandths(json_writer_value(&json, "ts"), time);
    json_writer_begin(&json, "args", '{');
    json_writer_begin(&json, "data", '{');
    return json;
}

static void end_chunk(struct json_writer *json)
{
    text_add(json->out, "}}}");
}

static void begin_node(GString *out, uint64_t node, uint64_t parent)
{
    text_add(out, ",\n{\"id\":");
    text_add_unsigned(out, node);
    text_add(out, ",\"parent\":");
    text_add_unsigned(out, parent);
    text_add(out, ",\"callFrame\":{\"scriptId\":0,\"functionName\":");
}

static void write_node(const struct cpu_profile *cpu, uint32_t stack)
{
    const struct stack_entry *entry = profile_stack_entry(cpu->records->trace->profile, stack);
    GString *out = cpu->records->writer->text;
    begin_node(out, (uint64_t)stack + IDLE_NODE,
               entry->caller == NO_STACK ? ROOT_NODE : (uint64_t)entry->caller + IDLE_NODE);
    escaped_names_add_to(&cpu->records->labels, out, entry->label);
    g_autofree char *module =
        g_utf8_make_valid(entry->location->module ? entry->location->module : "", -1);
    text_add(out, ",\"url\":");
    escape_json(out, module);
    text_add(out, "}}");
    writer_advance(cpu->records->writer);
}

/* Writes each node after its caller's. */
static void write_nodes(const struct cpu_profile *cpu)
{
    const struct profile *profile = cpu->records->trace->profile;
    GString *out = cpu->records->writer->text;
    text_add(out, "{\"id\":1,\"callFrame\":{\"scriptId\":0,\"functionName\":\"(root)\"}}");
    begin_node(out, IDLE_NODE, ROOT_NODE);
    text_add(out, "\"(idle)\"}}");
    g_autoptr(GArray) missing = g_array_new(false, false, sizeof(uint32_t));
    for (unsigned i = 0; i < cpu->samples->len; i++) {
        for (uint32_t stack = g_array_index(cpu->samples, struct trace_sample, i).stack;
             stack != NO_STACK && cpu->written_in[stack] != cpu->records->last_id;
             stack = profile_stack_entry(profile, stack)->caller) {
            cpu->written_in[stack] = cpu->records->last_id;
            g_array_append_val(missing, stack);
        }
        for (; missing->len; g_array_set_size(missing, missing->len - 1))
            write_node(cpu, g_array_index(missing, uint32_t, missing->len - 1));
    }
}

/* DevTools shows no samples of a process that has neither a slice nor an instant. */
static void write_start(const struct cpu_profile *cpu, uint64_t time)
{
    struct json_writer json =
        begin_named_record(cpu->records, 'I', cpu->tid, "(samples start)", CATEGORY);
    json_writer_number(&json, "ts", time / NS_PER_US);
    json_writer_text(&json, "s", "t");
    json_writer_begin(&json, "args", '{');
    end_record(cpu->records);
}

/* A CPU profile's times are whole microseconds, which some viewers insist on. */
static void write_cpu_profile(const struct cpu_profile *cpu)
{
    struct writer *writer = cpu->records->writer;
    const struct trace_sample *samples = (void *)cpu->samples->data;
    write_start(cpu, samples->time);
    cpu->records->last_id++;
    struct json_writer json = begin_chunk(cpu, "Profile", samples->time);
    json_writer_number(&json, "startTime", samples->time / NS_PER_US);
    end_chunk(&json);

    json = begin_chunk(cpu, "ProfileChunk", samples[cpu->samples->len - 1].time);
    json_writer_begin(&json, "cpuProfile", '{');
    json_writer_begin(&json, "nodes", '[');
    write_nodes(cpu);
    json_writer_end(&json, ']');
    json_writer_break(&json, 0);
    json_writer_begin(&json, "samples", '[');
    for (unsigned i = 0; i < cpu->samples->len; i++) {
        text_add(json.out, i ? "," : "");
        text_add_unsigned(json.out, (uint64_t)samples[i].stack + IDLE_NODE);
        writer_advance(writer);
    }
    json_writer_end(&json, ']');
    json_writer_end(&json, '}');
    json_writer_break(&json, 0);
    json_writer_begin(&json, "timeDeltas", '[');
    json_writer_number(&json, NULL, 0);
    for (unsigned i = 1; i < cpu->samples->len; i++) {
        text_add(json.out, ",");
        text_add_unsigned(json.out, samples[i].time / NS_PER_US - samples[i - 1].time / NS_PER_US);
        writer_advance(writer);
    }
    json_writer_end(&json, ']');
    end_chunk(&json);
}

/* `tracks` are those of trace_list_tracks(). */
static void records_write_samples(struct chrome_records *records, const GArray *tracks)
{
    struct trace *trace = records->trace;
    uint64_t *written_in = g_new0(uint64_t, trace->profile->stack_entries->len);
    for (unsigned i = 0; i < tracks->len; i++) {
        const struct trace_track *track = &g_array_index(tracks, struct trace_track, i);
        g_autoptr(GArray) samples = trace_samples_take(&trace->samples, track->threads);
        const uint32_t tid = records_tid_of(records, track_first_thread(track));
        if (samples->len)
            write_cpu_profile(&(struct cpu_profile){records, samples, tid, written_in});
    }
    g_free(written_in);
}

static void *create(struct trace *trace)
{
    text_add(trace->writer->text, "{\"traceEvents\":[");
    return records_create(trace);
}

static bool end_profile(void *context, GError **error G_GNUC_UNUSED)
{
    struct chrome_records *records = context;
    struct trace *trace = records->trace;
    const struct process *process = &trace->profile->process;
    g_autofree char *title =
        trace->place.repeat ? g_strdup_printf("%s (pid %" PRIu32 ")", process->title, process->id)
                            : g_strdup(process->title);
    if (!trace->place.is_guest)
        records_write_name(records, "process_name", 0, title);
    g_autoptr(GArray) tracks = trace_list_tracks(trace);
    for (unsigned i = 0; i < tracks->len; i++) {
        const struct trace_track *track = &g_array_index(tracks, struct trace_track, i);
        records_write_name(records, "thread_name",
                           records_tid_of(records, track_first_thread(track)), track->name);
    }
    if (trace->profile->cost_source == COSTS_OF_SAMPLES)
        records_write_samples(records, tracks);
    return true;
}

static bool end(void *context, GError **error G_GNUC_UNUSED)
{
    const struct trace *trace = ((const struct chrome_records *)context)->trace;
    const struct data_quality *data_quality = &trace->inputs->data_quality;
    const struct folding *folding = &trace->folding;
    text_add(trace->writer->text, "\n],\"displayTimeUnit\":\"ns\",\"otherData\":");
    struct json_writer json = {.out = trace->writer->text};
    json_writer_begin(&json, NULL, '{');
    data_quality_add_json(&json, data_quality);
    if (trace->plan->command_line)
        json_writer_text(&json, "command_line", trace->plan->command_line);
    if (trace->plan->options->min_duration) {
        json_writer_begin(&json, "left_out", '{');
        json_writer_number(&json, "below", trace->plan->options->min_duration);
        json_writer_number(&json, "intervals", trace->too_short);
        json_writer_end(&json, '}');
    }
    if (folding->threshold) {
        json_writer_begin(&json, "folded", '{');
        json_writer_number(&json, "below", folding->threshold);
        json_writer_number(&json, "intervals", folding->intervals);
        json_writer_number(&json, "points", folding->points);
        json_writer_end(&json, '}');
    }
    json_writer_end(&json, '}');
    text_add(json.out, "}\n");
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
