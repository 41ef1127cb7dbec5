/* A lane's stack of open scopes, for the macros and for the function hooks. */
#ifndef MMREC_API_SCOPE_H
#define MMREC_API_SCOPE_H

#include "recorder/lanes/event_writer.h"
#include "recorder/lanes/sums.h"

/* Opens a scope, or counts it as lost if id is MMREC_NO_STRING. */
struct mmrec_scope mmrec_scope_push(struct mmrec_lane *lane, bool entered, mmrec_string id);

/* Ends a scope that is still open, and as unfinished those inside it. now may be MMREC_NOW. */
void mmrec_scope_pop(struct mmrec_lane *lane, bool entered, struct mmrec_scope scope,
                     enum mmrec_event_type type, uint64_t now);

static inline uint32_t mmrec_open_scopes(const struct mmrec_side_lane *shared)
{
    return atomic_load_explicit(&shared->depth, memory_order_relaxed);
}

static inline void mmrec_set_open_scopes(struct mmrec_side_lane *shared, uint32_t depth)
{
    /* The frame before the depth that covers it, and an event before the depth that drops it. */
    atomic_store_explicit(&shared->depth, depth, memory_order_release);
}

static inline uint64_t mmrec_frame_start(const struct mmrec_side_lane *shared, uint32_t depth)
{
    return atomic_load_explicit(&shared->frames[depth].start, memory_order_relaxed);
}

static inline struct mmrec_scope mmrec_push_frame(struct mmrec_side_lane *shared, uint32_t depth,
                                                  mmrec_string id, uint64_t start)
{
    atomic_store_explicit(&shared->frames[depth].id, id, memory_order_relaxed);
    atomic_store_explicit(&shared->frames[depth].start, start, memory_order_relaxed);
    mmrec_set_open_scopes(shared, depth + 1);
    return (struct mmrec_scope){start, id};
}

/* What the quick paths do before a scope's frame, in an occupied lane. False means that the scope
 * is one for mmrec_scope_push(). */
static inline bool mmrec_scope_prepare_quickly(struct mmrec_lane *lane, uint32_t depth,
                                               mmrec_string id)
{
    struct mmrec_sums *sums = lane->sums;
    if (MMREC_LIKELY(!sums))
        return true;
    struct mmrec_sum_node *node = mmrec_sums_find(sums, depth, id);
    if (MMREC_LIKELY(node))
        mmrec_sums_begin(sums, depth, node, 0);
    return node;
}

/* For an occupied lane: the scope's depth, if it is the innermost and has a frame. */
static inline bool mmrec_scope_is_on_top(const struct mmrec_lane *lane, uint64_t start,
                                         uint32_t *depth)
{
    const struct mmrec_side_lane *shared = lane->shared;
    return (*depth = mmrec_open_scopes(shared) - 1) < MMREC_MOST_FRAMES &&
           mmrec_frame_start(shared, *depth) == start;
}

static inline bool mmrec_scope_read_end(const struct mmrec_lane *lane, uint64_t start,
                                        uint64_t *now)
{
    return mmrec_meter_read_quickly(&lane->meter, now) && *now >= start;
}

/* mmrec_scope_pop_quickly() for a lane that adds up. */
bool mmrec_scope_pop_summed(struct mmrec_lane *lane, struct mmrec_scope scope);

/* For an occupied lane with a quick meter, which does not add up. False means that nothing was
 * done.
 */
static inline bool mmrec_scope_pop_quickly(struct mmrec_lane *lane, struct mmrec_scope scope)
{
    struct mmrec_side_lane *shared = lane->shared;
    struct mmrec_cursor *events = &lane->cursors[MM_STREAM_EVENTS];
    uint64_t now;
    uint32_t depth;
    if (MMREC_UNLIKELY(!mmrec_scope_is_on_top(lane, scope.start, &depth) ||
                       !mmrec_cursor_has_room(events, MMREC_EVENT_SIZE) ||
                       !mmrec_scope_read_end(lane, scope.start, &now)))
        return false;
    uint32_t filled = events->filled;
    mmrec_event_encode(events->payload + filled, lane->scope_kind, scope.token, lane->thread,
                       scope.start, now);
    /* last_time is stored before the event: after a death in between, the scopes around this one
     * must not end earlier than it. */
    atomic_store_explicit(&shared->last_time, now, memory_order_relaxed);
    mmrec_cursor_commit(events, filled + MMREC_EVENT_SIZE);
    mmrec_set_open_scopes(shared, depth);
    return true;
}

#endif
