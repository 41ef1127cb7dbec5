#include "tools/record/probes/summed_thread.h"

#include <errno.h>

#include "recorder/api/scope.h"
#include "recorder/lanes/ring.h"
#include "recorder/lanes/string_writer.h"
#include "recorder/lanes/thread.h"

enum {
    LONGEST_TEXT = MMREC_LONGEST_OPEN_TEXT - MMREC_EVENT_SIZE
};

int summed_threads_prepare(struct builder *builder, uint64_t ring_size, bool is_periodic)
{
    struct mmrec_profiler *profiler = builder_profiler(builder);
    /* The calling thread's lane stores the metadata. With sums, it would be a thread of the
     * profile. */
    struct mmrec_lane *own = mmrec_thread_lane(profiler);
    if (own)
        own->sums_failure = -EFBIG;
    /* Each thread's clock has its own lag, so an open call ends at its own thread's last time. */
    profiler->store.header->facts &= ~(uint32_t)MMREC_FACT_SHARED_CLOCK;
    /* The kind of the calls that are open at a snapshot or a death. */
    profiler->store.header->words.ids[MMREC_WORD_SCOPE] = builder_intern(builder, MM_KIND_FUNCTION);
    if (!ring_size)
        return 0;
    profiler->period_ring = is_periodic ? ring_size : 0;
    const int failure = mmrec_ring_init(profiler, &(struct mmrec_options){.keep_last = ring_size});
    if (failure)
        return failure;
    mmrec_word_set(&profiler->ring.side->summed_below, UINT64_C(1) << MMREC_ID_BITS);
    mmrec_word_set(&profiler->ring.side->overhead_kind, builder_intern(builder, MM_KIND_OVERHEAD));
    mmrec_word_set(&profiler->ring.side->replayed_until,
                   mmrec_counter_is_shared(&profiler->counter));
    return 0;
}

/* A meter with no clock and no counter goes on reading this. */
static void set_meter(struct mmrec_lane *lane, uint64_t now)
{
    lane->meter.reads_clock = false;
    lane->meter.latest = lane->meter.offset = now;
}

bool summed_thread_init(struct summed_thread *thread, struct builder *builder, uint32_t id,
                        uint64_t now, const struct summed_call *open, size_t open_count)
{
    struct mmrec_profiler *profiler = builder_profiler(builder);
    struct mmrec_lane *lane = mmrec_lane_acquire(profiler);
    if (!lane)
        return false;
    lane->shared->thread = lane->thread = id;
    for (uint32_t depth = 0; depth < open_count && depth < MMREC_MOST_FRAMES; depth++)
        mmrec_push_frame(lane->shared, depth, open[depth].label, open[depth].start);
    mmrec_set_open_scopes(lane->shared, (uint32_t)MIN(open_count, MMREC_DEEPEST_PATH));
    set_meter(lane, now);
    mmrec_sums_start(lane);
    if (!lane->sums) {
        mmrec_store_note_error(&profiler->store, lane->sums_failure);
        mmrec_set_open_scopes(lane->shared, 0);
        mmrec_lane_release(lane);
        return false;
    }
    *thread = (struct summed_thread){lane, builder_intern(builder, MM_FRAME_OVERHEAD), 0};
    return true;
}

void summed_thread_finish(struct summed_thread *thread, const char *name)
{
    struct mmrec_lane *lane = g_steal_pointer(&thread->lane);
    struct mmrec_side_table *table = lane->sums->table;
    if (name && mmrec_word_get(&table->thread) == lane->thread) {
        const mmrec_string stored = mmrec_string_writer_store_field(lane, true, name);
        mmrec_word_set(&table->name, stored == MMREC_NO_STRING ? 0 : stored);
    }
    /* Without a ring, the lane's times must go on counting from 0. */
    set_meter(lane, lane->sums->ring.capacity ? lane->shared->last_time : 0);
    mmrec_lane_release(lane);
}

/* The clock */

uint64_t summed_thread_earliest(const struct summed_thread *thread)
{
    const struct mmrec_sums *sums = thread->lane->sums;
    return sums->ring.capacity ? 0 : mmrec_word_get(&sums->table->begin);
}

uint64_t summed_thread_now(const struct summed_thread *thread)
{
    return thread->lane->shared->last_time;
}

void summed_thread_advance(struct summed_thread *thread, uint64_t now)
{
    struct mmrec_lane *lane = thread->lane;
    atomic_store_explicit(&lane->shared->last_time, now, memory_order_relaxed);
    if (lane->sums->ring.capacity)
        mmrec_ring_follow_time(lane, now);
}

/* Overhead is an outermost node with no calls. It counts as it arises, since the outermost call may
 * outlast many periods, or mmrec. Until the clock catches up, it lengthens the thread's span. */
void summed_thread_set_lag(struct summed_thread *thread, uint64_t lag)
{
    if (lag <= thread->lag)
        return;
    struct mmrec_lane *lane = thread->lane;
    const struct mmrec_sum_node *node = mmrec_sums_find_slowly(lane, 0, thread->overhead_label);
    mmrec_word_add(&node->side->total, lag - thread->lag);
    mmrec_word_add(&lane->sums->table->earlier_span, lag - thread->lag);
    thread->lag = lag;
}

/* Events */

/* Copies a text to the free part of the open calls' texts, which always has room for one. */
static uint32_t place_text(struct mmrec_sums *sums, const char *text)
{
    if (!text)
        return 0;
    const size_t length =
        mmrec_fitting_length((const unsigned char *)text, strlen(text), LONGEST_TEXT);
    /* A cut label would be another one. */
    if (strchrnul(text, MM_ARGUMENT_SEPARATOR) > text + length)
        return 0;
    memcpy(sums->side->texts + sums->text_top, text, length);
    return (uint32_t)length;
}

/* The high half of an entry in mmrec_side_summing.open. */
static uint64_t keep_text(struct mmrec_sums *sums, const char *text)
{
    const uint64_t length = place_text(sums, text);
    return length && sums->text_top + length <= sizeof sums->side->texts - MMREC_LONGEST_OPEN_TEXT
               ? (uint64_t)sums->text_top << 48 | length << 32
               : 0;
}

void summed_thread_begin(struct summed_thread *thread, uint32_t depth,
                         const struct summed_event *event)
{
    struct mmrec_lane *lane = thread->lane;
    if (depth >= MMREC_DEEPEST_PATH)
        return;
    lane->sums->next_text = keep_text(lane->sums, event->text);
    mmrec_sums_begin_slowly(lane, depth, event->label);
    if (depth < MMREC_MOST_FRAMES)
        mmrec_push_frame(lane->shared, depth, event->label, event->start);
    else
        mmrec_set_open_scopes(lane->shared, depth + 1);
    summed_thread_advance(thread, MAX(event->start, summed_thread_now(thread)));
}

/* A call's text gains its return values at its end. */
static void replace_text(struct mmrec_sums *sums, uint32_t depth, const char *text)
{
    mmrec_side_word *entry = &sums->side->open[depth];
    const uint64_t old = mmrec_word_get(entry);
    if (mmrec_open_text_length(old))
        sums->text_top = mmrec_open_text_start(old);
    mmrec_word_set(entry, (uint32_t)old);
    mmrec_word_set(entry, (uint32_t)old | keep_text(sums, text));
}

void summed_thread_end(struct summed_thread *thread, uint32_t depth,
                       const struct summed_event *event)
{
    struct mmrec_lane *lane = thread->lane;
    if (depth >= MMREC_DEEPEST_PATH) {
        mmrec_lane_lose(lane);
        return;
    }
    if (depth < MMREC_MOST_FRAMES)
        replace_text(lane->sums, depth, event->text);
    summed_thread_advance(thread, event->end);
    lane->scope_kind = event->kind;
    mmrec_sums_end_slowly(lane, depth, event->label, event->start, event->end,
                          event->is_unfinished);
}

/* The calls in an estimate are children of its caller already, so there it is a cut node. */
void summed_thread_add_estimate(struct summed_thread *thread, uint32_t depth,
                                const struct summed_event *event, uint64_t covered,
                                bool may_be_recursive)
{
    struct mmrec_sums *sums = thread->lane->sums;
    if (depth >= MMREC_DEEPEST_PATH) {
        mmrec_lane_lose(thread->lane);
        return;
    }
    if (event->start < mmrec_word_get(&sums->table->begin))
        mmrec_word_set(&sums->table->begin, event->start);
    struct mmrec_sum_node *caller = sums->path[depth], without_children = *caller;
    without_children.attention = 0;
    without_children.number = sums->unknown.number;
    sums->path[depth] = depth ? &without_children : caller;
    summed_thread_begin(thread, depth, event);
    sums->path[depth] = caller;
    struct mmrec_side_node *node = sums->path[depth + 1]->side;
    summed_thread_end(thread, depth, event);
    if (depth)
        mmrec_word_add(&caller->side->cut, -covered);
    if (may_be_recursive)
        mmrec_word_add(&node->total, -covered);
    else
        mmrec_word_add(&node->cut, covered);
}

static bool append_to_ring(struct summed_thread *thread, const struct summed_event *event,
                           bool is_instant)
{
    struct mmrec_lane *lane = thread->lane;
    struct mmrec_sums *sums = lane->sums;
    summed_thread_advance(thread, event->end);
    mmrec_word_set(&sums->table->end, event->end);
    if (!sums->ring.capacity)
        return false;
    const uint32_t length = place_text(sums, event->text);
    const uint64_t epoch = sums->ring.epoch;
    unsigned char record[MMREC_EVENT_SIZE];
    mmrec_event_encode(record, event->kind, length ? MMREC_CHUNK_TEXT | length : event->label,
                       lane->thread, MAX(event->start, epoch) - epoch,
                       is_instant ? MM_INSTANT_MARK : MAX(event->end, epoch) - epoch);
    return mmrec_ring_append(lane, record, sizeof record, sums->side->texts + sums->text_top,
                             length);
}

void summed_thread_add_instant(struct summed_thread *thread, const struct summed_event *event)
{
    struct mmrec_side_node *node =
        mmrec_sums_find_points(thread->lane, MM_SUM_INSTANTS, event->label);
    if (!node) {
        mmrec_lane_lose(thread->lane);
        return;
    }
    mmrec_word_add(&node->calls, 1);
    append_to_ring(thread, event, true);
}

void summed_thread_add_overhead(struct summed_thread *thread, const struct summed_event *event)
{
    summed_thread_set_lag(thread, event->end - event->start);
    mmrec_word_add(&thread->lane->sums->table->earlier_span, -thread->lag);
    thread->lag = 0;
    /* It is no event of the program's, so it never counts as overwritten. */
    if (append_to_ring(thread, event, false))
        thread->lane->sums->ring.uncounted += MMREC_EVENT_SIZE;
}
