/* Begins and ends the macros' scopes. This is the path that has to cost little more than rdtsc.
 *
 * The caller holds a scope's start and its token, which is all that its event needs:
 *
 *     | 63  depth  44 | 43  low bits of the profiler's serial  38 | 37  string id  0 |
 *
 * The lane's stack repeats the outermost scopes, for when their ends never come: after a crash, a
 * longjmp or a stop. */
#include "recorder/events.h"
#include "recorder/session.h"
#include "recorder/site.h"
#include "recorder/text.h"

enum {
    ID_BITS = 38,
    SERIAL_BITS = 6,
    /* The depth of a scope that is not on the stack. */
    UNSTACKED = (1 << (64 - ID_BITS - SERIAL_BITS)) - 1,
};
_Static_assert(MM_FIRST_DIRECT_ID + MMREC_LARGEST_STRING_STREAM < UINT64_C(1) << ID_BITS,
               "every id fits in a token");

static const struct mmrec_scope no_scope;

static inline uint64_t place(const struct mmrec_lane *lane, uint32_t depth)
{
    return (uint64_t)depth << SERIAL_BITS | lane->open_serial % (1 << SERIAL_BITS);
}

static inline mmrec_string id_of(struct mmrec_scope scope)
{
    return scope.token & ((UINT64_C(1) << ID_BITS) - 1);
}

static inline uint32_t depth_of(struct mmrec_scope scope)
{
    return (uint32_t)(scope.token >> (ID_BITS + SERIAL_BITS));
}

static inline uint32_t open_scopes(const struct mmrec_lane *lane)
{
    return atomic_load_explicit(&lane->shared->depth, memory_order_relaxed);
}

static inline void set_open_scopes(struct mmrec_lane *lane, uint32_t depth)
{
    /* The frame before the depth that covers it, and an event before the depth that drops it. */
    atomic_store_explicit(&lane->shared->depth, depth, memory_order_release);
}

static inline struct mmrec_scope push(struct mmrec_lane *lane, uint32_t depth, mmrec_string id,
                                      uint64_t start)
{
    if (MMREC_LIKELY(depth < MMREC_MOST_FRAMES)) {
        struct mmrec_side_frame *frame = &lane->shared->frames[depth];
        atomic_store_explicit(&frame->id, id, memory_order_relaxed);
        atomic_store_explicit(&frame->start, start, memory_order_relaxed);
    }
    if (MMREC_LIKELY(depth < UNSTACKED))
        set_open_scopes(lane, depth + 1);
    return (struct mmrec_scope){start, place(lane, depth) << ID_BITS | id};
}

/* Leaves the lane, if it was entered. */
static struct mmrec_scope begin(struct mmrec_lane *lane, bool entered, mmrec_string id)
{
    struct mmrec_scope scope = no_scope;
    if (id == MMREC_NO_STRING)
        mmrec_lane_lose(lane);
    else
        scope = push(lane, entered ? open_scopes(lane) : UNSTACKED, id,
                     mmrec_lane_now(lane, entered));
    if (entered)
        mmrec_lane_leave(lane);
    return scope;
}

__attribute__((noinline)) static struct mmrec_scope begin_slowly(struct mmrec_site *site,
                                                                 uintptr_t stack)
{
    struct mmrec_lane *lane = mmrec_session_lane();
    if (!lane)
        return no_scope;
    bool entered = mmrec_lane_enter(lane, stack);
    return begin(lane, entered, mmrec_site_label(site, lane, entered));
}

struct mmrec_scope mmrec_scope_begin(struct mmrec_site *site)
{
    struct mmrec_lane *lane = mmrec_session_open_lane();
    mmrec_string id;
    if (MMREC_UNLIKELY(!lane || mmrec_lane_is_busy(lane) || !mmrec_site_lookup(site, lane, &id)))
        return begin_slowly(site, MMREC_STACK_ADDRESS());

    mmrec_lane_occupy(lane, MMREC_STACK_ADDRESS());
    uint32_t depth = open_scopes(lane);
    uint64_t start;
    if (MMREC_UNLIKELY(depth >= MMREC_MOST_FRAMES ||
                       !mmrec_meter_read_quickly(&lane->meter, &start)))
        return begin(lane, true, id);
    struct mmrec_scope scope = push(lane, depth, id, start);
    mmrec_lane_leave(lane);
    return scope;
}

static struct mmrec_scope begin_texts(const char *const *texts, size_t count, uintptr_t stack)
{
    struct mmrec_lane *lane = count ? mmrec_session_lane() : NULL;
    if (!lane)
        return no_scope;
    struct mmrec_text text;
    mmrec_text_init(&text, lane, mmrec_lane_enter(lane, stack));
    for (size_t i = 0; i < count; i++) {
        if (i)
            mmrec_text_add_separator(&text);
        mmrec_text_add_field(&text, texts[i]);
    }
    return begin(lane, text.entered, mmrec_text_intern(&text));
}

struct mmrec_scope mmrec_scope_begin_texts(const char *const *texts, size_t count)
{
    return begin_texts(texts, count, MMREC_STACK_ADDRESS());
}

struct mmrec_scope mmrec_scope_begin_number(const char *label, int64_t number)
{
    /* snprintf would take longer than all the rest of the scope. */
    char digits[sizeof "-9223372036854775808"];
    char *first = digits + sizeof digits;
    *--first = '\0';
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    do
        *--first = (char)('0' + rest % 10);
    while (rest /= 10);
    if (number < 0)
        *--first = '-';
    return begin_texts((const char *const[]){label, first}, 2, MMREC_STACK_ADDRESS());
}

/* A scope is not on the stack if it began on another thread or in an earlier recording, or if it
 * was ended as unfinished when one around it ended. */
static inline bool is_on_stack(const struct mmrec_lane *lane, struct mmrec_scope scope)
{
    uint32_t depth = depth_of(scope);
    return scope.token >> ID_BITS == place(lane, depth) && depth < open_scopes(lane) &&
           (MMREC_UNLIKELY(depth >= MMREC_MOST_FRAMES) ||
            atomic_load_explicit(&lane->shared->frames[depth].start, memory_order_relaxed) ==
                scope.start);
}

/* Leaves the lane, if it was entered. */
__attribute__((noinline)) static void end(struct mmrec_lane *lane, bool entered,
                                          struct mmrec_scope scope)
{
    bool is_stacked = is_on_stack(lane, scope);
    if (is_stacked || scope.token >> ID_BITS == place(lane, UNSTACKED)) {
        uint64_t now = mmrec_lane_now(lane, entered);
        now = now > scope.start ? now : scope.start;
        if (is_stacked && entered)
            mmrec_lane_unwind(lane, depth_of(scope) + 1, now);
        struct mmrec_event event = {lane->scope_kind, id_of(scope), MMREC_THIS_THREAD};
        mmrec_events_record(lane, entered,
                            &(struct mmrec_record){MMREC_TYPE_INTERVAL, event, scope.start, now});
        if (is_stacked)
            set_open_scopes(lane, depth_of(scope));
    }
    if (entered)
        mmrec_lane_leave(lane);
}

__attribute__((noinline)) static void end_in_busy_lane(struct mmrec_lane *lane,
                                                       struct mmrec_scope scope, uintptr_t stack)
{
    end(lane, mmrec_lane_enter(lane, stack), scope);
}

void mmrec_scope_end(struct mmrec_scope scope)
{
    struct mmrec_lane *lane = mmrec_session_open_lane();
    if (MMREC_UNLIKELY(!lane || !scope.token))
        return;
    if (MMREC_UNLIKELY(mmrec_lane_is_busy(lane))) {
        end_in_busy_lane(lane, scope, MMREC_STACK_ADDRESS());
        return;
    }

    mmrec_lane_occupy(lane, MMREC_STACK_ADDRESS());
    struct mmrec_cursor *events = &lane->cursors[MM_STREAM_EVENTS];
    uint32_t depth = depth_of(scope);
    uint64_t now;
    if (MMREC_UNLIKELY(!mmrec_meter_read_quickly(&lane->meter, &now) || now > MM_LAST_TIME ||
                       mmrec_lane_has_deferred(lane) || depth + 1 != open_scopes(lane) ||
                       !is_on_stack(lane, scope) ||
                       !mmrec_cursor_has_room(events, MMREC_EVENT_SIZE))) {
        end(lane, true, scope);
        return;
    }
    mmrec_lane_note_time(lane, now);
    mmrec_event_encode(mmrec_cursor_at(events), lane->scope_kind, id_of(scope), lane->thread,
                       scope.start, now);
    mmrec_cursor_commit(events, MMREC_EVENT_SIZE);
    set_open_scopes(lane, depth);
    mmrec_lane_leave(lane);
}
