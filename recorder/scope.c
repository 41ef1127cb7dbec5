/* Begins and ends the macros' scopes. This is the path that has to cost little more than rdtsc,
 * which does not overlap with other work, so the two quick functions count their instructions.
 *
 * The caller holds a scope's start and its token, which is all that its event needs. The lane's
 * stack repeats the outermost scopes, for when their ends never come: after a crash, a longjmp or
 * a stop. The token of a scope in a frame is its string id, and its start finds the frame. That of
 * any other scope says more:
 *
 *     | 63  depth  44 | 43  low bits of the profiler's serial  38 | 37  string id  0 |
 */
#include "recorder/events.h"
#include "recorder/exact.h"
#include "recorder/live_tree.h"
#include "recorder/phrase.h"
#include "recorder/session.h"
#include "recorder/site.h"

enum {
    ID_BITS = 38,
    SERIAL_BITS = 6,
    /* The depth of a scope that the stack does not even count. */
    UNSTACKED = (1 << (64 - ID_BITS - SERIAL_BITS)) - 1,
};
_Static_assert(MM_FIRST_DIRECT_ID + MMREC_LARGEST_STRING_STREAM < UINT64_C(1) << ID_BITS,
               "every id fits in a token");

static const struct mmrec_scope no_scope;

static uint64_t frameless_token(const struct mmrec_lane *lane, uint32_t depth, mmrec_string id)
{
    return ((uint64_t)depth << SERIAL_BITS | lane->profiler->serial % (1 << SERIAL_BITS))
               << ID_BITS |
           id;
}

static inline uint32_t open_scopes(const struct mmrec_side_lane *shared)
{
    return atomic_load_explicit(&shared->depth, memory_order_relaxed);
}

static inline void set_open_scopes(struct mmrec_side_lane *shared, uint32_t depth)
{
    /* The frame before the depth that covers it, and an event before the depth that drops it. */
    atomic_store_explicit(&shared->depth, depth, memory_order_release);
}

static inline uint64_t frame_start(const struct mmrec_side_lane *shared, uint32_t depth)
{
    return atomic_load_explicit(&shared->frames[depth].start, memory_order_relaxed);
}

static inline struct mmrec_scope push_frame(struct mmrec_side_lane *shared, uint32_t depth,
                                            mmrec_string id, uint64_t start)
{
    atomic_store_explicit(&shared->frames[depth].id, id, memory_order_relaxed);
    atomic_store_explicit(&shared->frames[depth].start, start, memory_order_relaxed);
    set_open_scopes(shared, depth + 1);
    return (struct mmrec_scope){start, id};
}

static struct mmrec_scope push(struct mmrec_lane *lane, bool entered, mmrec_string id)
{
    uint64_t start = mmrec_lane_now(lane, entered);
    uint32_t depth = entered ? open_scopes(lane->shared) : UNSTACKED;
    if (depth < MMREC_MOST_FRAMES)
        return push_frame(lane->shared, depth, id, start);
    if (depth < UNSTACKED)
        set_open_scopes(lane->shared, depth + 1);
    return (struct mmrec_scope){start, frameless_token(lane, depth, id)};
}

/* Leaves the lane, if it was entered. */
static struct mmrec_scope begin(struct mmrec_lane *lane, bool entered, mmrec_string id)
{
    struct mmrec_scope scope = no_scope;
    if (id == MMREC_NO_STRING)
        mmrec_lane_lose(lane);
    else
        scope = push(lane, entered, id);
    if (entered)
        mmrec_lane_leave(lane);
    return scope;
}

__attribute__((noinline)) static struct mmrec_scope begin_slowly(struct mmrec_site *site,
                                                                 uintptr_t stack)
{
    struct mmrec_lane *lane = mmrec_session_lane();
    if (!lane)
        return mmrec_live_tree_begin(site->label, no_scope);
    bool entered = mmrec_lane_enter(lane, stack);
    return mmrec_live_tree_begin(site->label,
                                 begin(lane, entered, mmrec_site_label(site, lane, entered)));
}

/* For an entered lane with a quick meter. Leaves the lane if it succeeds. */
static inline bool push_quickly(struct mmrec_lane *lane, mmrec_string id, struct mmrec_scope *scope)
{
    struct mmrec_side_lane *shared = lane->shared;
    uint64_t start;
    uint32_t depth;
    if (MMREC_UNLIKELY(!mmrec_meter_read_quickly(&lane->meter, &start) ||
                       (depth = open_scopes(shared)) >= MMREC_MOST_FRAMES))
        return false;
    *scope = push_frame(shared, depth, id, start);
    mmrec_lane_leave(lane);
    return true;
}

MMREC_SERVED struct mmrec_scope mmrec_scope_begin(struct mmrec_site *site)
{
    struct mmrec_lane *lane = mmrec_thread.quick_lane;
    if (MMREC_UNLIKELY(!lane || mmrec_lane_is_busy(lane)))
        return begin_slowly(site, MMREC_STACK_ADDRESS());

    mmrec_lane_occupy(lane, MMREC_STACK_ADDRESS());
    mmrec_string id;
    struct mmrec_scope scope;
    if (MMREC_LIKELY(mmrec_site_lookup(site, lane, &id) && push_quickly(lane, id, &scope)))
        return scope;
    mmrec_lane_leave(lane);
    return begin_slowly(site, MMREC_STACK_ADDRESS());
}

/* The fields of a run-time label: texts, and perhaps a number after them. */
struct fields {
    const char *const *texts;
    size_t count;
    bool has_number;
    int64_t number;
};

__attribute__((noinline)) static mmrec_string store_fields(struct mmrec_lane *lane, bool entered,
                                                           struct fields fields)
{
    struct mmrec_text text;
    mmrec_text_init(&text, lane, entered);
    for (size_t i = 0; i < fields.count; i++) {
        if (i)
            mmrec_text_add_separator(&text);
        mmrec_text_add_field(&text, fields.texts[i]);
    }
    if (fields.has_number) {
        char digits[MMREC_DIGIT_LIMIT];
        mmrec_text_add_separator(&text);
        mmrec_text_add(&text, digits, (size_t)(mmrec_put_signed(digits, fields.number) - digits));
    }
    return mmrec_text_store(&text);
}

__attribute__((always_inline)) static inline mmrec_string intern_fields(struct mmrec_lane *lane,
                                                                        struct fields fields)
{
    struct mmrec_phrase phrase;
    if (!mmrec_phrase_init(&phrase, lane))
        return MMREC_NO_STRING;
    for (size_t i = 0; i < fields.count; i++)
        mmrec_phrase_add_field(&phrase, fields.texts[i]);
    if (fields.has_number)
        mmrec_phrase_add_number(&phrase, fields.number);
    return MMREC_UNLIKELY(phrase.refusal) ? store_fields(lane, true, fields)
                                          : mmrec_phrase_intern(&phrase, lane);
}

__attribute__((always_inline)) static inline struct mmrec_scope begin_fields(struct fields fields,
                                                                             uintptr_t stack)
{
    struct mmrec_lane *lane = mmrec_session_lane();
    if (!lane)
        return mmrec_live_tree_begin(fields.texts[0], no_scope);
    bool entered = mmrec_lane_enter(lane, stack);
    mmrec_string id = entered ? intern_fields(lane, fields) : store_fields(lane, false, fields);
    struct mmrec_scope scope;
    if (MMREC_LIKELY(entered && id != MMREC_NO_STRING && mmrec_meter_is_quick(&lane->meter) &&
                     push_quickly(lane, id, &scope)))
        return scope;
    return mmrec_live_tree_begin(fields.texts[0], begin(lane, entered, id));
}

MMREC_SERVED struct mmrec_scope mmrec_scope_begin_texts(const char *const *texts, size_t count)
{
    return count ? begin_fields((struct fields){texts, count, false, 0}, MMREC_STACK_ADDRESS())
                 : no_scope;
}

MMREC_SERVED struct mmrec_scope mmrec_scope_begin_number(const char *label, int64_t number)
{
    return begin_fields((struct fields){&label, 1, true, number}, MMREC_STACK_ADDRESS());
}

/* Finds a scope's depth. There is none if it began on another thread or in an earlier recording,
 * or if it was ended as unfinished when a scope around it ended. */
static bool locate(const struct mmrec_lane *lane, struct mmrec_scope scope, mmrec_string id,
                   uint32_t *depth)
{
    uint32_t open = open_scopes(lane->shared);
    if (scope.token != id) {
        *depth = (uint32_t)(scope.token >> (ID_BITS + SERIAL_BITS));
        return scope.token == frameless_token(lane, *depth, id) &&
               (*depth < open || *depth == UNSTACKED);
    }
    for (*depth = open < MMREC_MOST_FRAMES ? open : MMREC_MOST_FRAMES; (*depth)--;)
        if (frame_start(lane->shared, *depth) == scope.start &&
            lane->shared->frames[*depth].id == id)
            return true;
    return false;
}

static void end(struct mmrec_scope scope, uintptr_t stack)
{
    struct mmrec_lane *lane = mmrec_session_open_lane();
    mmrec_string id = scope.token & ((UINT64_C(1) << ID_BITS) - 1);
    uint32_t depth;
    if (!lane || !id || !locate(lane, scope, id, &depth))
        return;

    bool entered = mmrec_lane_enter(lane, stack);
    uint64_t now = mmrec_lane_now(lane, entered);
    now = now > scope.start ? now : scope.start;
    if (entered && depth != UNSTACKED)
        mmrec_lane_unwind(lane, depth + 1, now);
    struct mmrec_event event = {lane->scope_kind, id, MMREC_THIS_THREAD};
    mmrec_events_record(lane, entered,
                        &(struct mmrec_record){MMREC_TYPE_INTERVAL, event, scope.start, now});
    if (depth != UNSTACKED)
        set_open_scopes(lane->shared, depth);
    if (entered)
        mmrec_lane_leave(lane);
}

__attribute__((noinline)) static void end_slowly(struct mmrec_scope scope, uintptr_t stack)
{
    end(scope, stack);
    mmrec_live_tree_end(scope);
}

MMREC_SERVED void mmrec_scope_end(struct mmrec_scope scope)
{
    struct mmrec_lane *lane = mmrec_thread.quick_lane;
    if (MMREC_UNLIKELY(!lane || mmrec_lane_is_busy(lane))) {
        end_slowly(scope, MMREC_STACK_ADDRESS());
        return;
    }

    mmrec_lane_occupy(lane, MMREC_STACK_ADDRESS());
    struct mmrec_side_lane *shared = lane->shared;
    struct mmrec_cursor *events = &lane->cursors[MM_STREAM_EVENTS];
    uint64_t now;
    uint32_t depth;
    if (MMREC_UNLIKELY(!mmrec_meter_read_quickly(&lane->meter, &now) ||
                       (depth = open_scopes(shared) - 1) >= MMREC_MOST_FRAMES ||
                       frame_start(shared, depth) != scope.start || now < scope.start ||
                       !mmrec_cursor_has_room(events, MMREC_EVENT_SIZE))) {
        mmrec_lane_leave(lane);
        end_slowly(scope, MMREC_STACK_ADDRESS());
        return;
    }
    uint32_t filled = events->filled;
    mmrec_event_encode(events->payload + filled, lane->scope_kind, scope.token, lane->thread,
                       scope.start, now);
    mmrec_cursor_commit(events, filled + MMREC_EVENT_SIZE);
    atomic_store_explicit(&shared->last_time, now, memory_order_relaxed);
    set_open_scopes(shared, depth);
    mmrec_lane_leave(lane);
}
