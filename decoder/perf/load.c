/* Loads a perf.data file in one pass over its records, and reports the facts and warnings that
 * concern the whole file. */
#include "decoder/perf/reader.h"

#include <inttypes.h>

#include "decoder/perf/call_chain.h"
#include "decoder/perf/contents.h"
#include "decoder/perf/file/record_order.h"
#include "decoder/perf/markers.h"
#include "decoder/perf/sample_events.h"

/* What the pass found, for the facts and the warnings. */
struct perf_findings {
    GArray *sample_counts; /* of uint64_t, by event */
    uint64_t taken_samples;
    const struct perf_event *first_sampled; /* by number; or NULL */
    uint64_t undecodable;
    uint64_t throttles;
    uint64_t cut_stacks;
    const struct perf_event *other_event; /* the first whose markers each stand for many */
    bool has_hardware_trace;
    bool has_counts; /* of perf stat */
    bool has_untimed_samples;
    bool has_spans, has_activities;
};

/* For every sample without a problem. */
static void perf_findings_add_sample(struct perf_findings *findings,
                                     const struct perf_record *record)
{
    GArray *counts = findings->sample_counts;
    if (record->event->number >= counts->len)
        g_array_set_size(counts, record->event->number + 1);
    g_array_index(counts, uint64_t, record->event->number)++;
    if (!findings->first_sampled || record->event->number < findings->first_sampled->number)
        findings->first_sampled = record->event;
    findings->has_untimed_samples |= !record->has_time;
}

/* `chain` has just resolved the sample. A stack walk that went astray can also reach the frame
 * limit, but does not end in code. */
static void perf_findings_add_stack(struct perf_findings *findings,
                                    const struct perf_call_chain *chain)
{
    findings->cut_stacks += chain->is_at_frame_limit;
}

/* The first few problems are reported one by one. */
static void perf_findings_add_problem(struct perf_findings *findings,
                                      struct perf_contents *contents,
                                      const struct perf_record *record, const char *cause)
{
    const char *what = record->type == RECORD_SAMPLE && record->event
                           ? record->event->name
                           : perf_record_type_name(record->type);
    if (++findings->undecodable <= PERF_REPORTED_PROBLEM_LIMIT)
        perf_contents_warn(contents, PERF_PROBLEM_FORMAT, what ? what : "unknown", record->offset,
                           cause);
}

static void add_fact(struct perf_contents *contents, const char *key, const char *text)
{
    if (!text)
        return;
    const struct fact fact = {key, perf_contents_keep(contents, text), false};
    g_array_append_val(contents->facts, fact);
}

/* Returns the number of samples of all the events. */
static uint64_t list_events(const struct perf_findings *findings, const struct perf_file *file,
                            GString *list)
{
    const GArray *counts = findings->sample_counts;
    uint64_t total = 0;
    for (unsigned i = 0; i < file->events->len; i++) {
        const struct perf_event *event = perf_file_event(file, i);
        const uint64_t count = i < counts->len ? g_array_index(counts, uint64_t, i) : 0;
        if (count || !perf_event_is_dummy(event))
            g_string_append_printf(list, "%s%s (%" PRIu64 ")", list->len ? ", " : "", event->name,
                                   count);
        total += count;
    }
    return total;
}

static const char *name_clock(int32_t clock)
{
    return clock == PERF_CLOCK_OWN         ? "perf"
           : clock == PERF_CLOCK_MONOTONIC ? "monotonic"
           : clock == PERF_CLOCK_REALTIME  ? "realtime"
                                           : "other";
}

static void warn(const struct perf_findings *findings, struct perf_contents *contents,
                 const struct perf_file *file)
{
    if (file->why_incomplete)
        perf_contents_warn(contents, "incomplete: %s; showing what it holds", file->why_incomplete);
    if (findings->undecodable > PERF_REPORTED_PROBLEM_LIMIT)
        perf_contents_warn(contents, "cannot decode %" PRIu64 " more; mmprof dump shows each",
                           findings->undecodable - PERF_REPORTED_PROBLEM_LIMIT);
    if (findings->throttles)
        perf_contents_warn(contents,
                           "the kernel paused sampling %" PRIu64 " %s, so totals are too low; "
                           "record at a lower frequency",
                           findings->throttles, findings->throttles == 1 ? "time" : "times");
    if (findings->cut_stacks)
        perf_contents_warn(
            contents,
            "%" PRIu64 " %s at the kernel's limit of %d frames, so the totals of outer functions "
            "may be too low; raise the sysctl kernel.perf_event_max_stack",
            findings->cut_stacks, findings->cut_stacks == 1 ? "stack ends" : "stacks end",
            PERF_USUAL_FRAME_LIMIT);
    if (findings->has_hardware_trace)
        perf_contents_warn(contents, "its hardware trace is left out; turn that into samples "
                                     "with perf inject --itrace");
    if (findings->has_counts)
        perf_contents_warn(contents, "its counts from perf stat are left out; see them with perf "
                                     "stat report, or take samples with perf record");
    contents->has_untimed_samples = findings->has_untimed_samples;
    if (findings->has_untimed_samples)
        perf_contents_warn(contents, "it has samples without a time, which a timeline shows at "
                                     "the start; record with perf record -T");
    if (contents->cost_source == COSTS_OF_INTERVALS && !findings->has_spans &&
        !findings->has_activities)
        perf_contents_warn(
            contents, "it has no spans or activities; leave out --intervals to see its samples");
    if (findings->has_spans && contents->clock == PERF_CLOCK_OWN)
        perf_contents_warn(contents, "its marker files are on another clock than its samples, so "
                                     "the two do not line up; record with perf record -k mono");
}

static void perf_findings_report(const struct perf_findings *findings,
                                 struct perf_contents *contents, const struct perf_file *file,
                                 const struct perf_sample_events *sampling)
{
    g_autoptr(GString) events = g_string_new(NULL);
    const uint64_t total = list_events(findings, file, events);
    add_fact(contents, "recorded_events", events->str);
    add_fact(contents, FACT_RECORDED_WITH, file->command);
    add_fact(contents, "perf_version", file->perf_version);
    add_fact(contents, "clock", name_clock(contents->clock));
    add_fact(contents, "host", file->hostname);
    add_fact(contents, "kernel", file->os_release);
    add_fact(contents, "architecture", file->architecture);
    add_fact(contents, "cpu", file->cpu_description);
    add_fact(contents, FACT_WHY_INCOMPLETE, file->why_incomplete);
    contents->is_incomplete |= file->why_incomplete != NULL;
    warn(findings, contents, file);
    if (contents->cost_source != COSTS_OF_SAMPLES)
        return;
    contents->has_every_event = sampling->chosen->period == 1;
    if (total && !findings->taken_samples)
        perf_contents_warn(contents, "it has no samples of %s; choose another event with --event",
                           sampling->chosen->name);
    else if (sampling->is_default && findings->other_event)
        perf_contents_warn(contents,
                           "the costs are those of %s, and %s has only an instant for each sample; "
                           "choose either with --event",
                           sampling->chosen->name, findings->other_event->name);
}

enum {
    /* Only compressed data can ask for this many times the file's size in memory. */
    GROWTH_LIMIT = 128,
    FIRST_ALLOWANCE = 128 * 1024 * 1024,
    BYTES_PER_STACK_ENTRY = 48, /* here and in an open profile */
};

/* What only a whole pass over the records can show. A pass that learns something of consequence is
 * repeated. */
struct hindsight {
    unsigned first_event;        /* to consider for the default; those before it have no samples */
    bool has_raised_frame_limit; /* so stacks of the usual limit's depth are whole */
    bool needs_second_pass;
};

struct loader {
    struct perf_contents *contents;
    struct perf_file *file;
    struct perf_sample_events sampling;
    struct perf_processes processes;
    struct perf_sample_stacks stacks;
    struct perf_markers markers;
    struct perf_marker_files spans;
    struct perf_findings findings;
    GHashTable *counters; /* of struct counter */
    uint64_t earliest_time;
    uint64_t latest_time;
    uint64_t payload_bytes;
    bool uses_debuginfod;
    bool has_raised_frame_limit;
};

struct counter {
    uint64_t key;
    uint64_t value;
};

static uint64_t advance_counter(struct loader *loader, uint64_t key, uint64_t value)
{
    struct counter *counter = g_hash_table_lookup(loader->counters, &key);
    if (!counter) {
        counter = g_new(struct counter, 1);
        *counter = (struct counter){key, 0};
        g_hash_table_add(loader->counters, counter);
    }
    const uint64_t before = counter->value;
    counter->value = value;
    return value >= before ? value - before : 0;
}

/* Whether the record is a sample of the chosen event. A record that reads the counters of a group
 * is a sample of each counter, and weighs what that counter has counted since the previous record.
 */
static bool weigh(struct loader *loader, const struct perf_record *record, uint64_t *weight)
{
    const struct perf_sample *sample = &record->sample;
    *weight = sample->counter_id_column ? 0 : sample->period;
    if (!sample->counter_id_column)
        return perf_sample_events_takes(&loader->sampling, record->event);
    for (size_t row = 0; row < sample->counters.count; row += sample->counter_width) {
        const uint64_t id = words_at(&sample->counters, row + sample->counter_id_column);
        const struct perf_event *event = perf_file_find_event(loader->file, id);
        if (event && perf_sample_events_takes(&loader->sampling, event))
            *weight += advance_counter(loader,
                                       id ^ (event->is_inherited ? (uint64_t)record->tid << 32 : 0),
                                       words_at(&sample->counters, row));
    }
    return *weight > 0;
}

static uint32_t add_marker(struct loader *loader, const struct perf_record *record,
                           struct perf_task task)
{
    g_autoptr(GError) problem = NULL;
    const uint32_t name = perf_markers_add(&loader->markers, record, task, &problem);
    if (problem)
        perf_findings_add_problem(&loader->findings, loader->contents, record, problem->message);
    loader->payload_bytes += record->sample.raw_size;
    return name;
}

static void take_sample(struct loader *loader, const struct perf_record *record)
{
    const struct perf_event *event = record->event;
    const struct perf_sample_events *sampling = &loader->sampling;
    uint64_t weight = 0;
    const bool is_cost =
        loader->contents->cost_source == COSTS_OF_SAMPLES && weigh(loader, record, &weight);
    const bool is_marker =
        event->class == CLASS_TRACEPOINT ||
        !(perf_sample_events_takes(sampling, event) || record->sample.counters.count);
    perf_findings_add_sample(&loader->findings, record);
    if (!is_cost && !is_marker)
        return;
    if (!is_cost && event->class != CLASS_TRACEPOINT && record->sample.period > 1 &&
        !loader->findings.other_event)
        loader->findings.other_event = event;
    const struct perf_task task = perf_processes_find(&loader->processes, record);
    const unsigned first = task.process->items->len;
    const bool is_named = is_cost && is_marker && sampling->takes_all_tracepoints;
    perf_process_reach(task.process, record->time);
    const bool needs_stack = (is_cost && !is_named) || event->sample_fields & SAMPLE_CALLCHAIN;
    perf_sample_stacks_take(&loader->stacks, needs_stack ? record : NULL);
    if (is_cost && needs_stack)
        perf_findings_add_stack(&loader->findings, &loader->stacks.chain);
    const uint32_t name = is_marker ? add_marker(loader, record, task) : 0;
    if (is_named)
        perf_sample_stacks_push_name(&loader->stacks, name);
    if (is_cost) {
        perf_task_add(task, (struct perf_item){
                                record->time, perf_sample_events_weigh(sampling, event, weight),
                                perf_sample_stacks_store(&loader->stacks, task.process),
                                .kind = KIND_SAMPLE});
        loader->findings.taken_samples++;
    }
    perf_sample_stacks_await(&loader->stacks, task, first);
}

static void take_record(struct loader *loader, const struct perf_record *record)
{
    if (record->problem) {
        loader->contents->is_incomplete = true;
        perf_findings_add_problem(&loader->findings, loader->contents, record, record->problem);
        return;
    }
    if (record->time)
        loader->earliest_time = MIN(loader->earliest_time, record->time);
    loader->latest_time = MAX(loader->latest_time, record->time);
    if (record->type == RECORD_SAMPLE) {
        take_sample(loader, record);
        return;
    }
    perf_call_chain_follow(&loader->stacks.chain, record);
    perf_processes_follow(&loader->processes, record);
    if (record->type == RECORD_MMAP || record->type == RECORD_MMAP2)
        perf_marker_files_follow(&loader->spans, record);
    else if (record->type == RECORD_CALLCHAIN_DEFERRED)
        perf_sample_stacks_complete(&loader->stacks, record);
    loader->findings.throttles += record->type == RECORD_THROTTLE;
    loader->findings.has_hardware_trace |= record->type == RECORD_AUXTRACE;
    loader->findings.has_counts |= record->type == RECORD_STAT;
}

static bool check_growth(const struct loader *loader, GError **error)
{
    const struct source *source = loader->file->source;
    const uint64_t size =
        loader->payload_bytes + loader->stacks.entry_count * BYTES_PER_STACK_ENTRY;
    return size <= FIRST_ALLOWANCE + source->size * GROWTH_LIMIT ||
           FAIL(error, ERROR_UNSUPPORTED,
                "%s unpacks to stacks and payloads of more than %d times its size; record it "
                "without -z",
                source->name, GROWTH_LIMIT);
}

static bool take_records(struct loader *loader, struct progress_share *progress, GError **error)
{
    struct perf_record_order *records =
        perf_record_order_open(loader->file, PERF_TIME_ORDER, progress);
    const struct perf_record *record;
    bool fits = true;
    while (fits && (record = perf_record_order_next(records))) {
        take_record(loader, record);
        fits = check_growth(loader, error);
    }
    loader->contents->lost = perf_record_order_lost(records);
    return perf_record_order_close(records, error) && fits;
}

/* A process that left no event is no member, unless there would be none. */
static void gather_members(struct loader *loader)
{
    struct perf_contents *contents = loader->contents;
    GPtrArray *all = loader->processes.all;
    for (unsigned i = 0; i < all->len; i++)
        if (((struct perf_process *)all->pdata[i])->items->len)
            g_ptr_array_add(contents->processes, g_steal_pointer(&all->pdata[i]));
    if (contents->processes->len == 0)
        g_ptr_array_add(contents->processes, all->len ? g_ptr_array_steal_index(all, all->len - 1)
                                                      : perf_process_create(0));
    contents->bundle.member_count = contents->processes->len;
    contents->bundle.extra_count = loader->markers.cpus != NULL;
    if (loader->markers.cpus)
        g_ptr_array_add(contents->processes, g_steal_pointer(&loader->markers.cpus));

    uint32_t next_id = PERF_FIRST_TRACK_ID;
    contents->start = UINT64_MAX;
    for (unsigned i = 0; i < contents->processes->len; i++) {
        struct perf_process *process = contents->processes->pdata[i];
        if (!process->has_ended)
            process->end = loader->latest_time;
        process->start = MIN(process->start, process->end);
        contents->start = MIN(contents->start, process->start);
        perf_arrange(contents, process, &next_id);
    }
}

static void describe(struct perf_contents *contents, const struct perf_file *file,
                     const struct perf_sample_events *sampling)
{
    contents->cost_unit = (struct unit){perf_contents_keep(contents, sampling->unit.counter),
                                        perf_contents_keep(contents, sampling->unit.name)};
    contents->clock = perf_file_event(file, 0)->clock;
    contents->has_date = file->reference_date || contents->clock == PERF_CLOCK_REALTIME;
    if (contents->clock != PERF_CLOCK_REALTIME)
        contents->date_offset = file->reference_date - file->reference_time;
    g_autoptr(GError) problem = NULL;
    size_t size = 0;
    const uint8_t *block = file->tracing_data ? g_bytes_get_data(file->tracing_data, &size) : NULL;
    if (block && !tracepoints_load(contents->tracepoints, block, size, &problem))
        perf_contents_warn(contents, "some tracepoints will lack their fields: %s",
                           problem->message);
}

static bool load(struct loader *loader, struct progress_share *progress, GError **error)
{
    struct perf_contents *contents = loader->contents;
    describe(contents, loader->file, &loader->sampling);
    perf_processes_init(&loader->processes, &contents->names);
    loader->findings.sample_counts = g_array_new(false, true, sizeof(uint64_t));
    loader->counters = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    perf_sample_stacks_init(&loader->stacks, contents, loader->file, loader->uses_debuginfod);
    loader->stacks.chain.has_raised_frame_limit = loader->has_raised_frame_limit;
    perf_markers_init(&loader->markers, &loader->processes, &loader->stacks);
    perf_marker_files_init(&loader->spans, &loader->processes, &loader->stacks);
    loader->earliest_time = UINT64_MAX;

    const bool is_loaded = take_records(loader, progress, error);
    if (is_loaded) {
        loader->findings.has_spans =
            perf_marker_files_add(&loader->spans, loader->earliest_time, loader->latest_time);
        gather_members(loader);
        loader->findings.has_activities = loader->markers.has_activities;
        perf_findings_report(&loader->findings, contents, loader->file, &loader->sampling);
        const GPtrArray *warnings = resolver_warnings(loader->stacks.chain.resolver);
        for (unsigned i = 0; i < warnings->len; i++)
            perf_contents_warn(contents, "%s", (const char *)warnings->pdata[i]);
    }
    loader->has_raised_frame_limit = loader->stacks.chain.has_raised_frame_limit;
    perf_marker_files_finish(&loader->spans);
    perf_markers_finish(&loader->markers);
    perf_sample_stacks_finish(&loader->stacks);
    g_hash_table_destroy(loader->counters);
    g_array_unref(loader->findings.sample_counts);
    perf_processes_finish(&loader->processes);
    return is_loaded;
}

/* The number of a later event that has samples, if the default one has none; otherwise 0. */
static unsigned find_substitute(const struct loader *loader)
{
    const struct perf_event *event = loader->findings.first_sampled;
    const bool is_needed = loader->contents->cost_source == COSTS_OF_SAMPLES &&
                           loader->sampling.is_default && !loader->findings.taken_samples;
    return is_needed && event && event->number > loader->sampling.chosen->number ? event->number
                                                                                 : 0;
}

static struct perf_contents *load_from(struct source *source, const struct cost_choice *choice,
                                       struct hindsight *hindsight, struct progress_share *progress,
                                       GError **error)
{
    struct loader loader = {perf_contents_create(), .file = perf_file_open(source, error),
                            .uses_debuginfod = choice->uses_debuginfod,
                            .has_raised_frame_limit = hindsight->has_raised_frame_limit};
    struct bundle *bundle = &loader.contents->bundle;
    loader.contents->cost_source = choice->uses_intervals ? COSTS_OF_INTERVALS : COSTS_OF_SAMPLES;
    const bool is_loaded = loader.file &&
                           perf_sample_events_init(&loader.sampling, loader.file, choice,
                                                   hindsight->first_event, error) &&
                           load(&loader, progress, error);
    if (is_loaded) {
        const unsigned substitute = find_substitute(&loader);
        *hindsight = (struct hindsight){
            substitute, loader.has_raised_frame_limit,
            substitute || (loader.has_raised_frame_limit && loader.findings.cut_stacks)};
    }
    perf_file_close(loader.file);
    if (is_loaded)
        return loader.contents;
    bundle->destroy(bundle);
    return NULL;
}

struct bundle *perf_load(struct source *source, const struct cost_choice *choice,
                         struct progress_share *progress, GError **error)
{
    struct hindsight hindsight = {0};
    struct perf_contents *contents = load_from(source, choice, &hindsight, progress, error);
    if (hindsight.needs_second_pass) {
        g_autofree char *empty = g_strdup(contents->cost_unit.counter);
        contents->bundle.destroy(&contents->bundle);
        contents = load_from(source, choice, &hindsight, progress, error);
        if (contents && strcmp(empty, contents->cost_unit.counter) != 0)
            perf_contents_warn(contents, "it has no samples of %s, so the costs are those of %s",
                               empty, contents->cost_unit.counter);
    }
    return contents ? &contents->bundle : NULL;
}
