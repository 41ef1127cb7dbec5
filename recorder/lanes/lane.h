/* A lane is everything that one thread needs to record to one profiler: its meter, its cursors
 * and its stack of open scopes. Lanes outlive their threads and are reused.
 *
 * Only a signal handler can compete for a lane. One that finds it busy defers its events; see
 * deferred.h.
 *
 * Whatever needs the thread's attention (deferred events, a close, a fork, live trees) also trips
 * its meter. So the test that the clock needs anyway is the only one that the fast path makes for
 * them. */
#ifndef MMREC_LANES_LANE_H
#define MMREC_LANES_LANE_H

#include "counters/meter.h"
#include "recorder/lanes/profiler.h"

/* Where a lane appends to one stream. */
struct mmrec_cursor {
    unsigned char *payload;
    _Atomic uint32_t *published;
    uint32_t filled;
    uint32_t capacity; /* 0 while it has no buffer */
    uint32_t next_size;
    uint32_t largest_size;
    enum mm_stream stream;
    bool is_dropping; /* it found no buffer last time, and will not wait for one again */
    uint32_t drops;
    uint64_t dropping_since;
    uint64_t string_offset;
    struct mmrec_buffer *buffer;
    struct mmrec_buffer own;
};

/* Hands the buffer over, if there is one, and starts small next time. Call it inside the flush
 * lock. */
void mmrec_cursor_vacate(struct mmrec_cursor *cursor, struct mmrec_profiler *profiler);

static inline bool mmrec_cursor_has_room(const struct mmrec_cursor *cursor, uint32_t size)
{
    return cursor->filled + size <= cursor->capacity;
}

static inline mmrec_string mmrec_cursor_string_id(const struct mmrec_cursor *cursor,
                                                  uint32_t offset)
{
    return MM_FIRST_DIRECT_ID + cursor->string_offset + offset;
}

static inline void mmrec_cursor_commit(struct mmrec_cursor *cursor, uint32_t filled)
{
    cursor->filled = filled;
    /* The bytes, before the count that tells a flush or a reader of the side file about them. */
    atomic_store_explicit(cursor->published, filled, memory_order_release);
}

enum {
    MMREC_SITE_VALUE_BITS = 40,
    MMREC_LABEL_HINT_BITS = 12,
    /* A longer string is a chain of pieces, each of which starts with a reference to the one
     * before. This also stays clear of a fault in measureme, which misreads a string that starts
     * with a reference and is as long as its own offset: the head of a profile is longer than a
     * piece. */
    MMREC_PIECE_SIZE = 2048,
    /* A lane's part of the side file. */
    MMREC_OWN_BUFFERS_START = 6 * MMREC_BLOCK_SIZE,
    MMREC_LANE_SHARED_SIZE = MMREC_OWN_BUFFERS_START + MM_STREAM_COUNT * MMREC_OWN_BUFFER_SIZE,
};

/* A forked child finds the whole struct zeroed, and so not open. thread.c says how an
 * interrupted event survives that. */
struct mmrec_lane {
    _Atomic uintptr_t busy;  /* the stack address of the call that is using it, or 0 */
    _Atomic uint32_t serial; /* the profiler's, or 0 once that is closed */
    uint32_t thread;
    uint64_t site_tag; /* the profiler's serial, as the cache of a site has it */
    uint64_t scope_kind;
    struct mmrec_side_lane *shared;
    struct mmrec_sums *sums; /* while its thread adds up; see sums.h */
    struct mmrec_cursor cursors[MM_STREAM_COUNT];
    struct mmrec_meter meter;
    /* What the function hooks keep, if they use the lane, and how they end a thread's calls. */
    struct mmrec_call_stack *calls;
    void (*end_calls)(struct mmrec_lane *lane, uint64_t now);

    struct mmrec_profiler *profiler;
    uint64_t side_offset;
    struct mmrec_sums *sums_memory; /* which outlasts the threads */
    int sums_failure;               /* why the thread cannot add up: a negative errno, or 0 */
    bool has_last_extent;           /* of events before it adds up */
    bool may_overspend;             /* the next extent is had even past the budget */
    bool lacks_spill;               /* none could be had */
    unsigned char *spill;           /* of struct mmrec_side_lane, or NULL */
    _Atomic uint32_t lock; /* held by its thread for life; in a shared lane, for one event */
    bool is_shared;
    _Atomic bool is_stuck;
    /* The lane's thread, if that thread took the lane after its exit hook had run, and so may
     * never release it. */
    _Atomic uint32_t late_thread;
    struct mmrec_lane *next_of_profiler;
    struct mmrec_lane *next_of_thread;
    uint32_t dynamic_label_hints[1 << MMREC_LABEL_HINT_BITS]; /* see dynamic_label.h */
    unsigned char piece[MMREC_PIECE_SIZE];                    /* see string_writer.h */
};

/* A lane for the calling thread, or NULL. */
struct mmrec_lane *mmrec_lane_acquire(struct mmrec_profiler *profiler);
/* Ends the thread's open scopes, and frees the lane for another thread. */
void mmrec_lane_release(struct mmrec_lane *lane);

/* Releases the lanes of late threads that are gone. */
void mmrec_lanes_reclaim(struct mmrec_profiler *profiler);

/* The lane for an explicit thread id, locked; or NULL. */
struct mmrec_lane *mmrec_lane_lock_shared(struct mmrec_profiler *profiler, uint32_t thread);
void mmrec_lane_unlock_shared(struct mmrec_lane *lane);
/* The shared lane that the calling thread holds or waits for, or NULL. */
struct mmrec_lane *mmrec_lane_shared_in_use(const struct mmrec_profiler *profiler);

/* Sends every thread to the slow path for its next event. */
void mmrec_lanes_trip(struct mmrec_profiler *profiler);

/* Tells every thread that the profiler is closed, and later frees its lanes. */
void mmrec_lanes_close(struct mmrec_profiler *profiler);
void mmrec_lanes_destroy(struct mmrec_profiler *profiler);

static inline uint32_t mmrec_lane_serial(const struct mmrec_lane *lane)
{
    return atomic_load_explicit(&lane->serial, memory_order_relaxed);
}

static inline bool mmrec_lane_is_busy(const struct mmrec_lane *lane)
{
    return atomic_load_explicit(&lane->busy, memory_order_relaxed);
}

/* Completes the event, if any, that a call had stored when a signal handler jumped out of it. */
void mmrec_lane_mend(struct mmrec_lane *lane);

/* Succeeds if the call that made the lane busy is gone, because a signal handler jumped out. */
bool mmrec_lane_take_over(struct mmrec_lane *lane, uintptr_t stack);

#define MMREC_STACK_ADDRESS() ((uintptr_t)__builtin_dwarf_cfa())

static inline void mmrec_lane_occupy(struct mmrec_lane *lane, uintptr_t stack)
{
    atomic_store_explicit(&lane->busy, stack, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst); /* the flag, before any use of the lane */
}

/* False means that the caller has interrupted the lane's use, and may only defer events. stack is
 * MMREC_STACK_ADDRESS() of the function that the host called. */
static inline bool mmrec_lane_enter(struct mmrec_lane *lane, uintptr_t stack)
{
    if (MMREC_UNLIKELY(mmrec_lane_is_busy(lane)) && !mmrec_lane_take_over(lane, stack))
        return false;
    mmrec_lane_occupy(lane, stack);
    return true;
}

static inline void mmrec_lane_leave(struct mmrec_lane *lane)
{
    atomic_signal_fence(memory_order_seq_cst); /* every use of the lane, before the flag */
    atomic_store_explicit(&lane->busy, 0, memory_order_relaxed);
}

/* The time for an event. With the lane entered, all that was deferred before it is stored first. */
uint64_t mmrec_lane_now(struct mmrec_lane *lane, bool entered);

/* Makes the thread of an entered lane add up, if the time for that has come. */
void mmrec_lane_check_budget(struct mmrec_lane *lane, uint64_t now);

/* Makes the lane's thread, which is the caller, read the clock by the system call from now on. */
void mmrec_lane_forgo_tsc(struct mmrec_lane *lane);

/* Gives one of the lane's cursors a new extent, if there is one to be had. */
bool mmrec_lane_advance(struct mmrec_lane *lane, struct mmrec_cursor *cursor);

/* Appends to a stream of a lane that is entered or locked. Returns where, or NULL. */
unsigned char *mmrec_lane_append(struct mmrec_lane *lane, enum mm_stream stream, const void *bytes,
                                 uint32_t size);

/* Stores or defers a group, or else counts it as lost and returns -ENOBUFS. */
int mmrec_lane_store(struct mmrec_lane *lane, const struct mmrec_group *group, bool entered);

/* Counts one event as lost, unless the profiler is closed. Returns -ENOBUFS. */
int mmrec_lane_lose(struct mmrec_lane *lane);

/* Ends the open scopes above depth at time now, and marks them unfinished. */
void mmrec_lane_unwind(struct mmrec_lane *lane, uint32_t depth, uint64_t now);

#endif
