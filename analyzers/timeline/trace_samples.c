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

/* One thread's samples. Scopes fill the list from the last to the first. Until
 * trace_samples_close(), the samples of scopes have no times, and gaps have weights: each sample
 * ends where the one before it starts. */
struct sample_list {
    GArray *samples; /* NULL until the thread has some */
    GArray *untimed; /* likewise */
    uint64_t end;
    uint64_t cursor;
    uint64_t window_time;
    unsigned window_first; /* the first sample that may still grow */
};

static inline struct trace_sample *sample_at(const GArray *samples, unsigned index)
{
    return &g_array_index(samples, struct trace_sample, index);
}

static void finish_list(void *element)
{
    g_clear_pointer(&((struct sample_list *)element)->samples, g_array_unref);
    g_clear_pointer(&((struct sample_list *)element)->untimed, g_array_unref);
}

void trace_samples_init(struct trace_samples *set, const struct profile *profile, uint64_t finest)
{
    *set = (struct trace_samples){
        .is_of_scopes = !costs_have_stacks(profile->cost_source),
        .has_time_weights = unit_is_time(&profile->cost_unit),
        .window = MIN(finest, UINT64_MAX / WINDOW_PER_FINEST) * WINDOW_PER_FINEST,
        .lists = g_array_new(false, true, sizeof(struct sample_list)),
        .places = g_array_new(false, true, sizeof(unsigned)),
    };
    g_array_set_clear_func(set->lists, finish_list);
}

void trace_samples_finish(struct trace_samples *set)
{
    g_array_unref(set->lists);
    g_array_unref(set->places);
}

static inline struct sample_list *open_list(struct trace_samples *set, uint32_t thread,
                                            uint64_t time)
{
    if (G_UNLIKELY(thread >= set->lists->len))
        g_array_set_size(set->lists, thread + 1);
    struct sample_list *list = &g_array_index(set->lists, struct sample_list, thread);
    if (G_UNLIKELY(!list->samples))
        *list = (struct sample_list){g_array_new(false, false, sizeof(struct trace_sample)),
                                     .end = time, .cursor = time, .window_time = time};
    return list;
}

static inline void begin_window(struct sample_list *list, uint64_t time)
{
    list->window_time = time;
    list->window_first = list->samples->len;
}

/* False if the window has no sample of that stack yet. */
static bool merge(struct trace_samples *set, struct sample_list *list,
                  const struct trace_sample *sample)
{
    if (sample->stack >= set->places->len)
        g_array_set_size(set->places, sample->stack + 1);
    unsigned *place = &g_array_index(set->places, unsigned, sample->stack);
    if (*place >= list->window_first && *place < list->samples->len &&
        sample_at(list->samples, *place)->stack == sample->stack) {
        sample_at(list->samples, *place)->weight += sample->weight;
        return true;
    }
    *place = list->samples->len;
    return false;
}

void trace_samples_add(struct trace_samples *set, const struct event *event, uint32_t stack)
{
    struct sample_list *list = open_list(set, event->thread, event->start);
    const struct trace_sample sample = {event->start, event->weight, stack, event->is_wait,
                                        !event->is_wait && event->count == 0};
    if (event->is_untimed) {
        if (!list->untimed)
            list->untimed = g_array_new(false, false, sizeof(struct trace_sample));
        g_array_append_val(list->untimed, sample);
        return;
    }
    if (sample.time - list->window_time >= set->window)
        begin_window(list, sample.time);
    if (!set->window || !merge(set, list, &sample))
        g_array_append_val(list->samples, sample);
}

void trace_samples_rewind(struct trace_samples *set, uint32_t thread, uint64_t time, uint32_t stack,
                          bool is_shown)
{
    struct sample_list *list = open_list(set, thread, time);
    if (time < list->cursor) {
        const struct trace_sample sample = {.weight = list->cursor - time, .stack = stack};
        if (list->window_time - time > set->window)
            begin_window(list, list->cursor);
        if (!set->window || !merge(set, list, &sample))
            g_array_append_val(list->samples, sample);
        list->cursor = time;
    }
    if (is_shown)
        begin_window(list, list->cursor);
}

/* Gives a list of scopes its times, in rising order, and returns its cost. */
static uint64_t turn_around(struct sample_list *list)
{
    GArray *samples = list->samples;
    uint64_t time = list->end;
    uint64_t busy = 0;
    for (unsigned i = 0; i < samples->len; i++) {
        struct trace_sample *sample = sample_at(samples, i);
        sample->time = time -= sample->weight;
        if (sample->stack == NO_STACK)
            sample->weight = 0;
        busy += sample->weight;
    }
    for (unsigned i = 0; i < samples->len / 2; i++) {
        const struct trace_sample early = *sample_at(samples, samples->len - 1 - i);
        *sample_at(samples, samples->len - 1 - i) = *sample_at(samples, i);
        *sample_at(samples, i) = early;
    }
    const struct trace_sample last = {.time = list->end};
    if (samples->len)
        g_array_append_val(samples, last);
    return busy;
}

/* A power of ten, so that a range between round times is exact. `cost` is that of all that is cut.
 */
static uint64_t choose_piece(const struct trace_samples *set, uint64_t span, uint64_t cost,
                             unsigned profiles)
{
    const uint64_t pieces = MAX(PIECES_PER_TRACE / MAX(profiles, 1), LEAST_PIECES_PER_PROFILE);
    const uint64_t least = MAX(MAX(span / PIECES_PER_SPAN, cost / pieces), set->window);
    uint64_t piece = LEAST_PIECE;
    while (piece < least && piece <= UINT64_MAX / 10)
        piece *= 10;
    return piece;
}

static void close_scopes(struct trace_samples *set, unsigned profiles)
{
    uint64_t span = 0;
    uint64_t busy = 0;
    for (unsigned i = 0; i < set->lists->len; i++) {
        struct sample_list *list = &g_array_index(set->lists, struct sample_list, i);
        busy += list->samples ? turn_around(list) : 0;
        span = MAX(span, list->end - list->cursor);
    }
    set->period = set->piece = choose_piece(set, span, busy, profiles);
}

/* Also compares two struct trace_sample, whose first member is the time. */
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

static void find_period(struct trace_samples *set)
{
    g_autoptr(GArray) spacings = g_array_new(false, false, sizeof(uint64_t));
    for (unsigned i = 0; i < set->lists->len; i++) {
        GArray *samples = g_array_index(set->lists, struct sample_list, i).samples;
        for (unsigned at = 1; samples && at < samples->len;
             at += samples->len / SPACINGS_PER_THREAD + 1) {
            const struct trace_sample *sample = sample_at(samples, at);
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

/* An unseen cost within another sample, such as a long wait, would end that sample early. So the
 * unseen cost goes before that sample. */
static void place_unseen(GArray *samples, unsigned index, uint64_t start)
{
    struct trace_sample unseen = *sample_at(samples, index);
    const struct trace_sample before =
        index ? *sample_at(samples, index - 1) : (struct trace_sample){.time = start};
    const uint64_t room = unseen.time - before.time;
    if (room < before.weight && !before.is_unseen) {
        unseen.time = before.time;
        *sample_at(samples, index--) = before;
    } else {
        unseen.time -= MIN(unseen.weight, room - MIN(room, before.weight));
    }
    *sample_at(samples, index) = unseen;
}

static void place_untimed(struct sample_list *list, uint64_t start)
{
    const unsigned last = MAX(list->samples->len, 1) - 1;
    const uint64_t time = list->samples->len ? sample_at(list->samples, last)->time : start;
    for (unsigned i = 0; i < list->untimed->len; i++)
        sample_at(list->untimed, i)->time = time;
    g_array_insert_vals(list->samples, last, list->untimed->data, list->untimed->len);
}

static void close_recorded(struct trace_samples *set, const struct sample_placing *placing)
{
    uint64_t waited = 0;
    for (unsigned i = 0; i < set->lists->len; i++) {
        GArray *samples = g_array_index(set->lists, struct sample_list, i).samples;
        if (!samples)
            continue;
        sort_by_time(samples);
        for (unsigned at = 0; at < samples->len; at++) {
            const struct trace_sample *sample = sample_at(samples, at);
            if (sample->is_wait)
                waited += MIN(sample->weight, UINT64_MAX - waited);
            else if (sample->is_unseen && set->has_time_weights)
                place_unseen(samples, at, placing->start);
        }
    }
    find_period(set);
    if (placing->cuts_waits && set->has_time_weights)
        set->piece = choose_piece(set, waited, waited, placing->profiles);
    for (unsigned i = 0; i < set->lists->len; i++)
        if (g_array_index(set->lists, struct sample_list, i).untimed)
            place_untimed(&g_array_index(set->lists, struct sample_list, i), placing->start);
}

void trace_samples_close(struct trace_samples *set, const struct sample_placing *placing)
{
    set->offset = placing->offset;
    if (set->is_of_scopes)
        close_scopes(set, placing->profiles);
    else
        close_recorded(set, placing);
}

struct sample_output {
    struct trace_sample *samples; /* NULL only counts them */
    unsigned count;
};

static inline void put(struct sample_output *out, uint64_t time, uint64_t weight,
                       const struct trace_sample *of)
{
    if (out->samples)
        out->samples[out->count] =
            (struct trace_sample){time, weight, of->stack, .is_wait = of->is_wait};
    out->count++;
}

/* Graphs of activity spread a sample halfway to its neighbours, so a long gap needs two ends. */
static void put_gap(const struct trace_samples *set, struct sample_output *out, uint64_t start,
                    const struct trace_sample *next)
{
    static const struct trace_sample gap = {.stack = NO_STACK};
    put(out, start, 0, &gap);
    if (next && next->time + set->offset - start > set->period)
        put(out, next->time + set->offset, 0, &gap);
}

static void put_stretch(const struct trace_samples *set, struct sample_output *out,
                        const struct trace_sample *sample, const struct trace_sample *next)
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

static void put_recorded(const struct trace_samples *set, struct sample_output *out,
                         const struct trace_sample *sample, const struct trace_sample *next)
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

/* Each sample gives at least one sample of output. So `out` may overlap `samples`, if both end at
 * the same address. */
static void put_all(const struct trace_samples *set, struct sample_output *out,
                    const struct trace_sample *samples, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        const struct trace_sample sample = samples[i];
        const struct trace_sample *next = i + 1 < count ? &samples[i + 1] : NULL;
        if (set->is_of_scopes)
            put_stretch(set, out, &sample, next);
        else
            put_recorded(set, out, &sample, next);
    }
}

GArray *trace_samples_take(struct trace_samples *set, const GArray *threads)
{
    GArray *all = NULL;
    for (unsigned i = 0; i < threads->len; i++) {
        const uint32_t thread = g_array_index(threads, uint32_t, i);
        g_autoptr(GArray) own = g_steal_pointer(&open_list(set, thread, 0)->samples);
        if (all)
            g_array_append_vals(all, own->data, own->len);
        else
            all = g_steal_pointer(&own);
    }
    if (!all || all->len == 0)
        return all ? all : g_array_new(false, false, sizeof(struct trace_sample));
    sort_by_time(all);
    const unsigned count = all->len;
    struct sample_output tally = {0};
    put_all(set, &tally, sample_at(all, 0), count);
    g_array_set_size(all, tally.count);
    struct trace_sample *moved = sample_at(all, tally.count - count);
    memmove(moved, all->data, count * sizeof *moved);
    put_all(set, &(struct sample_output){sample_at(all, 0), 0}, moved, count);
    return all;
}
