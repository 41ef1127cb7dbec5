#include "analyzers/timeline/trace.h"

#include <inttypes.h>

#include "analyzers/text/escape.h"
#include "analyzers/text/text.h"
#include "recorder/format/format.h"

/* What a trace calls its tracks and the arguments of events. */

static void finish_track(void *element)
{
    struct trace_track *track = element;
    g_array_unref(track->threads);
    g_free(track->name);
}

/* Names a track after its thread with the lowest id. */
static char *name_track(const struct trace *trace, const struct trace_track *track)
{
    const struct thread *thread = profile_thread(trace->profile, track_first_thread(track));
    GString *name = g_string_new(thread->name);
    if (!thread->name)
        g_string_printf(name, "thread %" PRIu32, thread->id);
    if (track->threads->len > 1)
        g_string_append_printf(name, " and %u more", track->threads->len - 1);
    if (trace_is_beside_samples(trace))
        g_string_append(name, " (scopes)");
    return g_string_free(name, false);
}

GArray *trace_list_tracks(const struct trace *trace)
{
    GArray *tracks = g_array_new(false, false, sizeof(struct trace_track));
    g_array_set_clear_func(tracks, finish_track);
    g_autoptr(GArray) threads = profile_list_threads(trace->profile);
    unsigned *places = g_new0(unsigned, (size_t)trace->profile->threads->len + 1); /* from 1 */
    for (unsigned i = 0; i < threads->len; i++) {
        const uint32_t thread = g_array_index(threads, uint32_t, i);
        const uint32_t number = trace_track_of(trace, thread);
        if (trace_home_of(trace, thread) != thread)
            continue;
        if (!places[number]) {
            const struct trace_track track = {number, g_array_new(false, false, sizeof thread),
                                              NULL};
            places[number] = g_array_append_val(tracks, track)->len;
        }
        g_array_append_val(g_array_index(tracks, struct trace_track, places[number] - 1).threads,
                           thread);
    }
    g_free(places);
    for (unsigned i = 0; i < tracks->len; i++) {
        struct trace_track *track = &g_array_index(tracks, struct trace_track, i);
        track->name = name_track(trace, track);
    }
    return tracks;
}

const struct argument_field *trace_find_field(const struct kind *kind, size_t index)
{
    for (const struct argument_field *field = kind->fields; field && field->key; field++)
        if (index-- == 0)
            return field;
    return NULL;
}

void trace_add_argument(GString *out, const struct kind *kind, size_t index, const char *argument)
{
    const struct argument_field *field = trace_find_field(kind, index);
    if (field) {
        escape_json(out, field->key);
        text_add(out, ":");
    } else {
        text_add(out, "\"arg");
        text_add_unsigned(out, index);
        text_add(out, "\":");
    }
    gint64 number;
    if (field && field->format != FIELD_TEXT &&
        g_ascii_string_to_signed(argument, 10, INT64_MIN, INT64_MAX, &number, NULL))
        text_add_signed(out, number);
    else
        escape_json(out, argument);
}

/* Hands the events that the options leave to the format. */

static inline bool is_kept(const struct trace *trace, uint64_t duration)
{
    return duration >= MAX(trace->plan->options->min_duration, trace->folding.threshold);
}

static void enter_scope(void *context, struct frame *frame)
{
    struct trace *trace = context;
    const struct trace_format *format = trace->plan->format;
    const uint64_t duration = frame_duration(frame);
    trace_reach(trace, frame->event.start, frame->event.end);
    if (format->stack_of_scope) {
        const uint32_t caller = frame_parent(frame)->note;
        frame->note = format->stack_of_scope(trace->context, caller, &frame->event);
        trace_samples_rewind(&trace->samples, frame->event.thread, frame->event.end, caller,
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
        trace_samples_rewind(&trace->samples, frame->event.thread, frame->event.start, frame->note,
                             is_kept(trace, duration));
    if (trace->folding.threshold && duration >= trace->plan->options->min_duration)
        folding_leave(&trace->folding, frame);
}

static void take_span(struct trace *trace, struct event *event)
{
    event->start = MIN(event->start, event->end);
    trace_reach(trace, event->start, event->end);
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
    trace_reach(trace, event->start, event->start);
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

static void add_mark(struct trace *trace, uint32_t thread, uint64_t time, const char *label)
{
    struct catalog *catalog = trace->profile->catalog;
    const struct range_filter *range = range_filter_of(trace->profile);
    if (profile_thread(trace->profile, thread)->is_excluded || time > MM_LAST_TIME ||
        (range && !time_range_contains(range->own, time)))
        return;
    take_point(trace, &(struct event){.start = time,
                                      .end = time,
                                      .detail = NO_DETAIL,
                                      .label = names_intern(&catalog->labels, label),
                                      .kind = catalog_intern_kind(
                                          catalog, &(struct kind){.name = MM_KIND_INSTANT}),
                                      .thread = thread,
                                      .type = EVENT_INSTANT});
}

/* Shows where each thread's events start or end, if it had more. Totals of counts may be sums. */
static void mark_detail(struct trace *trace)
{
    struct profile *profile = trace->profile;
    for (uint32_t thread = 0; thread < profile->threads->len; thread++)
        if (profile_thread(profile, thread)->detail_start)
            add_mark(trace, thread, profile_thread(profile, thread)->detail_start,
                     "[detail starts]");
    for (unsigned i = 0; profile->sums && i < profile->sums->threads->len; i++) {
        const struct thread_sums *sums = profile_sums_thread(profile->sums, i);
        if (profile_detail_end(profile) != UINT64_MAX)
            add_mark(trace, sums->thread, sums->begin, "[detail ends]");
        for (unsigned j = 0; !profile->filter && j < sums->points->len; j++)
            if (g_array_index(sums->points, struct point_sum, j).type == MM_SUM_COUNTS)
                series_set_add_sum(&trace->sums, profile,
                                   &g_array_index(sums->points, struct point_sum, j));
    }
}

static bool read_scopes(struct trace *trace, GError **error)
{
    const bool needs_leave = trace->folding.threshold || trace->plan->format->stack_of_scope;
    const struct visitor visitor = {.prepare = check_output,
                                    .enter = enter_scope,
                                    .leave = needs_leave ? leave_scope : NULL,
                                    .point = take_point};
    if (!walk_profile(trace->profile, &visitor, trace, &(struct walk_totals){0}, error))
        return false;
    mark_detail(trace);
    return true;
}

/* Chooses each thread's home: the thread that gets its events. Spans need not nest in a trace, so
 * spans that the reader put on extra threads go back to their owner. And viewers merge two threads
 * with one id, so the first such thread is the home of both. */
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
        trace_reach(trace, event->start, event->start);
    trace_samples_add(&trace->samples, event, profile_stack(trace->profile, event));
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
            else if (event->type != EVENT_FIGURE)
                take_point(trace, event);
        }
    }
    return !profile->error && check_output(trace, error);
}

static bool read_events(struct trace *trace, GError **error)
{
    struct profile *profile = trace->profile;
    if (profile->cost_source != COSTS_OF_FUNCTIONS || trace->plan->format->stack_of_scope)
        return costs_have_stacks(profile->cost_source) ? read_samples(trace, error)
                                                       : read_scopes(trace, error);
    /* Only the intervals of whole threads can enclose the flames. */
    return (profile->offer != OFFER_FUNCTIONS || read_scopes(trace, error)) &&
           trace_add_flames(trace, error) && check_output(trace, error);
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
                       ? g_array_index(plan->places, struct trace_place, trace->profiles)
                       : (struct trace_place){.pid = profile->process.id};
    trace->profiles++;
    g_array_set_size(trace->homes, 0);
    trace->offset = timeline_offset(&plan->timeline, profile);
    trace->tracks = collapses ? tracks_assign(profile) : NULL;
    trace->first_time = UINT64_MAX;
    trace->last_time = trace->held_events = trace->untimed_levels = 0;
    series_set_init(&trace->sums);
    trace_samples_init(&trace->samples, profile,
                       plan->format->stack_of_scope ? MAX(dropped_below, plan->fold_below) : 0);
    plan->format->begin_profile(trace->context);
}

static bool write_profile(void *context, struct profile *profile, GError **error)
{
    struct trace *trace = context;
    begin_profile(trace, profile);
    bool is_written = read_events(trace, error);
    if (is_written) {
        folding_end_profile(&trace->folding);
        write_sums(trace);
        const struct sample_placing placing = {
            trace->offset, MIN(trace->first_time, trace->last_time), trace->plan->places->len,
            trace->plan->format->stack_of_scope != NULL};
        trace_samples_close(&trace->samples, &placing);
        is_written = trace->plan->format->end_profile(trace->context, error);
    }
    if (trace->untimed_levels)
        profile_warn(profile,
                     "the trace leaves out values that have no time (%" PRIu64
                     "); mmprof summarize shows them",
                     trace->untimed_levels);
    trace_samples_finish(&trace->samples);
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
    if (trace->has_flames)
        inputs_warn(trace->inputs,
                    "exact counts have no order in time, so the trace has each stack "
                    "once, the heaviest first; --intervals gives the timeline");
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
        if (writer->file) /* Without a file, this pass only measures the size. */
            warn(&trace);
        is_written = plan->format->end(trace.context, error);
    }
    folding_finish(&trace.folding);
    plan->format->destroy(trace.context);
    return is_written;
}
