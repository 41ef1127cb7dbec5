/* perf_arrange() puts a loaded process's items and threads in the order that the model promises.
 * An interval goes on the first of its thread's tracks where it nests or follows, and keeps its
 * length:
 *
 *   thread     |---- a ----|  |- d -|
 *                |- b -|
 *   track 2          |---- c ----|
 */
#include "decoder/perf/contents.h"

static void destroy(struct bundle *bundle)
{
    struct perf_contents *contents = (struct perf_contents *)bundle;
    g_ptr_array_unref(contents->processes);
    names_finish(&contents->names);
    g_ptr_array_unref(contents->frames);
    g_array_unref(contents->markers);
    g_string_chunk_free(contents->payloads);
    tracepoints_destroy(contents->tracepoints);
    g_array_unref(contents->facts);
    g_ptr_array_unref(contents->warnings);
    g_free(contents);
}

struct perf_contents *perf_contents_create(void)
{
    struct perf_contents *contents = g_new(struct perf_contents, 1);
    *contents = (struct perf_contents){
        .bundle = {.destroy = destroy},
        .processes = g_ptr_array_new_with_free_func(perf_process_destroy),
        .frames = g_ptr_array_new_with_free_func(g_free),
        .markers = g_array_new(false, false, sizeof(struct marker_payload)),
        .payloads = g_string_chunk_new(65536),
        .tracepoints = tracepoints_create(),
        .facts = g_array_new(false, false, sizeof(struct fact)),
        .warnings = g_ptr_array_new_with_free_func(g_free),
    };
    names_init(&contents->names);
    return contents;
}

const char *perf_contents_keep(struct perf_contents *contents, const char *text)
{
    return names_text(&contents->names, names_intern(&contents->names, text));
}

void perf_contents_warn(struct perf_contents *contents, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(contents->warnings, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

uint32_t perf_contents_add_marker(struct perf_contents *contents, struct marker_payload marker)
{
    if (marker.tracepoint)
        marker.payload = (const uint8_t *)g_string_chunk_insert_len(
            contents->payloads, (const char *)marker.payload, marker.payload_size);
    g_array_append_val(contents->markers, marker);
    return contents->markers->len - 1;
}

enum {
    /* Trying every track would take quadratic time, so later ones hold no nested intervals. */
    NESTING_TRACK_COUNT = 16
};

struct interval_track {
    uint32_t thread;
    GArray *open; /* of struct perf_item, outermost first */
};

struct track_layout {
    struct perf_contents *contents;
    struct perf_process *process;
    uint32_t *next_id;
    GPtrArray *tracks;      /* of the thread in hand */
    GSequence *flat_tracks; /* those past the nesting ones, by when they fall free */
};

static int compare_numbers(uint64_t left, uint64_t right)
{
    return (left > right) - (left < right);
}

static int compare_starts(const void *left_item, const void *right_item)
{
    const struct perf_item *left = left_item, *right = right_item;
    if (left->thread != right->thread)
        return compare_numbers(left->thread, right->thread);
    return left->time != right->time ? compare_numbers(left->time, right->time)
                                     : compare_numbers(right->amount, left->amount);
}

static uint64_t last_time(const struct perf_item *item)
{
    return perf_item_is_interval(item) ? item->amount : item->time;
}

static int compare_last_times(const void *left, const void *right)
{
    return compare_numbers(last_time(left), last_time(right));
}

static const struct perf_item *innermost(const struct interval_track *track)
{
    return &g_array_index(track->open, struct perf_item, track->open->len - 1);
}

static int compare_tracks(const void *left, const void *right, void *context G_GNUC_UNUSED)
{
    return compare_last_times(innermost(left), innermost(right));
}

/* This stores each interval after those within it. */
static void close_until(struct track_layout *layout, struct interval_track *track, uint64_t time)
{
    while (track->open->len && innermost(track)->amount <= time) {
        g_array_append_vals(layout->process->items, innermost(track), 1);
        g_array_set_size(track->open, track->open->len - 1);
    }
}

static struct interval_track *add_track(struct track_layout *layout, uint32_t owner)
{
    GArray *threads = layout->process->threads;
    struct interval_track *track = g_new(struct interval_track, 1);
    *track = (struct interval_track){owner, g_array_new(false, false, sizeof(struct perf_item))};
    g_ptr_array_add(layout->tracks, track);
    if (layout->tracks->len == 1)
        return track;
    const struct thread *first = &g_array_index(threads, struct thread, owner);
    g_autofree char *name =
        first->name ? g_strdup_printf("%s (track %u)", first->name, layout->tracks->len)
                    : g_strdup_printf("thread %u (track %u)", first->id, layout->tracks->len);
    const struct thread thread = {(*layout->next_id)++, perf_contents_keep(layout->contents, name),
                                  .owner = owner};
    track->thread = threads->len;
    g_array_append_val(threads, thread);
    return track;
}

static bool try_track(struct track_layout *layout, struct interval_track *track,
                      struct perf_item interval)
{
    close_until(layout, track, interval.time);
    if (track->open->len && innermost(track)->amount < interval.amount)
        return false;
    interval.thread = track->thread;
    g_array_append_val(track->open, interval);
    return true;
}

static void place(struct track_layout *layout, struct perf_item interval)
{
    for (unsigned i = 0; i < NESTING_TRACK_COUNT; i++)
        if (try_track(layout,
                      i < layout->tracks->len ? layout->tracks->pdata[i]
                                              : add_track(layout, interval.thread),
                      interval))
            return;
    GSequenceIter *first = g_sequence_get_begin_iter(layout->flat_tracks);
    struct interval_track *track = g_sequence_iter_is_end(first) ? NULL : g_sequence_get(first);
    if (track && innermost(track)->amount <= interval.time)
        g_sequence_remove(first);
    else
        track = add_track(layout, interval.thread);
    try_track(layout, track, interval);
    g_sequence_insert_sorted(layout->flat_tracks, track, compare_tracks, NULL);
}

static void place_all_of_thread(struct track_layout *layout, const GArray *intervals,
                                unsigned *next)
{
    layout->tracks = g_ptr_array_new_with_free_func(g_free);
    layout->flat_tracks = g_sequence_new(NULL);
    const struct perf_item *all = (const struct perf_item *)(void *)intervals->data;
    for (const uint32_t thread = all[*next].thread;
         *next < intervals->len && all[*next].thread == thread; ++*next)
        place(layout, all[*next]);
    for (unsigned i = 0; i < layout->tracks->len; i++) {
        struct interval_track *track = layout->tracks->pdata[i];
        close_until(layout, track, UINT64_MAX);
        g_array_unref(track->open);
    }
    g_sequence_free(layout->flat_tracks);
    g_ptr_array_unref(layout->tracks);
}

/* Returns whether the items that stay are already in order. */
static bool take_intervals(struct perf_process *process, GArray *intervals)
{
    bool is_in_order = true;
    unsigned kept = 0;
    for (unsigned i = 0; i < process->items->len; i++) {
        struct perf_item item = *perf_process_item(process, i);
        item.time = MAX(item.time, process->start); /* for one without a time */
        if (perf_item_is_interval(&item)) {
            item.amount = MAX(item.is_unfinished ? process->end : item.amount, item.time);
            g_array_append_val(intervals, item);
        } else {
            is_in_order &= kept == 0 || perf_process_item(process, kept - 1)->time <= item.time;
            *perf_process_item(process, kept++) = item;
        }
    }
    g_array_set_size(process->items, kept);
    return is_in_order;
}

static void drop_idle_threads(struct perf_process *process)
{
    GArray *threads = process->threads;
    g_autoptr(GArray) table = g_array_new(false, true, sizeof(uint32_t));
    uint32_t *numbers = (uint32_t *)(void *)g_array_set_size(table, threads->len)->data;
    for (unsigned i = 0; i < process->items->len; i++)
        numbers[perf_process_item(process, i)->thread] = 1;
    uint32_t kept = 0;
    for (unsigned i = 0; i < threads->len; i++) {
        if (!numbers[i])
            continue;
        struct thread thread = g_array_index(threads, struct thread, i);
        numbers[i] = kept;
        thread.owner = numbers[thread.owner];
        g_array_index(threads, struct thread, kept++) = thread;
    }
    g_array_set_size(threads, kept);
    for (unsigned i = 0; i < process->items->len; i++)
        perf_process_item(process, i)->thread = numbers[perf_process_item(process, i)->thread];
}

void perf_arrange(struct perf_contents *contents, struct perf_process *process, uint32_t *next_id)
{
    g_clear_pointer(&process->thread_numbers, g_hash_table_destroy);
    stack_table_seal(&process->stacks);
    g_autoptr(GArray) intervals = g_array_new(false, false, sizeof(struct perf_item));
    const bool is_in_order = take_intervals(process, intervals);
    g_array_sort(intervals, compare_starts);
    struct track_layout layout = {contents, process, .next_id = next_id};
    for (unsigned next = 0; next < intervals->len;)
        place_all_of_thread(&layout, intervals, &next);
    if (!is_in_order || intervals->len)
        g_array_sort(process->items, compare_last_times); /* which is stable */
    drop_idle_threads(process);
}
