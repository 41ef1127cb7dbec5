/* One pass finds the threads and the run's span, and a second shares the threads' self costs out
 * among the slices. */
#include "analyzers/report/activity.h"

#include "analyzers/costs/walk.h"
#include "decoder/input/timeline.h"
#include "recorder/format/format.h"

/* Fewer samples in a slice would make steady work look uneven. */
enum {
    SAMPLES_PER_SLICE = 8
};

/* The walk goes back in time on each thread, so only one of its slices is open at once. */
struct slice_cursor {
    struct activity_lane *lane; /* NULL for a thread that is left out */
    uint64_t time;              /* from the origin; everything later is shared out */
    size_t slice;
    GHashTable *costs; /* from a label to its self cost in that slice */
};

struct activity_pass {
    struct activity *activity;
    struct timeline timeline;
    struct profile *profile;
    unsigned profile_number;
    uint64_t offset;
    GArray *threads; /* of struct activity_lane in the first pass, and of struct slice_cursor in the
                        second */
};

static struct activity_lane *lane_at(const GArray *lanes, unsigned index)
{
    return &g_array_index(lanes, struct activity_lane, index);
}

static bool add_lanes(void *context, GError **error G_GNUC_UNUSED)
{
    struct activity_pass *pass = context;
    const struct activity_lane unused = {.start = UINT64_MAX};
    while (pass->threads->len < pass->profile->threads->len)
        g_array_append_val(pass->threads, unused);
    return true;
}

static void stretch_lane(void *context, struct frame *frame)
{
    if (frame->depth > 1)
        return;
    const struct activity_pass *pass = context;
    struct activity_lane *lane = lane_at(pass->threads, frame->event.thread);
    lane->start = MIN(lane->start, pass->offset + frame->event.start);
    lane->end = MAX(lane->end, pass->offset + frame->event.end);
    lane->busy += frame_duration(frame);
}

/* A wait takes its length and a sample one moment. A cost that no sample saw takes none, since its
 * time is only that at which it was added up. */
static uint64_t length_of(const struct event *event)
{
    return event->is_untimed ? 0
           : event->is_wait  ? MIN(event_stack_cost(event), MM_LAST_TIME)
                             : event->count > 0;
}

static void stretch_lane_over(void *context, const struct event *event)
{
    const struct activity_pass *pass = context;
    struct activity_lane *lane = lane_at(pass->threads, event->thread);
    lane->start = MIN(lane->start, pass->offset + event->start);
    lane->end = MAX(lane->end, pass->offset + event->start + length_of(event));
}

static void stretch_lane_to_sample(void *context, const struct event *event)
{
    const struct activity_pass *pass = context;
    struct activity_lane *lane = lane_at(pass->threads, event->thread);
    stretch_lane_over(context, event);
    lane->busy += event->weight;
    lane->samples += event->count;
    if (event->count && unit_is_time(&pass->profile->cost_unit))
        lane->sampled_time += event->weight;
}

/* `visitors` are one for intervals and one for samples. */
static bool walk(struct activity_pass *pass, struct profile *profile,
                 const struct visitor *visitors, GArray *threads, GError **error)
{
    struct walk_totals totals = {0};
    pass->profile = profile;
    pass->profile_number++;
    pass->offset = timeline_offset(&pass->timeline, profile);
    pass->threads = threads;
    pass->activity->is_on_clock = unit_is_clock(&profile->unit);
    profile->skips_counts = true;
    return walk_profile(profile, &visitors[profile->cost_source == COSTS_OF_SAMPLES], pass, &totals,
                        error);
}

static bool find_lanes(void *context, struct profile *profile, GError **error)
{
    static const struct visitor visitors[] = {
        {.prepare = add_lanes, .enter = stretch_lane},
        {.prepare = add_lanes, .sample = stretch_lane_to_sample, .wait = stretch_lane_over}};
    struct activity_pass *pass = context;
    GStringChunk *texts = pass->activity->texts;
    g_autoptr(GArray) lanes = g_array_new(false, false, sizeof(struct activity_lane));
    if (!walk(pass, profile, visitors, lanes, error))
        return false;
    for (uint32_t number = 0; number < lanes->len; number++) {
        const struct thread *thread = profile_thread(profile, number);
        struct activity_lane *lane = lane_at(lanes, number);
        if (lane->start == UINT64_MAX)
            continue;
        lane->title = g_string_chunk_insert_const(texts, profile->process.title);
        lane->name = thread->name ? g_string_chunk_insert_const(texts, thread->name) : NULL;
        lane->process_id = profile->process.id;
        lane->thread_id = thread->id;
        lane->thread = number;
        lane->profile = pass->profile_number;
        g_array_append_vals(pass->activity->lanes, lane, 1);
    }
    return true;
}

static int compare_places(const void *left_lane, const void *right_lane)
{
    const struct activity_lane *left = left_lane;
    const struct activity_lane *right = right_lane;
    if (left->profile != right->profile)
        return left->profile < right->profile ? -1 : 1;
    if (left->thread_id != right->thread_id)
        return left->thread_id < right->thread_id ? -1 : 1;
    return (left->thread > right->thread) - (left->thread < right->thread);
}

static int compare_work(const void *left_lane, const void *right_lane)
{
    const struct activity_lane *left = left_lane;
    const struct activity_lane *right = right_lane;
    return (left->busy < right->busy) - (left->busy > right->busy);
}

static void choose_lanes(struct activity *activity)
{
    GArray *lanes = activity->lanes;
    uint64_t end = 0;
    uint64_t least_spacing = UINT64_MAX; /* between one running thread's samples, on average */
    for (unsigned i = 0; i < lanes->len; i++) {
        activity->origin =
            i ? MIN(activity->origin, lane_at(lanes, i)->start) : lane_at(lanes, i)->start;
        const struct activity_lane *lane = lane_at(lanes, i);
        end = MAX(end, lane->end);
        const uint64_t time =
            MIN(lane->end - lane->start, lane->sampled_time ? lane->sampled_time : UINT64_MAX);
        if (lane->samples > SAMPLES_PER_SLICE)
            least_spacing = MIN(least_spacing, time / lane->samples);
    }
    activity->span = end - activity->origin;
    activity->slice_width = (MAX(activity->span, 1) - 1) / SLICE_COUNT + 1;
    if (least_spacing != UINT64_MAX)
        activity->slice_width = MAX(activity->slice_width, least_spacing * SAMPLES_PER_SLICE);
    activity->omitted_lanes = lanes->len - MIN(lanes->len, LANE_LIMIT);
    g_array_sort(lanes, compare_work);
    g_array_set_size(lanes, MIN(lanes->len, LANE_LIMIT));
    g_array_sort(lanes, compare_places);
    for (unsigned i = 0; i < lanes->len; i++)
        lane_at(lanes, i)->slices = g_new0(struct slice, SLICE_COUNT);
}

static bool add_cursors(void *context, GError **error G_GNUC_UNUSED)
{
    struct activity_pass *pass = context;
    const GArray *lanes = pass->activity->lanes;
    while (pass->threads->len < pass->profile->threads->len) {
        const struct activity_lane key = {
            .profile = pass->profile_number,
            .thread = pass->threads->len,
            .thread_id = profile_thread(pass->profile, pass->threads->len)->id};
        struct slice_cursor cursor = {
            .lane = bsearch(&key, lanes->data, lanes->len, sizeof key, compare_places),
            .time = pass->activity->span,
            .slice = SLICE_COUNT - 1,
        };
        if (cursor.lane)
            cursor.costs = g_hash_table_new_full(NULL, NULL, NULL, g_free);
        g_array_append_val(pass->threads, cursor);
    }
    return true;
}

static void charge(struct slice_cursor *cursor, uint32_t label, uint64_t cost)
{
    uint64_t *self = g_hash_table_lookup(cursor->costs, GUINT_TO_POINTER(label));
    if (!self) {
        self = g_new0(uint64_t, 1);
        g_hash_table_insert(cursor->costs, GUINT_TO_POINTER(label), self);
    }
    *self += cost;
    struct slice *slice = &cursor->lane->slices[cursor->slice];
    slice->busy += cost;
    if (*self > slice->label_self) {
        slice->label_self = *self;
        slice->label = label;
    }
}

/* Moves a thread's cursor back to `time`. What it passes is the self cost of `owner`. */
static void rewind_to(const struct activity_pass *pass, uint32_t thread, uint64_t time,
                      const struct frame *owner)
{
    struct slice_cursor *cursor = &g_array_index(pass->threads, struct slice_cursor, thread);
    const struct activity *activity = pass->activity;
    const uint64_t target = MAX(pass->offset + time, activity->origin) - activity->origin;
    while (cursor->lane && cursor->time > target) {
        if (cursor->time <= cursor->slice * activity->slice_width) {
            cursor->slice = (size_t)((cursor->time - 1) / activity->slice_width);
            g_hash_table_remove_all(cursor->costs);
        }
        const uint64_t stop = MAX(target, cursor->slice * activity->slice_width);
        if (owner->depth)
            charge(cursor, owner->event.label, cursor->time - stop);
        cursor->time = stop;
    }
}

static void enter(void *context, struct frame *frame)
{
    rewind_to(context, frame->event.thread, frame->event.end, frame_parent(frame));
}

static void leave(void *context, const struct frame *frame)
{
    rewind_to(context, frame->event.thread, frame->event.start, frame);
}

static void charge_sample(void *context, const struct event *event)
{
    const struct activity_pass *pass = context;
    struct slice_cursor *cursor = &g_array_index(pass->threads, struct slice_cursor, event->thread);
    const uint64_t width = pass->activity->slice_width;
    const uint64_t start = pass->offset + event->start - pass->activity->origin;
    for (uint64_t end = start + length_of(event); cursor->lane && end > start;) {
        const uint64_t slice = (end - 1) / width;
        const uint64_t stop = MAX(start, slice * width);
        if (slice >= SLICE_COUNT)
            return;
        if (slice != cursor->slice)
            g_hash_table_remove_all(cursor->costs);
        cursor->slice = (size_t)slice;
        charge(cursor, event->label, event->is_wait ? end - stop : event->weight);
        end = stop;
    }
}

static void finish_cursor(void *element)
{
    g_clear_pointer(&((struct slice_cursor *)element)->costs, g_hash_table_destroy);
}

static bool fill_slices(void *context, struct profile *profile, GError **error)
{
    static const struct visitor visitors[] = {
        {.prepare = add_cursors, .enter = enter, .leave = leave},
        {.prepare = add_cursors, .sample = charge_sample}};
    g_autoptr(GArray) cursors = g_array_new(false, false, sizeof(struct slice_cursor));
    g_array_set_clear_func(cursors, finish_cursor);
    return walk(context, profile, visitors, cursors, error);
}

bool activity_init(struct activity *activity, struct inputs *inputs, GError **error)
{
    *activity = (struct activity){
        .lanes = g_array_new(false, false, sizeof(struct activity_lane)),
        .texts = g_string_chunk_new(4096),
    };
    struct activity_pass pass = {.activity = activity};
    if (!timeline_init(&pass.timeline, inputs, error) ||
        !inputs_visit(inputs, find_lanes, &pass, error))
        return false;
    choose_lanes(activity);
    pass.profile_number = 0;
    return activity->lanes->len == 0 || inputs_visit(inputs, fill_slices, &pass, error);
}

void activity_finish(struct activity *activity)
{
    for (unsigned i = 0; i < activity->lanes->len; i++)
        g_free(lane_at(activity->lanes, i)->slices);
    g_array_unref(activity->lanes);
    g_string_chunk_free(activity->texts);
}
