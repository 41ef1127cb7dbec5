/* Hands the events that the options leave to a format with a timeline. */
#include "analyzers/timeline/trace.h"

#include <inttypes.h>

#include "analyzers/text/text.h"

static inline void reach(struct trace *trace, uint64_t start, uint64_t end)
{
    trace->first_time = MIN(trace->first_time, start);
    trace->last_time = MAX(trace->last_time, end);
}

static inline bool is_kept(const struct trace *trace, uint64_t duration)
{
    return duration >= MAX(trace->plan->options->min_duration, trace->folding.threshold);
}

static void enter_scope(void *context, struct frame *frame)
{
    struct trace *trace = context;
    const struct trace_format *format = trace->plan->format;
    const uint64_t duration = frame_duration(frame);
    reach(trace, frame->event.start, frame->event.end);
    if (format->stack_of_scope) {
        const uint32_t caller = frame_parent(frame)->note;
        frame->note = format->stack_of_scope(trace->context, caller, &frame->event);
        samples_rewind(&trace->samples, frame->event.thread, frame->event.end, caller,
                       is_kept(trace, duration));
    }
    if (duration < trace->plan->options->min_duration) {
        trace->too_short++;
    } else if (!trace->folding.threshold || folding_keeps_interval(&trace->folding, frame)) {
        trace->held_events++;
        format->scope(trace->context, &frame->event);
    }
}

static void leave_scope(void *context, const struct frame *frame)
{
    struct trace *trace = context;
    const uint64_t duration = frame_duration(frame);
    if (trace->plan->format->stack_of_scope)
        samples_rewind(&trace->samples, frame->event.thread, frame->event.start, frame->note,
                       is_kept(trace, duration));
    if (trace->folding.threshold && duration >= trace->plan->options->min_duration)
        folding_leave(&trace->folding, frame);
}

static void take_span(struct trace *trace, struct event *event)
{
    event->start = MIN(event->start, event->end);
    reach(trace, event->start, event->end);
    if (event->end - event->start < trace->plan->options->min_duration) {
        trace->too_short++;
    } else if (event->end - event->start < trace->folding.threshold) {
        trace->folding.intervals++;
    } else {
        trace->held_events++;
        trace->plan->format->span(trace->context, event);
    }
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
    reach(trace, event->start, event->start);
    if (trace->folding.threshold &&
        !folding_keeps_point(&trace->folding, event, unit_is_clock(&trace->profile->unit)))
        return;
    if (event->type == EVENT_INSTANT) {
        trace->held_events++;
        trace->plan->format->instant(trace->context, event);
    } else {
        trace->plan->format->level(trace->context, event);
    }
}

/* What a format holds counts against the size limit, so that a try that cannot fit ends before it
 * has taken much memory. Gzip hardly brings an event below one byte. */
static bool check_output(void *context, GError **error)
{
    const struct trace *trace = context;
    struct writer *writer = trace->writer;
    const unsigned each = trace->plan->format->least_held_size;
    writer_expect(writer, trace->held_events * (writer->gzip ? MIN(each, 1) : each));
    return writer_check(writer, error);
}

static bool read_scopes(struct trace *trace, GError **error)
{
    const bool needs_leave = trace->folding.threshold || trace->plan->format->stack_of_scope;
    const struct visitor visitor = {.prepare = check_output,
                                    .enter = enter_scope,
                                    .leave = needs_leave ? leave_scope : NULL,
                                    .point = take_point};
    return walk_profile(trace->profile, &visitor, trace, &(struct walk_totals){0}, error);
}

/* Spans need not nest here, so they go back to their thread from the further tracks that they were
 * given. And viewers take two threads with one id for one, so they get one's events. */
static void find_homes(struct trace *trace)
{
    const struct profile *profile = trace->profile;
    g_autoptr(GHashTable) by_id = g_hash_table_new(NULL, NULL);
    for (uint32_t number = 0; number < profile->threads->len; number++) {
        uint32_t home = profile_thread(profile, number)->owner;
        if (profile_thread(profile, home)->is_excluded)
            home = number;
        const struct thread *thread = profile_thread(profile, home);
        void *first;
        if (g_hash_table_lookup_extended(by_id, GUINT_TO_POINTER(thread->id), NULL, &first))
            home = GPOINTER_TO_UINT(first);
        else if (!thread->is_excluded)
            g_hash_table_insert(by_id, GUINT_TO_POINTER(thread->id), GUINT_TO_POINTER(home));
        g_array_append_val(trace->homes, home);
    }
}

/* A viewer that weighs a sample by the time until the next cannot show a cost without a time. */
static void take_sample(struct trace *trace, const struct event *event)
{
    trace->sampled_cost += event->weight;
    if (event->is_untimed && !trace->plan->format->stack_of_scope) {
        trace->untimed_cost += event->weight;
        return;
    }
    if (!event->is_untimed)
        reach(trace, event->start, event->start);
    samples_add(&trace->samples, event, profile_stack(trace->profile, event));
}

static bool read_samples(struct trace *trace, GError **error)
{
    struct profile *profile = trace->profile;
    struct batch batch;
    profile_meet_threads(profile);
    find_homes(trace);
    profile_rewind(profile, FORWARD);
    while (check_output(trace, error) && profile_read(profile, &batch)) {
        for (struct event *event = batch.events; event < batch.events + batch.count; event++) {
            event->thread = trace_home_of(trace, event->thread);
            if (event->type == EVENT_SAMPLE)
                take_sample(trace, event);
            else if (event->type == EVENT_INTERVAL)
                take_span(trace, event);
            else
                take_point(trace, event);
        }
    }
    return !profile->error && check_output(trace, error);
}

/* Only the totals of amounts are known, so they go at the end of their process. */
static void write_sums(struct trace *trace)
{
    series_set_close(&trace->sums);
    for (int type = 0; type < SERIES_TYPE_COUNT; type++) {
        for (unsigned i = 0; i < trace->sums.rows[type]->len; i++) {
            const struct series *row = &g_array_index(trace->sums.rows[type], struct series, i);
            trace->plan->format->sum(trace->context, row->figures.label, row->figures.sum);
        }
    }
}

static void begin_profile(struct trace *trace, struct profile *profile)
{
    const struct trace_plan *plan = trace->plan;
    const bool collapses = plan->options->collapse_threads && unit_is_clock(&profile->unit);
    const uint64_t dropped_below =
        profile->cost_source == COSTS_OF_INTERVALS ? plan->options->min_duration : 0;
    trace->profile = profile;
    trace->place = trace->profiles < plan->places->len
                       ? g_array_index(plan->places, struct place, trace->profiles)
                       : (struct place){.pid = profile->process.id};
    trace->profiles++;
    g_array_set_size(trace->homes, 0);
    trace->offset = timeline_offset(&plan->timeline, profile);
    trace->tracks = collapses ? tracks_assign(profile) : NULL;
    trace->first_time = UINT64_MAX;
    trace->last_time = trace->held_events = trace->untimed_levels = 0;
    series_set_init(&trace->sums);
    samples_init(&trace->samples, profile,
                 plan->format->stack_of_scope ? MAX(dropped_below, plan->fold_below) : 0);
    plan->format->begin_profile(trace->context);
}

static bool write_profile(void *context, struct profile *profile, GError **error)
{
    struct trace *trace = context;
    begin_profile(trace, profile);
    bool is_written = profile->cost_source == COSTS_OF_SAMPLES ? read_samples(trace, error)
                                                               : read_scopes(trace, error);
    if (is_written) {
        folding_end_profile(&trace->folding);
        write_sums(trace);
        const struct sample_placing placing = {
            trace->offset, MIN(trace->first_time, trace->last_time), trace->plan->places->len,
            trace->plan->format->stack_of_scope != NULL};
        samples_close(&trace->samples, &placing);
        is_written = trace->plan->format->end_profile(trace->context, error);
    }
    if (trace->untimed_levels)
        profile_warn(profile,
                     "the trace leaves out values that have no time (%" PRIu64
                     "); mmprof summarize shows them",
                     trace->untimed_levels);
    samples_finish(&trace->samples);
    series_set_finish(&trace->sums);
    g_clear_pointer(&trace->tracks, g_array_unref);
    return is_written;
}

void trace_describe_folding(const struct trace *trace, GString *text)
{
    const struct folding *folding = &trace->folding;
    text_add(text, "folded ");
    text_add_count_of(text, folding->intervals, "interval");
    text_add(text, " shorter than ");
    text_add_cost_and_unit(text, folding->threshold, &trace->inputs->data_quality.unit);
    if (folding->points) {
        text_add(text, ", and left out ");
        text_add_grouped(text, folding->points);
        text_add(text, " of the instants and values that are closer together than that");
    }
}

static void warn(const struct trace *trace)
{
    const struct unit *unit = &trace->inputs->data_quality.unit;
    if (trace->folding.threshold) {
        g_autoptr(GString) text = g_string_new(NULL);
        trace_describe_folding(trace, text);
        inputs_warn(trace->inputs, "to fit the size limit, %s", text->str);
    }
    if (trace->untimed_cost)
        inputs_warn(trace->inputs,
                    "the trace leaves out costs that have no time "
                    "(%.1f%% of the total); --format firefox keeps them",
                    percent_of(trace->untimed_cost, trace->sampled_cost));
    if (!unit_is_clock(unit))
        inputs_warn(
            trace->inputs, "%s counts on each thread by itself, so threads do not line up%s",
            unit->counter, trace->plan->options->collapse_threads ? ", and are not collapsed" : "");
}

bool trace_write(struct inputs *inputs, const struct trace_plan *plan, struct writer *writer,
                 GError **error)
{
    g_autoptr(GArray) homes = g_array_new(false, false, sizeof(uint32_t));
    struct trace trace = {.plan = plan, .inputs = inputs, .writer = writer, .homes = homes};
    trace.context = plan->format->create(&trace);
    folding_init(&trace.folding, plan->fold_below, plan->format->run, trace.context);
    bool is_written = inputs_visit(inputs, write_profile, &trace, error);
    if (is_written) {
        if (writer->file) /* Otherwise it is only a try for size. */
            warn(&trace);
        is_written = plan->format->end(trace.context, error);
    }
    folding_finish(&trace.folding);
    plan->format->destroy(trace.context);
    return is_written;
}
