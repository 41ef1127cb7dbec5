/* Chrome's Trace Event JSON, for Perfetto, DevTools and speedscope. Events are written as the walk
 * meets them, last first. Viewers sort by time, and among equal times need the parent first. */
#include "analyzers/export/chrome.h"

#include <inttypes.h>

#include "analyzers/coverage.h"
#include "analyzers/export/chrome_records.h"
#include "analyzers/series.h"
#include "analyzers/text.h"
#include "analyzers/tracks.h"

/* Above any pid of Linux. */
enum {
    FIRST_SPARE_PID = 1 << 22
};

struct trace {
    const struct chrome_plan *plan;
    struct records records;
    struct folding folding;
    uint64_t too_short; /* intervals below the minimum duration */
    GHashTable *used_pids;
    uint32_t next_spare_pid;

    /* Of the profile that is being written. */
    struct profile *profile;
    uint64_t last_time;
    uint64_t untimed_levels;
    struct series_set sums;
};

static void enter_interval(void *context, struct frame *frame)
{
    struct trace *trace = context;
    trace->last_time = MAX(trace->last_time, frame->event.end);
    if (frame_duration(frame) < trace->plan->options->min_duration)
        trace->too_short++;
    else if (!trace->folding.threshold || folding_keeps_interval(&trace->folding, frame))
        records_write_interval(&trace->records, &frame->event);
}

static void leave_interval(void *context, const struct frame *frame)
{
    struct trace *trace = context;
    if (frame_duration(frame) >= trace->plan->options->min_duration)
        folding_leave(&trace->folding, frame);
}

static void write_run(void *context, const struct run *run)
{
    records_write_run(context, run);
}

static void take_point(void *context, const struct event *event)
{
    struct trace *trace = context;
    enum value_meaning meaning = catalog_kind(trace->profile->catalog, event->kind)->value_meaning;
    if (event->type == EVENT_VALUE && meaning != VALUE_LEVEL) {
        if (meaning != VALUE_TALLY)
            series_set_add(&trace->sums, trace->profile, 0, event);
        return;
    }
    if (event->is_untimed) {
        trace->untimed_levels++;
        return;
    }
    trace->last_time = MAX(trace->last_time, event->start);
    if (trace->folding.threshold && !folding_keeps_point(&trace->folding, event))
        return;
    if (event->type == EVENT_INSTANT)
        records_write_instant(&trace->records, event);
    else
        records_write_level(&trace->records, event);
}

/* Only the totals of amounts are known, so they go at the end of their process. */
static void write_sums(struct trace *trace)
{
    series_set_close(&trace->sums);
    for (int type = 0; type < SERIES_TYPE_COUNT; type++) {
        for (unsigned i = 0; i < trace->sums.rows[type]->len; i++) {
            const struct series *row = &g_array_index(trace->sums.rows[type], struct series, i);
            records_write_sum(&trace->records, row->figures.label, trace->last_time,
                              row->figures.sum);
        }
    }
}

/* A track is named after its thread with the lowest id. */
static void write_thread_names(struct records *records)
{
    g_autoptr(GArray) threads = profile_list_threads(records->profile);
    uint32_t *sharers = g_new0(uint32_t, (size_t)records->profile->threads->len + 1);
    for (unsigned i = 0; records->tracks && i < threads->len; i++)
        sharers[track_of(records->tracks, g_array_index(threads, uint32_t, i))]++;
    g_autoptr(GString) name = g_string_new(NULL);
    for (unsigned i = 0; i < threads->len; i++) {
        const uint32_t number = g_array_index(threads, uint32_t, i);
        const struct thread *thread = profile_thread(records->profile, number);
        uint32_t count = 1;
        if (records->tracks) {
            count = sharers[track_of(records->tracks, number)];
            sharers[track_of(records->tracks, number)] = 0;
        }
        if (thread->name)
            g_string_assign(name, thread->name);
        else
            g_string_printf(name, "thread %" PRIu32, thread->id);
        if (count > 1)
            g_string_append_printf(name, " and %" PRIu32 " more", count - 1);
        if (count)
            records_write_name(records, "thread_name", records_tid_of(records, number), name->str);
    }
    g_free(sharers);
}

static void write_names(struct records *records)
{
    const struct process *process = &records->profile->process;
    g_autofree char *title = records->pid == process->id
                                 ? g_strdup(process->title)
                                 : g_strdup_printf("%s (pid %u)", process->title, process->id);
    records_write_name(records, "process_name", 0, title);
    write_thread_names(records);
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
    return writer_check(((const struct trace *)context)->records.writer, error);
}

static bool write_profile(void *context, struct profile *profile, GError **error)
{
    struct trace *trace = context;
    const struct visitor visitor = {.prepare = check_output,
                                    .enter = enter_interval,
                                    .leave = trace->folding.threshold ? leave_interval : NULL,
                                    .point = take_point};
    const bool collapses = trace->plan->options->collapse_threads && unit_is_clock(&profile->unit);
    g_autoptr(GArray) tracks = collapses ? tracks_assign(profile) : NULL;
    records_begin_profile(&trace->records, profile, claim_pid(trace, profile->process.id),
                          timeline_offset(&trace->plan->timeline, profile), tracks);
    trace->profile = profile;
    trace->last_time = 0;
    trace->untimed_levels = 0;
    series_set_init(&trace->sums);

    bool is_walked = walk_profile(profile, &visitor, trace, &(struct walk_totals){0}, error);
    if (is_walked) {
        folding_end_profile(&trace->folding);
        write_sums(trace);
        write_names(&trace->records);
    }
    if (trace->untimed_levels)
        profile_warn(profile,
                     "the trace leaves out values that have no time (%" PRIu64
                     "); mmprof summarize shows them",
                     trace->untimed_levels);
    series_set_finish(&trace->sums);
    return is_walked;
}

static void write_end(GString *out, const struct trace *trace, const struct coverage *coverage)
{
    const struct folding *folding = &trace->folding;
    text_add(out, "\n],\"displayTimeUnit\":\"ns\",\"otherData\":{");
    coverage_add_json(out, coverage);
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
}

static void warn_of_folding(struct inputs *inputs, const struct folding *folding)
{
    g_autoptr(GString) text = g_string_new("to fit the size limit, folded ");
    text_add_count_of(text, folding->intervals, "interval");
    text_add(text, " shorter than ");
    text_add_cost_and_unit(text, folding->threshold, &inputs->coverage.unit);
    if (folding->points) {
        text_add(text, ", and left out ");
        text_add_grouped(text, folding->points);
        text_add(text, " of the instants and values that are closer together than that");
    }
    inputs_warn(inputs, "%s", text->str);
}

static void warn(struct inputs *inputs, const struct trace *trace)
{
    const struct unit *unit = &inputs->coverage.unit;
    if (trace->folding.threshold)
        warn_of_folding(inputs, &trace->folding);
    if (!unit_is_clock(unit))
        inputs_warn(inputs, "%s counts on each thread by itself, so threads do not line up%s",
                    unit->counter,
                    trace->plan->options->collapse_threads ? ", and are not collapsed" : "");
    if (!unit_is_time(unit))
        inputs_warn(inputs, "trace viewers know only time, so they will show %s as ns", unit->name);
}

bool chrome_write(struct inputs *inputs, const struct chrome_plan *plan, struct writer *writer,
                  GError **error)
{
    g_autoptr(GHashTable) used_pids = g_hash_table_new(NULL, NULL);
    struct trace trace = {.plan = plan, .used_pids = used_pids, .next_spare_pid = FIRST_SPARE_PID};
    records_init(&trace.records, writer, &inputs->catalog);
    folding_init(&trace.folding, plan->fold_below, write_run, &trace.records);

    text_add(writer->text, "{\"traceEvents\":[");
    bool is_written = inputs_visit(inputs, write_profile, &trace, error);
    if (is_written) {
        write_end(writer->text, &trace, &inputs->coverage);
        warn(inputs, &trace);
    }
    folding_finish(&trace.folding);
    records_finish(&trace.records);
    return is_written;
}
