/* A profiler's lanes: creates them, lends them to threads and takes them back. */
#include "recorder/lanes/lane.h"

#include <errno.h>

#include "recorder/lanes/sums.h"
#include "recorder/os/own_stack.h"

_Static_assert(sizeof(struct mmrec_side_lane) <= MMREC_OWN_BUFFERS_START,
               "buffers follow the lane");

static void publish(struct mmrec_lane *lane, struct mmrec_profiler *profiler)
{
    struct mmrec_side_header *header = profiler->store.header;
    uint64_t first_offset = header->first_lane;
    do
        lane->shared->next = first_offset;
    while (!atomic_compare_exchange_weak(&header->first_lane, &first_offset, lane->side_offset));

    struct mmrec_lane *first = profiler->lanes;
    do
        lane->next_of_profiler = first;
    while (!atomic_compare_exchange_weak(&profiler->lanes, &first, lane));
}

enum {
    SMALLEST_CUT_POOL = 2 << 20
};

/* Each thread may have an extent of each stream when the budget ends. */
static uint32_t find_largest_extent(const struct mmrec_profiler *profiler)
{
    uint32_t size = MMREC_PAGE_SIZE;
    while (size > MMREC_BLOCK_SIZE && profiler->budget_size &&
           (size > profiler->budget_size / 32 ||
            (profiler->ring.side && size > MMREC_OWN_BUFFER_SIZE)))
        size /= 2;
    return size;
}

void mmrec_profiler_set_budget(struct mmrec_profiler *profiler, struct mmrec_budget *shared,
                               uint64_t size)
{
    profiler->budget_size = size;
    /* On a small disk, a whole pool would take the budget's space. */
    profiler->pool.limit = (uint32_t)mmrec_smaller(
        profiler->pool.limit, mmrec_larger(size / 4, SMALLEST_CUT_POOL) / MMREC_PAGE_SIZE);
    profiler->store.budget = shared ? shared : &profiler->own_budget;
    profiler->store.budget->spent += mmrec_frontier_file(profiler->store.header->frontier);
}

void *mmrec_profiler_extend(struct mmrec_profiler *profiler, size_t size, uint64_t *offset)
{
    struct mmrec_flush_guard guard;
    if (!mmrec_flush_lock_enter(&profiler->flush_lock, &guard, true)) {
        errno = EBUSY;
        return NULL;
    }
    void *bytes = mmrec_flusher_extend(&profiler->flusher, size, offset);
    guard.saved_errno = errno;
    mmrec_flush_lock_leave(&profiler->flush_lock, &guard);
    return bytes;
}

/* A new lane, locked. Call it inside the flush lock. */
static struct mmrec_lane *create(struct mmrec_profiler *profiler, bool is_shared)
{
    struct mmrec_lane *lane = mmrec_system_map_unforked(sizeof *lane);
    unsigned char *bytes =
        lane ? mmrec_flusher_extend(&profiler->flusher, MMREC_LANE_SHARED_SIZE, &lane->side_offset)
             : NULL;
    if (!bytes) {
        mmrec_store_note_error(&profiler->store, -errno);
        mmrec_system_unmap(lane, sizeof *lane);
        return NULL;
    }
    lane->shared = (void *)bytes;
    lane->profiler = profiler;
    lane->serial = profiler->serial;
    lane->site_tag = (uint64_t)profiler->serial << MMREC_SITE_VALUE_BITS;
    lane->scope_kind = profiler->words.ids[MMREC_WORD_SCOPE];
    lane->is_shared = is_shared;
    lane->lock = 1;
    for (enum mm_stream stream = 0; stream < MM_STREAM_COUNT; stream++) {
        size_t at = MMREC_OWN_BUFFERS_START + (size_t)stream * MMREC_OWN_BUFFER_SIZE;
        lane->shared->own[stream].data = lane->side_offset + at;
        lane->cursors[stream] = (struct mmrec_cursor){
            .stream = stream,
            .next_size = MMREC_BLOCK_SIZE,
            .largest_size = find_largest_extent(profiler),
            .own = {&lane->shared->own[stream], bytes + at, .capacity = MMREC_OWN_BUFFER_SIZE},
        };
    }
    publish(lane, profiler);
    return lane;
}

static struct mmrec_lane *find_free(struct mmrec_profiler *profiler)
{
    for (struct mmrec_lane *lane = profiler->lanes; lane; lane = lane->next_of_profiler)
        if (!lane->is_shared && mmrec_lock_try(&lane->lock))
            return lane;
    return NULL;
}

static void start_thread(struct mmrec_lane *lane, struct mmrec_profiler *profiler)
{
    lane->shared->thread = lane->thread = mmrec_system_thread_id();
    lane->sums_failure = 0;
    lane->has_last_extent = false;
    uint32_t bucket = lane->thread % MMREC_THREAD_ID_BUCKETS;
    lane->shared->last_time = profiler->endings[bucket].time;
    mmrec_meter_init(&lane->meter, &profiler->counter, lane->shared->last_time);
    struct mmrec_cursor *events = &lane->cursors[MM_STREAM_EVENTS];
    if (events->buffer && events->buffer->shared->offset < profiler->endings[bucket].extent)
        mmrec_cursor_vacate(events, profiler);
}

static void raise_to(_Atomic uint64_t *highest, uint64_t value)
{
    uint64_t known = *highest;
    while (known < value && !atomic_compare_exchange_weak(highest, &known, value))
        continue;
}

static void end_thread(struct mmrec_lane *lane, struct mmrec_profiler *profiler, uint64_t now)
{
    if (lane->end_calls)
        lane->end_calls(lane, now);
    mmrec_lane_unwind(lane, 0, now);
    if (lane->sums)
        mmrec_sums_stop(lane);
    const struct mmrec_buffer *buffer = lane->cursors[MM_STREAM_EVENTS].buffer;
    uint32_t bucket = lane->thread % MMREC_THREAD_ID_BUCKETS;
    raise_to(&profiler->endings[bucket].time, now);
    raise_to(&profiler->endings[bucket].extent,
             buffer ? buffer->shared->offset
                    : mmrec_frontier_file(profiler->store.header->frontier));
}

static void release(struct mmrec_lane *lane, uint64_t now)
{
    struct mmrec_profiler *profiler = lane->profiler;
    bool is_open = mmrec_lane_serial(lane);
    if (is_open)
        end_thread(lane, profiler, now);
    mmrec_meter_finish(&lane->meter);
    struct mmrec_flush_guard guard;
    if (!is_open || !mmrec_flush_lock_enter(&profiler->flush_lock, &guard, true))
        return;
    /* The next thread goes on filling the lane's buffers, unless the pool needs its pages back. */
    bool keeps_pages = mmrec_pool_is_roomy(&profiler->pool);
    for (enum mm_stream stream = 0; !keeps_pages && stream < MM_STREAM_COUNT; stream++)
        if (lane->cursors[stream].buffer != &lane->cursors[stream].own)
            mmrec_cursor_vacate(&lane->cursors[stream], profiler);
    mmrec_flush_lock_leave(&profiler->flush_lock, &guard);
    mmrec_lane_leave(lane);
    mmrec_lock_release(&lane->lock);
}

void mmrec_lane_release(struct mmrec_lane *lane)
{
    lane->late_thread = 0;
    if (mmrec_lane_serial(lane) && mmrec_lane_is_busy(lane))
        mmrec_lane_mend(lane);
    release(lane, mmrec_lane_serial(lane) ? mmrec_lane_now(lane, true) : 0);
}

void mmrec_lanes_reclaim(struct mmrec_profiler *profiler)
{
    for (struct mmrec_lane *lane = profiler->lanes; lane; lane = lane->next_of_profiler) {
        uint32_t thread = lane->late_thread;
        if (thread && mmrec_system_thread_is_gone(thread) &&
            atomic_compare_exchange_strong(&lane->late_thread, &thread, 0)) {
            release(lane, lane->shared->last_time);
            profiler->references--; /* the thread's, and not the last: the caller has one */
        }
    }
}

struct mmrec_lane *mmrec_lane_acquire(struct mmrec_profiler *profiler)
{
    mmrec_lanes_reclaim(profiler);
    struct mmrec_flush_guard guard;
    if (!mmrec_flush_lock_enter(&profiler->flush_lock, &guard, true))
        return NULL;
    struct mmrec_lane *lane = find_free(profiler);
    if (!lane)
        lane = create(profiler, false);
    if (lane)
        start_thread(lane, profiler);
    mmrec_flush_lock_leave(&profiler->flush_lock, &guard);
    return lane;
}

/* While shared_in_use is set, the thread's signal handlers must not wait for a shared lane. */
static MMREC_THREAD_LOCAL struct mmrec_lane *volatile shared_in_use;

struct vacancy {
    struct mmrec_profiler *profiler;
    _Atomic(struct mmrec_lane *) *slot;
};

static void create_shared(void *context)
{
    const struct vacancy *vacancy = context;
    struct mmrec_profiler *profiler = vacancy->profiler;
    struct mmrec_flush_guard guard;
    if (!mmrec_flush_lock_enter(&profiler->flush_lock, &guard, true))
        return;
    struct mmrec_lane *lane = create(profiler, true);
    mmrec_flush_lock_leave(&profiler->flush_lock, &guard);
    if (lane) {
        mmrec_lock_release(&lane->lock);
        struct mmrec_lane *none = NULL;
        atomic_compare_exchange_strong(vacancy->slot, &none, lane);
    }
}

struct mmrec_lane *mmrec_lane_lock_shared(struct mmrec_profiler *profiler, uint32_t thread)
{
    if (shared_in_use)
        return NULL;
    _Atomic(struct mmrec_lane *) *slot = &profiler->shared_lanes[thread % MMREC_SHARED_LANES];
    if (!*slot)
        mmrec_own_stack_run(create_shared, &(struct vacancy){profiler, slot});
    struct mmrec_lane *lane = *slot;
    if (!lane)
        return NULL;
    shared_in_use = lane;
    /* A signal handler may have jumped out of the holder, and then nobody waits twice. */
    bool is_locked = lane->is_stuck ? mmrec_lock_try(&lane->lock) : mmrec_lock_take(&lane->lock);
    if (lane->is_stuck == is_locked)
        lane->is_stuck = !is_locked;
    if (is_locked && mmrec_lane_serial(lane))
        return lane;
    if (is_locked)
        mmrec_lock_release(&lane->lock);
    return shared_in_use = NULL;
}

void mmrec_lane_unlock_shared(struct mmrec_lane *lane)
{
    mmrec_lock_release(&lane->lock);
    shared_in_use = NULL;
}

struct mmrec_lane *mmrec_lane_shared_in_use(const struct mmrec_profiler *profiler)
{
    /* After a signal handler has jumped out of an event, shared_in_use may point to a lane that
     * was freed since. */
    for (size_t i = 0; shared_in_use && i < MMREC_SHARED_LANES; i++)
        if (profiler->shared_lanes[i] == shared_in_use)
            return shared_in_use;
    return NULL;
}

void mmrec_lanes_trip(struct mmrec_profiler *profiler)
{
    for (struct mmrec_lane *lane = profiler->lanes; lane; lane = lane->next_of_profiler)
        mmrec_meter_trip(&lane->meter);
}

void mmrec_lanes_close(struct mmrec_profiler *profiler)
{
    for (struct mmrec_lane *lane = profiler->lanes; lane; lane = lane->next_of_profiler)
        lane->serial = 0;
    mmrec_lanes_trip(profiler);
}

void mmrec_lanes_destroy(struct mmrec_profiler *profiler)
{
    for (struct mmrec_lane *lane = profiler->lanes, *next; lane; lane = next) {
        next = lane->next_of_profiler;
        mmrec_sums_destroy(lane->sums_memory, profiler);
        mmrec_system_unmap(lane->spill, MMREC_SPILL_SIZE);
        mmrec_system_unmap(lane->shared, MMREC_LANE_SHARED_SIZE);
        mmrec_system_unmap(lane, sizeof *lane);
    }
}
