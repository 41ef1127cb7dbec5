#include "recorder/lanes/lane.h"

#include <errno.h>

#include "recorder/lanes/deferred.h"
#include "recorder/lanes/ring.h"
#include "recorder/lanes/thread.h"
#include "recorder/os/own_stack.h"

/* Cursors. A thread's extents double from one block to a whole page, so that quiet threads take
 * little of the file and of the pool. */

enum {
    /* With no buffer free, a try to write the full ones takes several system calls. */
    DROPS_BETWEEN_TRIES = 256
};

static struct mmrec_buffer *take_own(struct mmrec_cursor *cursor)
{
    return mmrec_buffer_take(&cursor->own) ? &cursor->own : NULL;
}

static struct mmrec_buffer *take_fitting(struct mmrec_cursor *cursor, struct mmrec_pool *pool)
{
    struct mmrec_buffer *own = cursor->next_size <= cursor->own.capacity ? take_own(cursor) : NULL;
    return own ? own : mmrec_pool_take(pool);
}

static struct mmrec_buffer *take_any(struct mmrec_cursor *cursor, struct mmrec_profiler *profiler)
{
    mmrec_flusher_stand_in(&profiler->flusher, &cursor->own);
    struct mmrec_buffer *buffer = take_fitting(cursor, &profiler->pool);
    if (!buffer && mmrec_flusher_grow_pool(&profiler->flusher))
        buffer = mmrec_pool_take(&profiler->pool);
    return buffer ? buffer : take_own(cursor);
}

/* A buffer to go on with, or NULL. */
static struct mmrec_buffer *obtain(struct mmrec_cursor *cursor, struct mmrec_profiler *profiler)
{
    struct mmrec_store *store = &profiler->store;
    struct mmrec_buffer *buffer = take_any(cursor, profiler);
    if (!buffer && !cursor->is_dropping)
        mmrec_flusher_hurry(&profiler->flusher);
    bool may_wait = !profiler->drops_when_full && !cursor->is_dropping;
    for (struct mmrec_backoff backoff = {0};
         !buffer && may_wait && !mmrec_store_has_stopped(store, cursor->stream);) {
        may_wait = mmrec_flusher_is_running(&profiler->flusher) && mmrec_backoff_wait(&backoff);
        if (store->is_served && backoff.waited >= MMREC_STALL_TIME)
            store->control->is_stalled = true;
        buffer = take_any(cursor, profiler);
    }
    if (!buffer && !cursor->is_dropping)
        cursor->dropping_since = mmrec_monotonic_now();
    else if (!buffer && store->is_served &&
             mmrec_monotonic_now() - cursor->dropping_since >= MMREC_STALL_TIME)
        store->control->is_stalled = true;
    cursor->is_dropping = !buffer;
    return buffer;
}

static bool start_extent(struct mmrec_cursor *cursor, struct mmrec_store *store,
                         struct mmrec_buffer *buffer)
{
    uint32_t size = cursor->next_size < buffer->capacity ? cursor->next_size : buffer->capacity;
    if (mmrec_store_has_stopped(store, cursor->stream) ||
        !mmrec_store_reserve(store, buffer, cursor->stream, size, &cursor->string_offset)) {
        mmrec_buffer_release(buffer);
        return false;
    }
    if (cursor->next_size < cursor->largest_size)
        cursor->next_size *= 2;
    cursor->buffer = buffer;
    cursor->payload = buffer->bytes + MM_PAGE_HEADER_SIZE;
    cursor->published = &buffer->shared->filled;
    cursor->filled = buffer->shared->filled;
    cursor->capacity = size - MMREC_EXTENT_OVERHEAD;
    return true;
}

static void hand_over(struct mmrec_cursor *cursor, struct mmrec_profiler *profiler)
{
    struct mmrec_buffer *buffer = cursor->buffer;
    cursor->capacity = 0;
    cursor->buffer = NULL;
    if (buffer) {
        mmrec_extent_seal(buffer->bytes, buffer->shared->size, cursor->stream, cursor->filled);
        mmrec_flusher_submit(&profiler->flusher, buffer);
    }
}

struct advance {
    struct mmrec_cursor *cursor;
    struct mmrec_profiler *profiler;
    bool is_done;
};

static void advance(void *context)
{
    struct advance *job = context;
    struct mmrec_profiler *profiler = job->profiler;
    struct mmrec_flush_guard guard;
    if (!mmrec_flush_lock_enter(&profiler->flush_lock, &guard, !profiler->drops_when_full))
        return;
    hand_over(job->cursor, profiler);
    struct mmrec_buffer *fresh = obtain(job->cursor, profiler);
    job->is_done = fresh && start_extent(job->cursor, &profiler->store, fresh);
    mmrec_flush_lock_leave(&profiler->flush_lock, &guard);
}

/* Hands the buffer over and starts a new extent, with room for half a block at least. False means
 * that there is none to be had now. */
MMREC_OWN_FRAME static bool advance_cursor(struct mmrec_cursor *cursor,
                                           struct mmrec_profiler *profiler)
{
    bool is_hopeless =
        mmrec_store_has_stopped(&profiler->store, cursor->stream) ||
        (cursor->is_dropping && ++cursor->drops % DROPS_BETWEEN_TRIES &&
         cursor->own.shared->state != MMREC_BUFFER_FREE && !mmrec_pool_count_free(&profiler->pool));
    struct advance job = {cursor, profiler, false};
    if (cursor->buffer || !is_hopeless)
        mmrec_own_stack_run(advance, &job);
    return job.is_done;
}

void mmrec_cursor_vacate(struct mmrec_cursor *cursor, struct mmrec_profiler *profiler)
{
    hand_over(cursor, profiler);
    cursor->next_size = MMREC_BLOCK_SIZE;
}

/* Events */

void mmrec_lane_mend(struct mmrec_lane *lane)
{
    mmrec_meter_trip(&lane->meter); /* its clock may be half tied */
    if (lane->sums) {
        mmrec_sums_mend(lane);
        return;
    }
    struct mmrec_cursor *events = &lane->cursors[MM_STREAM_EVENTS];
    if (!events->buffer || !events->filled)
        return;
    mmrec_cursor_commit(events, events->filled);
    struct mmrec_side_lane *shared = lane->shared;
    uint32_t top = shared->depth - 1;
    if (top < MMREC_MOST_FRAMES &&
        mmrec_event_ends_scope(events->payload + events->filled - MMREC_EVENT_SIZE,
                               shared->frames[top].id, shared->frames[top].start))
        shared->depth = top;
}

bool mmrec_lane_take_over(struct mmrec_lane *lane, uintptr_t stack)
{
    /* A handler runs below the call that it interrupted, or on the alternate stack. */
    if (stack < lane->busy || mmrec_own_stack_is_in_use())
        return false;
    int saved_errno = errno;
    stack_t alternate;
    bool abandoned = sigaltstack(NULL, &alternate) == 0 && !(alternate.ss_flags & SS_ONSTACK);
    errno = saved_errno;
    if (abandoned)
        mmrec_lane_mend(lane);
    return abandoned;
}

int mmrec_lane_lose(struct mmrec_lane *lane)
{
    if (mmrec_lane_serial(lane))
        mmrec_store_add_lost(&lane->profiler->store, 1);
    return -ENOBUFS;
}

/* A thread that counts its own events leaves out those of the hand-over, and takes the new
 * extent's page faults with them. */
static bool advance_uncounted(struct mmrec_lane *lane, struct mmrec_cursor *cursor)
{
    uint64_t before = mmrec_meter_peek(&lane->meter);
    bool advanced = advance_cursor(cursor, lane->profiler);
    for (uint32_t at = cursor->filled; at < cursor->capacity; at += MMREC_BLOCK_SIZE / 2)
        ((volatile unsigned char *)cursor->payload)[at] = 0;
    /* A handler's readings from meanwhile must stay in the past. */
    if (!lane->shared->deferred_size)
        mmrec_meter_discount(&lane->meter, before);
    return advanced;
}

static bool is_past_detail(const struct mmrec_profiler *profiler)
{
    return profiler->budget_size && !profiler->store.is_exempt &&
           (profiler->ring.side || mmrec_profiler_lacks_room(profiler) ||
            profiler->store.budget->spent >= mmrec_budget_for_detail(profiler->budget_size));
}

/* A thread learns of the budget's end in the middle of an event, so it gets one more extent, and
 * adds up from its next reading of the clock on. */
static bool may_spend(struct mmrec_lane *lane, struct mmrec_cursor *cursor)
{
    struct mmrec_profiler *profiler = lane->profiler;
    if (!is_past_detail(profiler))
        return true;
    bool is_events = cursor->stream == MM_STREAM_EVENTS;
    if (is_events || !profiler->ring.side)
        cursor->next_size = MMREC_BLOCK_SIZE;
    bool is_last = profiler->adds_up && !lane->sums && !lane->is_shared && !lane->sums_failure &&
                   !lane->has_last_extent;
    if (is_last)
        mmrec_meter_trip(&lane->meter);
    lane->has_last_extent |= is_last && is_events;
    uint64_t spent = profiler->store.budget->spent;
    uint64_t excess = spent - mmrec_smaller(spent, profiler->budget_size);
    if (is_events
            ? !profiler->ring.side && (lane->may_overspend || is_last || !excess)
            : lane->may_overspend || (is_last && !cursor->buffer) || excess < MMREC_LABEL_ALLOWANCE)
        return true;
    mmrec_store_note_error(&profiler->store, lane->sums_failure ? lane->sums_failure : -EFBIG);
    return false;
}

bool mmrec_lane_advance(struct mmrec_lane *lane, struct mmrec_cursor *cursor)
{
    if (!may_spend(lane, cursor))
        return false;
    if (mmrec_meter_counts_events(&lane->meter) ? !advance_uncounted(lane, cursor)
                                                : !advance_cursor(cursor, lane->profiler))
        return false;
    if (cursor->stream == MM_STREAM_EVENTS) {
        bool own = cursor->buffer == &cursor->own;
        const char *mapping = own ? (char *)lane->shared : (char *)lane->profiler->store.header;
        lane->shared->events =
            (own ? lane->side_offset : 0) + (uint64_t)((char *)cursor->buffer->shared - mapping);
    }
    return true;
}

unsigned char *mmrec_lane_append(struct mmrec_lane *lane, enum mm_stream stream, const void *bytes,
                                 uint32_t size)
{
    struct mmrec_cursor *cursor = &lane->cursors[stream];
    if (!mmrec_cursor_has_room(cursor, size) && !mmrec_lane_advance(lane, cursor))
        return NULL;
    unsigned char *at = memcpy(cursor->payload + cursor->filled, bytes, size);
    mmrec_cursor_commit(cursor, cursor->filled + size);
    return at;
}

static void store_deferred(void *lane)
{
    sigset_t signals;
    mmrec_system_block_signals(&signals);
    mmrec_deferred_store(lane);
    mmrec_system_restore_signals(&signals);
}

/* What signal handlers have left is older than the sums, and only a ring has room for it later. */
static void start_sums(void *lane_pointer)
{
    struct mmrec_lane *lane = lane_pointer;
    if (lane->shared->deferred_size && !lane->profiler->ring.side)
        mmrec_deferred_store(lane);
    mmrec_sums_start(lane);
}

void mmrec_lane_check_budget(struct mmrec_lane *lane, uint64_t now)
{
    const struct mmrec_profiler *profiler = lane->profiler;
    if (!lane->sums && !lane->sums_failure && mmrec_lane_serial(lane) && profiler->adds_up &&
        (now >= MMREC_LAST_DETAIL_TIME || is_past_detail(profiler)))
        mmrec_shield_run(start_sums, lane);
    if (lane->sums)
        mmrec_ring_follow_time(lane, mmrec_larger(now, lane->shared->last_time));
}

static uint64_t read_slowly(struct mmrec_lane *lane)
{
    /* A slow read undoes a trip, so the causes of one are looked at after it. */
    uint64_t now = mmrec_meter_read_slowly(&lane->meter);
    const struct mmrec_sums *sums = lane->sums;
    mmrec_lane_check_budget(lane, now);
    if (lane->sums != sums)
        now = mmrec_meter_read_slowly(&lane->meter);
    while (lane->shared->deferred_size) {
        mmrec_own_stack_run(store_deferred, lane);
        now = mmrec_meter_read_slowly(&lane->meter);
    }
    if (lane->meter.faults)
        lane->profiler->store.header->faults |= lane->meter.faults;
    if (!lane->serial || lane->profiler->is_watched)
        mmrec_meter_trip(&lane->meter);
    return now;
}

uint64_t mmrec_lane_now(struct mmrec_lane *lane, bool entered)
{
    if (!entered)
        return mmrec_meter_peek(&lane->meter);
    uint64_t now;
    if (!mmrec_meter_is_quick(&lane->meter) || !mmrec_meter_read_quickly(&lane->meter, &now))
        now = read_slowly(lane);
    atomic_store_explicit(&lane->shared->last_time, now, memory_order_relaxed);
    return now;
}

void mmrec_lane_forgo_tsc(struct mmrec_lane *lane)
{
    if (!lane->meter.reads_clock)
        return;
    /* A scope that begins quickly leaves its time in its frame only. */
    const struct mmrec_side_lane *shared = lane->shared;
    uint32_t top = shared->depth - 1;
    uint64_t start = top < MMREC_MOST_FRAMES ? shared->frames[top].start : 0;
    uint64_t last = shared->last_time;
    mmrec_clock_forgo_tsc(&lane->meter.clock, start > last ? start : last);
    lane->profiler->store.header->facts |= MMREC_FACT_TSC_BAN;
}

int mmrec_lane_store(struct mmrec_lane *lane, const struct mmrec_group *group, bool entered)
{
    if (entered && lane->sums) {
        mmrec_sums_add_scopes(lane, group->bytes, group->size);
        return mmrec_sums_store(lane, group->bytes, group->size);
    }
    bool stored = entered
                      ? mmrec_lane_append(lane, MM_STREAM_EVENTS, group->bytes, group->size) != NULL
                      : mmrec_deferred_add(lane, group);
    return stored ? 0 : mmrec_lane_lose(lane);
}

void mmrec_lane_unwind(struct mmrec_lane *lane, uint32_t depth, uint64_t now)
{
    struct mmrec_side_lane *shared = lane->shared;
    for (uint32_t top = shared->depth; top > depth; shared->depth = top) {
        if (--top < MMREC_MOST_FRAMES && lane->sums) {
            uint64_t start = shared->frames[top].start;
            mmrec_sums_end_slowly(lane, top, shared->frames[top].id, start,
                                  now > start ? now : start, true);
            continue;
        }
        if (top >= MMREC_MOST_FRAMES || now > MM_LAST_TIME) {
            mmrec_lane_lose(lane);
            continue;
        }
        struct mmrec_group group = {0};
        mmrec_group_add_unfinished(&group, &lane->profiler->words, lane->scope_kind,
                                   shared->frames[top].id, lane->thread, shared->frames[top].start,
                                   now);
        mmrec_lane_store(lane, &group, true);
    }
}
