/* Stores events in a lane, in the order in which they end, whatever signals interrupt. */
#include "recorder/lanes/lane.h"

#include <errno.h>

#include "recorder/os/own_stack.h"

void mmrec_lane_mend(struct mmrec_lane *lane)
{
    mmrec_meter_trip(&lane->meter); /* its clock may be half tied */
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

static void lose(struct mmrec_lane *lane, uint64_t count)
{
    if (mmrec_lane_serial(lane))
        mmrec_store_add_lost(&lane->profiler->store, count);
}

int mmrec_lane_lose(struct mmrec_lane *lane)
{
    lose(lane, 1);
    return -ENOBUFS;
}

/* A thread that counts its own events leaves out those of the hand-over, and takes the new
 * extent's page faults with them. */
static bool advance_uncounted(struct mmrec_lane *lane, struct mmrec_cursor *cursor)
{
    uint64_t before = mmrec_meter_peek(&lane->meter);
    bool advanced = mmrec_cursor_advance(cursor, lane->profiler);
    for (uint32_t at = cursor->filled; at < cursor->capacity; at += MMREC_BLOCK_SIZE / 2)
        ((volatile unsigned char *)cursor->payload)[at] = 0;
    /* A handler's readings from meanwhile must stay in the past. */
    if (!lane->shared->deferred_size)
        mmrec_meter_discount(&lane->meter, before);
    return advanced;
}

bool mmrec_lane_advance(struct mmrec_lane *lane, struct mmrec_cursor *cursor)
{
    if (mmrec_meter_counts_events(&lane->meter) ? !advance_uncounted(lane, cursor)
                                                : !mmrec_cursor_advance(cursor, lane->profiler))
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

static bool defer(struct mmrec_lane *lane, const struct mmrec_group *group)
{
    struct mmrec_side_lane *shared = lane->shared;
    uint32_t at = shared->deferred_size;
    do {
        if (at + group->size > sizeof shared->deferred)
            return false;
    } while (!atomic_compare_exchange_weak(&shared->deferred_size, &at, at + group->size));
    memcpy(shared->deferred + at, group->bytes, group->size);
    lane->deferred_groups++;
    mmrec_meter_trip(&lane->meter);
    return true;
}

static void store_deferred(void *lane_pointer)
{
    struct mmrec_lane *lane = lane_pointer;
    struct mmrec_side_lane *shared = lane->shared;
    sigset_t signals;
    mmrec_system_block_signals(&signals);
    uint32_t size = shared->deferred_size;
    if (!mmrec_lane_append(lane, MM_STREAM_EVENTS, shared->deferred, size))
        lose(lane, lane->deferred_groups);
    shared->deferred_size = 0;
    lane->deferred_groups = 0;
    memset(shared->deferred, 0, size);
    mmrec_system_restore_signals(&signals);
}

static uint64_t read_slowly(struct mmrec_lane *lane)
{
    /* A slow read undoes a trip, so the causes of one are looked at after it. */
    uint64_t now = mmrec_meter_read_slowly(&lane->meter);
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
    bool stored = entered
                      ? mmrec_lane_append(lane, MM_STREAM_EVENTS, group->bytes, group->size) != NULL
                      : defer(lane, group);
    return stored ? 0 : mmrec_lane_lose(lane);
}

void mmrec_lane_unwind(struct mmrec_lane *lane, uint32_t depth, uint64_t now)
{
    struct mmrec_side_lane *shared = lane->shared;
    for (uint32_t top = shared->depth; top > depth; shared->depth = top) {
        if (--top >= MMREC_MOST_FRAMES || now > MM_LAST_TIME) {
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
