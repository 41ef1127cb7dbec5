/* One process's weighted stacks in time, thread by thread. */
#include "analyzers/timeline/trace_samples.h"

enum {
    WINDOW_PER_FINEST = 10,
    UNKNOWN_PERIOD = 1000000,
    SPACINGS_PER_THREAD = 1000, /* are enough for a median */
    LEAST_PIECE = 1000,
    PIECES_PER_SPAN = 10000,
    PIECES_PER_TRACE = 200000,
    LEAST_PIECES_PER_PROFILE = 100,
};

/* Scopes fill it from the last to the first. Until it is closed their samples have no times, and
 * their gaps have weights: each sample ends where the one before it starts. */
struct lane {
    GArray *samples; /* NULL until it has some */
    GArray *untimed; /* likewise */
    uint64_t end;
    uint64_t cursor;
    uint64_t window_time;
    unsigned window_first; /* the first sample that may still grow */
};

static inline struct sample *sample_at(const GArray *samples, unsigned index)
{
    return &g_array_index(samples, struct sample, index);
}

static void finish_lane(void *element)
{
    g_clear_pointer(&((struct lane *)element)->samples, g_array_unref);
    g_clear_pointer(&((struct lane *)element)->untimed, g_array_unref);
}

void samples_init(struct sample_set *set, const struct profile *profile, uint64_t finest)
{
    *set = (struct sample_set){
        .is_of_scopes = profile->cost_source != COSTS_OF_SAMPLES,
        .has_time_weights = unit_is_time(&profile->cost_unit),
        .window = MIN(finest, UINT64_MAX / WINDOW_PER_FINEST) * WINDOW_PER_FINEST,
        .lanes = g_array_new(false, true, sizeof(struct lane)),
        .places = g_array_new(false, true, sizeof(unsigned)),
    };
    g_array_set_clear_func(set->lanes, finish_lane);
}

void samples_finish(struct sample_set *set)
{
    g_array_unref(set->lanes);
    g_array_unref(set->places);
}

static inline struct lane *open_lane(struct sample_set *set, uint32_t thread, uint64_t time)
{
    if (G_UNLIKELY(thread >= set->lanes->len))
        g_array_set_size(set->lanes, thread + 1);
    struct lane *lane = &g_array_index(set->lanes, struct lane, thread);
    if (G_UNLIKELY(!lane->samples))
        *lane = (struct lane){g_array_new(false, false, sizeof(struct sample)), .end = time,
                              .cursor = time, .window_time = time};
    return lane;
}

static inline void begin_window(struct lane *lane, uint64_t time)
{
    lane->window_time = time;
    lane->window_first = lane->samples->len;
}

/* False if the window has no sample of that stack yet. */
static bool merge(struct sample_set *set, struct lane *lane, const struct sample *sample)
{
    if (sample->stack >= set->places->len)
        g_array_set_size(set->places, sample->stack + 1);
    unsigned *place = &g_array_index(set->places, unsigned, sample->stack);
    if (*place >= lane->window_first && *place < lane->samples->len &&
        sample_at(lane->samples, *place)->stack == sample->stack) {
        sample_at(lane->samples, *place)->weight += sample->weight;
        return true;
    }
    *place = lane->samples->len;
    return false;
}

void samples_add(struct sample_set *set, const struct event *event, uint32_t stack)
{
    struct lane *lane = open_lane(set, event->thread, event->start);
    const struct sample sample = {event->start, event->weight, stack, event->is_wait,
                                  !event->is_wait && event->count == 0};
    if (event->is_untimed) {
        if (!lane->untimed)
            lane->untimed = g_array_new(false, false, sizeof(struct sample));
        g_array_append_val(lane->untimed, sample);
        return;
    }
    if (sample.time - lane->window_time >= set->window)
        begin_window(lane, sample.time);
    if (!set->window || !merge(set, lane, &sample))
        g_array_append_val(lane->samples, sample);
}

void samples_rewind(struct sample_set *set, uint32_t thread, uint64_t time, uint32_t stack,
                    bool is_shown)
{
    struct lane *lane = open_lane(set, thread, time);
    if (time < lane->cursor) {
        const struct sample sample = {.weight = lane->cursor - time, .stack = stack};
        if (lane->window_time - time > set->window)
            begin_window(lane, lane->cursor);
        if (!set->window || !merge(set, lane, &sample))
            g_array_append_val(lane->samples, sample);
        lane->cursor = time;
    }
    if (is_shown)
        begin_window(lane, lane->cursor);
}

/* Gives a lane of scopes its times, in rising order, and returns its cost. */
static uint64_t turn_around(struct lane *lane)
{
    GArray *samples = lane->samples;
    uint64_t time = lane->end;
    uint64_t busy = 0;
    for (unsigned i = 0; i < samples->len; i++) {
        struct sample *sample = sample_at(samples, i);
        sample->time = time -= sample->weight;
        if (sample->stack == NO_STACK)
            sample->weight = 0;
        busy += sample->weight;
    }
    for (unsigned i = 0; i < samples->len / 2; i++) {
        const struct sample early = *sample_at(samples, samples->len - 1 - i);
        *sample_at(samples, samples->len - 1 - i) = *sample_at(samples, i);
        *sample_at(samples, i) = early;
    }
    const struct sample last = {.time = lane->end};
    if (samples->len)
        g_array_append_val(samples, last);
    return busy;
}

/* A power of ten, so that a range between round times is exact. `cost` is that of all that is cut.
 */
static uint64_t choose_piece(const struct sample_set *set, uint64_t span, uint64_t cost,
                             unsigned profiles)
{
    const uint64_t pieces = MAX(PIECES_PER_TRACE / MAX(profiles, 1), LEAST_PIECES_PER_PROFILE);
    const uint64_t least = MAX(MAX(span / PIECES_PER_SPAN, cost / pieces), set->window);
    uint64_t piece = LEAST_PIECE;
    while (piece < least && piece <= UINT64_MAX / 10)
        piece *= 10;
    return piece;
}

static void close_scopes(struct sample_set *set, unsigned profiles)
{
    uint64_t span = 0;
    uint64_t busy = 0;
    for (unsigned i = 0; i < set->lanes->len; i++) {
        struct lane *lane = &g_array_index(set->lanes, struct lane, i);
        busy += lane->samples ? turn_around(lane) : 0;
        span = MAX(span, lane->end - lane->cursor);
    }
    set->period = set->piece = choose_piece(set, span, busy, profiles);
}

/* For samples too, whose time comes first. */
static int compare_times(const void *left_time, const void *right_time)
{
    const uint64_t left = *(const uint64_t *)left_time;
    const uint64_t right = *(const uint64_t *)right_time;
    return (left > right) - (left < right);
}

static void sort_by_time(GArray *samples)
{
    unsigned sorted = 1;
    while (sorted < samples->len &&
           sample_at(samples, sorted - 1)->time <= sample_at(samples, sorted)->time)
        sorted++;
    if (sorted < samples->len)
        g_array_sort(samples, compare_times);
}

static void find_period(struct sample_set *set)
{
    g_autoptr(GArray) spacings = g_array_new(false, false, sizeof(uint64_t));
    for (unsigned i = 0; i < set->lanes->len; i++) {
        GArray *samples = g_array_index(set->lanes, struct lane, i).samples;
        for (unsigned at = 1; samples && at < samples->len;
             at += samples->len / SPACINGS_PER_THREAD + 1) {
            const struct sample *sample = sample_at(samples, at);
            const uint64_t spacing =
                set->has_time_weights ? sample->weight : sample->time - sample[-1].time;
            if (!sample->is_wait && !sample->is_unseen)
                g_array_append_val(spacings, spacing);
        }
    }
    g_array_sort(spacings, compare_times);
    set->period = spacings->len ? MAX(g_array_index(spacings, uint64_t, spacings->len / 2), 1)
                                : UNKNOWN_PERIOD;
}

/* Within another sample, such as a long wait, it would end that one early, so it goes before. */
static void place_unseen(GArray *samples, unsigned index, uint64_t start)
{
    struct sample unseen = *sample_at(samples, index);
    const struct sample before =
        index ? *sample_at(samples, index - 1) : (struct sample){.time = start};
    const uint64_t room = unseen.time - before.time;
    if (room < before.weight && !before.is_unseen) {
        unseen.time = before.time;
        *sample_at(samples, index--) = before;
    } else {
        unseen.time -= MIN(unseen.weight, room - MIN(room, before.weight));
    }
    *sample_at(samples, index) = unseen;
}

static void place_untimed(struct lane *lane, uint64_t start)
{
    const unsigned last = MAX(lane->samples->len, 1) - 1;
    const uint64_t time = lane->samples->len ? sample_at(lane->samples, last)->time : start;
    for (unsigned i = 0; i < lane->untimed->len; i++)
        sample_at(lane->untimed, i)->time = time;
    g_array_insert_vals(lane->samples, last, lane->untimed->data, lane->untimed->len);
}

static void close_recorded(struct sample_set *set, const struct sample_placing *placing)
{
    uint64_t waited = 0;
    for (unsigned i = 0; i < set->lanes->len; i++) {
        GArray *samples = g_array_index(set->lanes, struct lane, i).samples;
        if (!samples)
            continue;
        sort_by_time(samples);
        for (unsigned at = 0; at < samples->len; at++) {
            const struct sample *sample = sample_at(samples, at);
            if (sample->is_wait)
                waited += MIN(sample->weight, UINT64_MAX - waited);
            else if (sample->is_unseen && set->has_time_weights)
                place_unseen(samples, at, placing->start);
        }
    }
    find_period(set);
    if (placing->cuts_waits && set->has_time_weights)
        set->piece = choose_piece(set, waited, waited, placing->profiles);
    for (unsigned i = 0; i < set->lanes->len; i++)
        if (g_array_index(set->lanes, struct lane, i).untimed)
            place_untimed(&g_array_index(set->lanes, struct lane, i), placing->start);
}

void samples_close(struct sample_set *set, const struct sample_placing *placing)
{
    set->offset = placing->offset;
    if (set->is_of_scopes)
        close_scopes(set, placing->profiles);
    else
        close_recorded(set, placing);
}

struct output {
    struct sample *samples; /* NULL only counts them */
    unsigned count;
};

static inline void put(struct output *out, uint64_t time, uint64_t weight, const struct sample *of)
{
    if (out->samples)
        out->samples[out->count] = (struct sample){time, weight, of->stack, .is_wait = of->is_wait};
    out->count++;
}

/* Graphs of activity spread a sample halfway to its neighbours, so a long gap needs two ends. */
static void put_gap(const struct sample_set *set, struct output *out, uint64_t start,
                    const struct sample *next)
{
    static const struct sample gap = {.stack = NO_STACK};
    put(out, start, 0, &gap);
    if (next && next->time + set->offset - start > set->period)
        put(out, next->time + set->offset, 0, &gap);
}

static void put_stretch(const struct sample_set *set, struct output *out,
                        const struct sample *sample, const struct sample *next)
{
    uint64_t time = sample->time + set->offset;
    if (sample->stack == NO_STACK)
        put_gap(set, out, time, next);
    for (uint64_t rest = sample->weight; rest;) {
        const uint64_t piece = MIN(rest, set->piece - time % set->piece);
        put(out, time, piece, sample);
        time += piece;
        rest -= piece;
    }
}

static void put_recorded(const struct sample_set *set, struct output *out,
                         const struct sample *sample, const struct sample *next)
{
    const uint64_t time = sample->time + set->offset;
    const uint64_t length = set->has_time_weights ? sample->weight : set->period;
    const uint64_t room = next ? next->time - sample->time : UINT64_MAX - time;
    uint64_t done = 0;
    while (sample->is_wait && set->piece) {
        const uint64_t piece = set->piece - (time + done) % set->piece;
        if (piece >= MIN(sample->weight, room) - done)
            break;
        put(out, time + done, piece, sample);
        done += piece;
    }
    put(out, time + done, sample->weight - done, sample);
    if (!next || room / 2 > MAX(length, set->window))
        put_gap(set, out, time + MIN(length, UINT64_MAX - time), next);
}

/* Each sample gives at least one. So the output may overlap them, if it ends where they end. */
static void put_all(const struct sample_set *set, struct output *out, const struct sample *samples,
                    unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        const struct sample sample = samples[i];
        const struct sample *next = i + 1 < count ? &samples[i + 1] : NULL;
        if (set->is_of_scopes)
            put_stretch(set, out, &sample, next);
        else
            put_recorded(set, out, &sample, next);
    }
}

GArray *samples_take(struct sample_set *set, const GArray *threads)
{
    GArray *all = NULL;
    for (unsigned i = 0; i < threads->len; i++) {
        const uint32_t thread = g_array_index(threads, uint32_t, i);
        g_autoptr(GArray) own = g_steal_pointer(&open_lane(set, thread, 0)->samples);
        if (all)
            g_array_append_vals(all, own->data, own->len);
        else
            all = g_steal_pointer(&own);
    }
    if (!all || all->len == 0)
        return all ? all : g_array_new(false, false, sizeof(struct sample));
    sort_by_time(all);
    const unsigned count = all->len;
    struct output tally = {0};
    put_all(set, &tally, sample_at(all, 0), count);
    g_array_set_size(all, tally.count);
    struct sample *moved = sample_at(all, tally.count - count);
    memmove(moved, all->data, count * sizeof *moved);
    put_all(set, &(struct output){sample_at(all, 0), 0}, moved, count);
    return all;
}
