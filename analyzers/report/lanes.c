/* Reads the events of a run into lanes. */
#include "analyzers/report/lanes.h"

#include "analyzers/costs/walk.h"
#include "analyzers/text/text.h"
#include "decoder/base/pair_map.h"
#include "decoder/input/timeline.h"
#include "recorder/format/format.h"

enum {
    VALUE_LANE_LIMIT = 200,
    ARGUMENTS_WIDTH_LIMIT = 200,
};

#define NO_LANE UINT32_MAX

struct lane_reader {
    struct lanes *lanes;
    struct stack_interner interner;
    struct timeline timeline;
    struct time_range window;
    GHashTable *wholes;      /* from what several profiles are parts of to its process, plus 1 */
    struct pair_map threads; /* from a process and a thread's id to its lane, plus 1 */
    struct pair_map values;  /* from a process and a label to its lane plus 1, or to NO_LANE */
    /* Of the profile that is being read. */
    struct profile *profile;
    unsigned process;
    GArray *homes; /* by thread: the index of its lane */
    uint64_t offset;
    bool is_part; /* of a process that may have other profiles */
    bool has_estimated_waits;
    GByteArray *kind_flags; /* by kind: what its intervals get of enum mark_flag */
    GArray *slowed;         /* the labels whose slowest calls may be of this profile */
};

static struct thread_lane *lane_of(const struct lane_reader *reader, uint32_t thread)
{
    return lanes_thread(reader->lanes, g_array_index(reader->homes, unsigned, thread));
}

static unsigned find_lane(struct lane_reader *reader, uint32_t id)
{
    struct lanes *lanes = reader->lanes;
    const uint32_t known =
        reader->is_part ? pair_map_find(&reader->threads, reader->process, id) : 0;
    if (known)
        return known - 1;
    const struct thread_lane lane = {
        reader->process, .thread = lanes_process(lanes, reader->process)->thread_count++};
    g_array_append_val(lanes->threads, lane);
    if (reader->is_part)
        pair_map_add(&reader->threads, reader->process, id, lanes->threads->len);
    return lanes->threads->len - 1;
}

static bool prepare(void *context, GError **error G_GNUC_UNUSED)
{
    struct lane_reader *reader = context;
    struct lanes *lanes = reader->lanes;
    while (reader->homes->len < reader->profile->threads->len) {
        const unsigned home =
            find_lane(reader, profile_thread(reader->profile, reader->homes->len)->id);
        g_array_append_val(reader->homes, home);
    }
    const struct names *kinds = &reader->profile->catalog->kind_names;
    while (reader->kind_flags->len < names_count(kinds)) {
        const bool is_estimated =
            strcmp(names_text(kinds, reader->kind_flags->len), MM_KIND_ESTIMATED) == 0;
        g_byte_array_append(reader->kind_flags, &(uint8_t){is_estimated ? MARK_ESTIMATED : 0}, 1);
    }
    if (!time_range_is_set(lanes->options.window))
        g_ptr_array_set_size(lanes->slowest, (int)names_count(lanes->labels));
    return true;
}

static struct mark_row *create_row(struct lanes *lanes, struct thread_lane *lane, unsigned row)
{
    if (row >= lane->row_count)
        lane->rows = g_renew(struct mark_row *, lane->rows, row + 1);
    while (lane->row_count <= row)
        lane->rows[lane->row_count++] = NULL;
    return lane->rows[row] = mark_set_add_row(&lanes->marks, false);
}

/* Makes the mark of an event, unless that is outside the window. */
static inline bool make_mark(const struct lane_reader *reader, const struct event *event,
                             uint64_t length, struct mark *mark)
{
    const uint64_t start = reader->offset + event->start;
    *mark = (struct mark){
        start,          sum_or_most(start, length), .count = 1,          .cost = length,
        .lead = length, .detail = event->detail,    .name = event->label};
    return !event->is_untimed && start < reader->window.to && mark->end >= reader->window.from;
}

static inline struct thread_lane *add_mark(const struct lane_reader *reader, uint32_t thread,
                                           unsigned row, const struct mark *mark)
{
    struct lanes *lanes = reader->lanes;
    struct thread_lane *lane = lane_of(reader, thread);
    mark_set_add(&lanes->marks,
                 row < lane->row_count && lane->rows[row] ? lane->rows[row]
                                                          : create_row(lanes, lane, row),
                 mark);
    return lane;
}

static void note_slow_call(struct lane_reader *reader, struct slow_calls **place, uint32_t thread,
                           const struct mark *mark)
{
    struct slow_calls *slowest = *place = *place ? *place : g_new0(struct slow_calls, 1);
    bool is_listed = false;
    for (unsigned i = 0; i < slowest->count; i++)
        is_listed |= !(slowest->calls[i].flags & MARK_RESOLVED);
    if (!is_listed)
        g_array_append_val(reader->slowed, mark->name);
    slowest->count = MIN(slowest->count + 1, SLOWEST_COUNT);
    unsigned at = slowest->count - 1;
    for (; at > 0 && slowest->calls[at - 1].duration < mark->cost; at--)
        slowest->calls[at] = slowest->calls[at - 1];
    slowest->calls[at] = (struct slow_call){
        mark->start, mark->cost, mark->detail, reader->process, lane_of(reader, thread)->thread,
        mark->flags};
}

static void add_interval(void *context, struct frame *frame)
{
    struct lane_reader *reader = context;
    struct lanes *lanes = reader->lanes;
    const struct event *event = &frame->event;
    struct mark mark;
    if (!make_mark(reader, event, frame_duration(frame), &mark))
        return;
    mark.flags =
        reader->kind_flags->data[event->kind] | (event->is_unfinished ? MARK_UNFINISHED : 0);
    if (G_UNLIKELY(frame->depth > DEPTH_LIMIT)) {
        lane_of(reader, event->thread)->is_too_deep = true;
    } else {
        struct thread_lane *lane =
            add_mark(reader, event->thread, FIRST_ROW_OF_INTERVALS + frame->depth - 1, &mark);
        if (frame->depth == 1) {
            lanes->survey.modes |= 1U << MODE_INTERVALS;
            lane->busy += reader->profile->cost_source == COSTS_OF_SAMPLES ? 0 : mark.cost;
        }
    }
    if (!lanes->slowest->len)
        return;
    struct slow_calls **slowest = (struct slow_calls **)&lanes->slowest->pdata[event->label];
    /* The places that no call has taken yet have no duration. */
    if ((!*slowest || mark.cost > (*slowest)->calls[SLOWEST_COUNT - 1].duration) &&
        !catalog_kind(reader->profile->catalog, event->kind)->is_overhead)
        note_slow_call(reader, slowest, event->thread, &mark);
}

static void add_wait(void *context, const struct event *event)
{
    struct lane_reader *reader = context;
    struct mark mark;
    if (!make_mark(reader, event, event_stack_cost(event), &mark))
        return;
    mark.name = stack_interner_find(&reader->interner, event);
    mark.flags = reader->has_estimated_waits ? MARK_ESTIMATED : 0;
    add_mark(reader, event->thread, ROW_OF_WAITS, &mark);
}

/* A cost that no sample saw has only the time at which it was added up, so it is not drawn. */
static void add_sample(void *context, const struct event *event)
{
    struct lane_reader *reader = context;
    const struct unit *unit = &reader->profile->cost_unit;
    struct mark mark;
    if (!event->count || !make_mark(reader, event, unit_is_time(unit) ? event->weight : 0, &mark))
        return;
    mark.name = stack_interner_find(&reader->interner, event);
    mark.count = event->count;
    mark.cost = mark.lead = event->weight;
    add_mark(reader, event->thread, ROW_OF_SAMPLES, &mark)->busy += event->weight;
}

/* NULL past the limit. */
static struct mark_row *find_value_row(struct lane_reader *reader, const struct event *event)
{
    struct lanes *lanes = reader->lanes;
    uint32_t number = pair_map_find(&reader->values, reader->process, event->label);
    if (!number) {
        number = NO_LANE;
        if (lanes->values->len < VALUE_LANE_LIMIT) {
            const struct value_lane lane = {
                reader->process, event->label,
                catalog_kind(reader->profile->catalog, event->kind)->is_memory,
                mark_set_add_row(&lanes->marks, true)};
            number = g_array_append_val(lanes->values, lane)->len;
        }
        lanes->omitted_values += number == NO_LANE;
        pair_map_add(&reader->values, reader->process, event->label, number);
    }
    return number == NO_LANE ? NULL
                             : g_array_index(lanes->values, struct value_lane, number - 1).row;
}

static void add_point(void *context, const struct event *event)
{
    struct lane_reader *reader = context;
    struct mark mark;
    if (!make_mark(reader, event, 0, &mark))
        return;
    if (event->type == EVENT_INSTANT) {
        mark.lead = 1;
        add_mark(reader, event->thread, ROW_OF_INSTANTS, &mark);
        return;
    }
    struct mark_row *row = find_value_row(reader, event);
    mark.low = mark.high = event->value;
    mark.cost = (uint64_t)event->value;
    if (row)
        mark_set_add(&reader->lanes->marks, row, &mark);
}

/* Turns an event's detail into the number of its arguments in lanes.texts. */
static uint64_t keep_arguments(const struct lane_reader *reader, enum event_type type,
                               uint64_t detail)
{
    if (!reader->lanes->options.has_arguments)
        return 0;
    struct arguments arguments = profile_arguments(
        reader->profile, &(struct event){.type = (uint8_t)type, .detail = detail});
    if (!arguments.count)
        return 0;
    g_autoptr(GString) text = g_string_new(arguments_next(&arguments));
    for (const char *next; (next = arguments_next(&arguments));)
        g_string_append_printf(text, ", %s", next);
    text_shorten(text, ARGUMENTS_WIDTH_LIMIT);
    return names_intern(&reader->lanes->texts, text->str);
}

static const char *keep(struct lanes *lanes, const char *text)
{
    return text ? names_text(&lanes->texts, names_intern(&lanes->texts, text)) : NULL;
}

static void append_to(GArray **array, const void *element, unsigned size)
{
    if (!*array)
        *array = g_array_new(false, false, size);
    g_array_append_vals(*array, element, 1);
}

static void end_lane(const struct lane_reader *reader, uint32_t number)
{
    struct thread_lane *lane = lane_of(reader, number);
    const struct thread *thread = profile_thread(reader->profile, number);
    const struct thread *owner = profile_thread(reader->profile, thread->owner);
    const uint64_t detail_end = profile_detail_end(reader->profile);
    if (thread->detail_start)
        append_to(&lane->overwritten,
                  &(struct gap){reader->offset, reader->offset + thread->detail_start},
                  sizeof(struct gap));
    if (detail_end != UINT64_MAX)
        lane->detail_end = MAX(reader->offset + detail_end, 1);
    lane->id = owner->id;
    if (thread->name || owner->name)
        lane->name = keep(reader->lanes, thread->name ? thread->name : owner->name);
    for (unsigned row = ROW_OF_INSTANTS; row < lane->row_count; row++) {
        const enum event_type type = row == ROW_OF_INSTANTS ? EVENT_INSTANT : EVENT_INTERVAL;
        for (unsigned i = 0; lane->rows[row] && i < lane->rows[row]->marks->len; i++) {
            struct mark *mark = mark_at(lane->rows[row], i);
            if (!(mark->flags & MARK_RESOLVED))
                mark->detail =
                    mark->flags & MARK_FOLDED ? 0 : keep_arguments(reader, type, mark->detail);
            mark->flags |= MARK_RESOLVED;
        }
    }
}

static void end_profile(struct lane_reader *reader)
{
    struct lanes *lanes = reader->lanes;
    for (uint32_t thread = 0; thread < reader->homes->len; thread++)
        end_lane(reader, thread);
    for (unsigned i = 0; i < reader->slowed->len; i++) {
        struct slow_calls *slowest =
            lanes->slowest->pdata[g_array_index(reader->slowed, uint32_t, i)];
        for (struct slow_call *call = slowest->calls; call < slowest->calls + slowest->count;
             call++) {
            if (!(call->flags & MARK_RESOLVED))
                call->detail = keep_arguments(reader, EVENT_INTERVAL, call->detail);
            call->flags |= MARK_RESOLVED;
        }
    }
    const uint64_t detail_end = profile_detail_end(reader->profile);
    if (reader->profile->overwritten || detail_end != UINT64_MAX)
        append_to(&lanes_process(lanes, reader->process)->breaks,
                  &(uint64_t){reader->offset + (reader->profile->overwritten ? 0 : detail_end)},
                  sizeof(uint64_t));
    g_array_set_size(reader->slowed, 0);
    g_array_set_size(reader->homes, 0);
}

/* The periods of a process share its lanes, but its samples and its intervals do not. */
static unsigned find_process(struct lane_reader *reader, const struct profile *profile)
{
    struct lanes *lanes = reader->lanes;
    g_autofree char *whole = profile_identify_whole(profile);
    g_autofree char *key =
        whole ? g_strdup_printf("%d %d %s", (int)profile->offer,
                                profile_find_fact(profile, FACT_PROBES) != NULL, whole)
              : NULL;
    reader->is_part = whole != NULL;
    unsigned number = key ? GPOINTER_TO_UINT(g_hash_table_lookup(reader->wholes, key)) : 0;
    if (!number) {
        const struct lane_process process = {keep(lanes, profile->process.title),
                                             keep(lanes, profile->process.program),
                                             profile->process.id, .start = reader->offset};
        number = g_array_append_val(lanes->processes, process)->len;
        if (key)
            g_hash_table_insert(reader->wholes, g_steal_pointer(&key), GUINT_TO_POINTER(number));
    }
    struct lane_process *process = lanes_process(lanes, number - 1);
    process->start = MIN(process->start, reader->offset);
    return number - 1;
}

static bool add_profile(void *context, struct profile *profile, GError **error)
{
    static const struct visitor visitor = {.prepare = prepare,
                                           .enter = add_interval,
                                           .point = add_point,
                                           .sample = add_sample,
                                           .wait = add_wait};
    struct lane_reader *reader = context;
    struct lanes *lanes = reader->lanes;
    mode_survey_add(&lanes->survey, profile);
    if (profile->offer == OFFER_FUNCTIONS) /* whose only intervals are its threads */
        return true;
    reader->profile = profile;
    reader->offset = timeline_offset(&reader->timeline, profile);
    reader->process = find_process(reader, profile);
    reader->has_estimated_waits = data_quality_of(profile).sampler == SAMPLER_TIMERS;
    lanes->unit =
        (struct unit){keep(lanes, profile->unit.counter), keep(lanes, profile->unit.name)};
    if (profile->cost_source == COSTS_OF_SAMPLES)
        lanes->sample_unit = (struct unit){keep(lanes, profile->cost_unit.counter),
                                           keep(lanes, profile->cost_unit.name)};
    stack_interner_begin_profile(&reader->interner, profile);
    profile->skips_counts = true;
    struct walk_totals totals = {0};
    const bool is_walked = walk_profile(profile, &visitor, reader, &totals, error);
    if (is_walked)
        end_profile(reader);
    return is_walked;
}

static void finish_lane(void *element)
{
    struct thread_lane *lane = element;
    g_free(lane->rows);
    g_clear_pointer(&lane->overwritten, g_array_unref);
}

static void finish_process(void *process)
{
    g_clear_pointer(&((struct lane_process *)process)->breaks, g_array_unref);
}

bool lanes_init(struct lanes *lanes, struct inputs *inputs, struct payload *payload,
                const struct lane_options *options, GError **error)
{
    *lanes = (struct lanes){
        *options,
        &inputs->catalog.labels,
        .processes = g_array_new(false, false, sizeof(struct lane_process)),
        .threads = g_array_new(false, false, sizeof(struct thread_lane)),
        .values = g_array_new(false, false, sizeof(struct value_lane)),
        .slowest = g_ptr_array_new_with_free_func(g_free),
        .unit = {"", ""},
        .sample_unit = {"", ""},
    };
    g_array_set_clear_func(lanes->threads, finish_lane);
    g_array_set_clear_func(lanes->processes, finish_process);
    mark_set_init(&lanes->marks, options->mark_limit);
    names_init(&lanes->texts);
    names_intern(&lanes->texts, "");

    g_autoptr(GHashTable) wholes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GArray) homes = g_array_new(false, false, sizeof(unsigned));
    g_autoptr(GArray) slowed = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GByteArray) kind_flags = g_byte_array_new();
    struct lane_reader reader = {
        lanes,          .kind_flags = kind_flags, .window = options->window, .wholes = wholes,
        .homes = homes, .slowed = slowed};
    if (!time_range_is_set(reader.window))
        reader.window.to = END_OF_TIME;
    stack_interner_init(&reader.interner, payload);
    inputs->is_for_timeline = true;
    const bool is_read = timeline_init(&reader.timeline, inputs, error) &&
                         inputs_visit(inputs, add_profile, &reader, error);
    inputs->is_for_timeline = false;
    stack_interner_finish(&reader.interner);
    pair_map_clear(&reader.threads);
    pair_map_clear(&reader.values);
    mark_set_settle(&lanes->marks);
    return is_read;
}

void lanes_finish(struct lanes *lanes)
{
    mark_set_finish(&lanes->marks);
    g_array_unref(lanes->processes);
    g_array_unref(lanes->threads);
    g_array_unref(lanes->values);
    g_ptr_array_unref(lanes->slowest);
    names_finish(&lanes->texts);
}
