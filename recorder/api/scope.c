/* The functions that the macros of scopes call. A scope has to cost little more than rdtsc, which
 * does not overlap with other work, so every instruction of mmrec_scope_begin() and
 * mmrec_scope_end() counts. */
#include "recorder/api/scope.h"

#include "recorder/api/exact_link.h"
#include "recorder/api/hooks_link.h"
#include "recorder/api/live_tree.h"
#include "recorder/api/session.h"
#include "recorder/api/site.h"
#include "recorder/lanes/dynamic_label.h"
#include "recorder/lanes/event_writer.h"
#include "recorder/lanes/lane.h"
#include "recorder/lanes/open_texts.h"
#include "recorder/lanes/string_writer.h"

/* The caller holds a scope's start and its token, which is all that the scope's event
 * needs. The lane's stack repeats the outermost scopes in frames, for when their ends never
 * come: after a crash, a longjmp or a stop. For the outermost MMREC_MOST_FRAMES scopes, the
 * token is the string id; locate() finds the frame by start time. The token of any other scope
 * says more:
 *
 *     | 63  depth  44 | 43  low bits of the profiler's serial  38 | 37  string id  0 | */

enum {
    ID_BITS = MMREC_ID_BITS,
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

struct mmrec_scope mmrec_scope_push(struct mmrec_lane *lane, bool entered, mmrec_string id)
{
    if (id == MMREC_NO_STRING) {
        mmrec_lane_lose(lane);
        return no_scope;
    }
    uint32_t depth = entered ? mmrec_open_scopes(lane->shared) : UNSTACKED;
    /* Making a new node takes time, which is not the scope's. */
    if (depth < UNSTACKED && lane->sums && !mmrec_sums_find(lane->sums, depth, id))
        mmrec_sums_find_slowly(lane, depth, id);
    uint64_t start = mmrec_lane_now(lane, entered);
    if (depth < UNSTACKED && lane->sums)
        mmrec_sums_begin_slowly(lane, depth, id);
    if (depth < MMREC_MOST_FRAMES)
        return mmrec_push_frame(lane->shared, depth, id, start);
    if (depth < UNSTACKED)
        mmrec_set_open_scopes(lane->shared, depth + 1);
    return (struct mmrec_scope){start, frameless_token(lane, depth, id)};
}

/* Leaves the lane, if it was entered. */
static struct mmrec_scope begin(struct mmrec_lane *lane, bool entered, mmrec_string id)
{
    struct mmrec_scope scope = mmrec_scope_push(lane, entered, id);
    if (entered)
        mmrec_lane_leave(lane);
    return scope;
}

__attribute__((noinline)) static struct mmrec_scope begin_slowly(struct mmrec_site *site,
                                                                 uintptr_t stack)
{
    if (mmrec_hooks_link)
        return mmrec_live_tree_begin(site->label, mmrec_hooks_link->scope_begin(site, stack));
    struct mmrec_lane *lane = mmrec_session_lane();
    if (!lane)
        return mmrec_live_tree_begin(site->label, no_scope);
    bool entered = mmrec_lane_enter(lane, stack);
    return mmrec_live_tree_begin(site->label,
                                 begin(lane, entered, mmrec_site_label(site, lane, entered)));
}

/* For an entered lane with a quick meter. Leaves the lane if it succeeds. */
__attribute__((always_inline)) static inline bool
push_quickly(struct mmrec_lane *lane, mmrec_string id, struct mmrec_scope *scope)
{
    struct mmrec_side_lane *shared = lane->shared;
    uint64_t start;
    uint32_t depth;
    if (MMREC_UNLIKELY(!mmrec_meter_read_quickly(&lane->meter, &start) ||
                       (depth = mmrec_open_scopes(shared)) >= MMREC_MOST_FRAMES))
        return false;
    *scope = mmrec_push_frame(shared, depth, id, start);
    mmrec_lane_leave(lane);
    return true;
}

/* The same for a lane that adds up. `text` is as for mmrec_sums_begin(). */
__attribute__((always_inline)) static inline bool
push_node(struct mmrec_lane *lane, struct mmrec_side_lane *shared, uint32_t depth,
          struct mmrec_sum_node *node, uint64_t text, struct mmrec_scope *scope)
{
    struct mmrec_sums *sums = lane->sums;
    const mmrec_string id = node->id;
    uint64_t start;
    mmrec_sums_begin(sums, depth, node, text);
    if (MMREC_UNLIKELY(!mmrec_meter_read_quickly(&lane->meter, &start)))
        return false;
    if (text) {
        sums->text_top += mmrec_open_text_length(text);
        sums->next_text = 0;
    }
    *scope = mmrec_push_frame(shared, depth, id, start);
    mmrec_lane_leave(lane);
    return true;
}

__attribute__((always_inline)) static inline bool
push_summed(struct mmrec_lane *lane, mmrec_string id, uint64_t text, struct mmrec_scope *scope)
{
    struct mmrec_side_lane *shared = lane->shared;
    uint32_t depth = mmrec_open_scopes(shared);
    struct mmrec_sum_node *node;
    return MMREC_LIKELY(depth < MMREC_MOST_FRAMES &&
                        (node = mmrec_sums_find(lane->sums, depth, id))) &&
           push_node(lane, shared, depth, node, text, scope);
}

/* These two are functions of their own, so that the commoner cases save no registers for them. */
__attribute__((noinline)) static struct mmrec_scope begin_summed(struct mmrec_site *site,
                                                                 struct mmrec_lane *lane)
{
    mmrec_string id;
    struct mmrec_scope scope;
    if (MMREC_LIKELY(mmrec_site_look_up(site, lane, &id) && push_summed(lane, id, 0, &scope)))
        return scope;
    uintptr_t stack = atomic_load_explicit(&lane->busy, memory_order_relaxed);
    mmrec_lane_leave(lane);
    return begin_slowly(site, stack);
}

__attribute__((noinline)) static struct mmrec_scope begin_summed_again(struct mmrec_site *site,
                                                                       struct mmrec_lane *lane)
{
    struct mmrec_side_lane *shared = lane->shared;
    uint32_t depth = mmrec_open_scopes(shared);
    struct mmrec_sum_node *node;
    mmrec_string id;
    struct mmrec_scope scope;
    mmrec_site_look_up(site, lane, &id); /* no node has the id that a failure leaves */
    if (MMREC_LIKELY(depth < MMREC_MOST_FRAMES &&
                     (node = lane->sums->path[depth]->last_child)->id == id &&
                     !lane->sums->hook_cost && push_node(lane, shared, depth, node, 0, &scope)))
        return scope;
    return begin_summed(site, lane);
}

MMREC_SERVED struct mmrec_scope mmrec_scope_begin(struct mmrec_site *site)
{
    struct mmrec_lane *lane = mmrec_thread.quick_lane;
    if (MMREC_UNLIKELY(!lane || mmrec_lane_is_busy(lane)))
        return begin_slowly(site, MMREC_STACK_ADDRESS());

    mmrec_lane_occupy(lane, MMREC_STACK_ADDRESS());
    if (lane->sums)
        return begin_summed_again(site, lane);
    mmrec_string id;
    struct mmrec_scope scope;
    if (MMREC_LIKELY(mmrec_site_look_up(site, lane, &id) && push_quickly(lane, id, &scope)))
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
    struct mmrec_string_writer text;
    mmrec_string_writer_init(&text, lane, entered);
    for (size_t i = 0; i < fields.count; i++) {
        if (i)
            mmrec_string_writer_add_separator(&text);
        mmrec_string_writer_add_field(&text, fields.texts[i]);
    }
    if (fields.has_number) {
        char digits[MMREC_DIGIT_LIMIT];
        mmrec_string_writer_add_separator(&text);
        mmrec_string_writer_add(&text, digits,
                                (size_t)(mmrec_put_signed(digits, fields.number) - digits));
    }
    return mmrec_string_writer_store(&text);
}

__attribute__((always_inline)) static inline mmrec_string intern_fields(struct mmrec_lane *lane,
                                                                        struct fields fields)
{
    struct mmrec_dynamic_label label;
    if (!mmrec_dynamic_label_init(&label, lane))
        return MMREC_NO_STRING;
    for (size_t i = 0; i < fields.count; i++)
        if (!mmrec_dynamic_label_add_field(&label, fields.texts[i]))
            return store_fields(lane, true, fields);
    if (fields.has_number)
        mmrec_dynamic_label_end_with(&label, fields.number);
    else
        mmrec_dynamic_label_end(&label);
    return mmrec_dynamic_label_intern(&label, lane);
}

static inline struct mmrec_scope pass_on(struct fields fields, uintptr_t stack)
{
    return fields.has_number
               ? mmrec_hooks_link->scope_begin_number(fields.texts[0], fields.number, stack)
               : mmrec_hooks_link->scope_begin_texts(fields.texts, fields.count, stack);
}

__attribute__((noinline)) static struct mmrec_scope begin_summed_fields(struct mmrec_lane *lane,
                                                                        const char *const *texts,
                                                                        size_t count,
                                                                        const int64_t *number)
{
    mmrec_string id = mmrec_open_texts_add(lane, texts, count, number);
    struct mmrec_scope scope;
    if (MMREC_LIKELY(mmrec_meter_is_quick(&lane->meter) &&
                     push_summed(lane, id, lane->sums->next_text, &scope)))
        return scope;
    return mmrec_live_tree_begin(texts[0], begin(lane, true, id));
}

__attribute__((always_inline)) static inline struct mmrec_scope begin_fields(struct fields fields,
                                                                             uintptr_t stack)
{
    struct mmrec_lane *lane = mmrec_session_lane();
    if (!lane)
        return mmrec_live_tree_begin(fields.texts[0],
                                     mmrec_hooks_link ? pass_on(fields, stack) : no_scope);
    bool entered = mmrec_lane_enter(lane, stack);
    if (entered && lane->sums)
        return begin_summed_fields(lane, fields.texts, fields.count,
                                   fields.has_number ? &(int64_t){fields.number} : NULL);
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
    uint32_t open = mmrec_open_scopes(lane->shared);
    if (scope.token != id) {
        *depth = (uint32_t)(scope.token >> (ID_BITS + SERIAL_BITS));
        return scope.token == frameless_token(lane, *depth, id) &&
               (*depth < open || *depth == UNSTACKED);
    }
    for (*depth = open < MMREC_MOST_FRAMES ? open : MMREC_MOST_FRAMES; (*depth)--;)
        if (mmrec_frame_start(lane->shared, *depth) == scope.start &&
            lane->shared->frames[*depth].id == id)
            return true;
    return false;
}

void mmrec_scope_pop(struct mmrec_lane *lane, bool entered, struct mmrec_scope scope,
                     enum mmrec_event_type type, uint64_t now)
{
    mmrec_string id = scope.token & ((UINT64_C(1) << ID_BITS) - 1);
    uint32_t depth;
    if (!id || !locate(lane, scope, id, &depth))
        return;
    now = now == MMREC_NOW ? mmrec_lane_now(lane, entered) : now;
    now = now > scope.start ? now : scope.start;
    if (entered && depth != UNSTACKED)
        mmrec_lane_unwind(lane, depth + 1, now);
    if (entered && depth != UNSTACKED && lane->sums) {
        /* After a close, the trailer has ended the scope by its frame. */
        if (mmrec_lane_serial(lane))
            mmrec_sums_end_slowly(lane, depth, id, scope.start, now, type == MMREC_TYPE_UNFINISHED);
        return;
    }
    struct mmrec_event event = {lane->scope_kind, id, MMREC_THIS_THREAD};
    int error = mmrec_event_writer_record(lane, entered,
                                          &(struct mmrec_record){type, event, scope.start, now});
    /* A close that has refused the event ends the scope by its frame. */
    if (depth != UNSTACKED && (!error || mmrec_lane_serial(lane)))
        mmrec_set_open_scopes(lane->shared, depth);
}

bool mmrec_scope_pop_summed(struct mmrec_lane *lane, struct mmrec_scope scope)
{
    const unsigned traits = MMREC_WITH_TEXT | MMREC_WITH_HOOKS;
    uint64_t now;
    uint32_t depth;
    if (MMREC_UNLIKELY(!mmrec_scope_is_on_top(lane, scope.start, &depth)))
        return false;
    const struct mmrec_sum_call call = mmrec_sums_find_call(lane, depth);
    if (MMREC_UNLIKELY(!mmrec_scope_read_end(lane, scope.start, &now)))
        return false;
    if (MMREC_UNLIKELY(
            lane->sums->ring.capacity
                ? !mmrec_sums_end_quickly(lane, call, scope.start, now, traits | MMREC_WITH_RING)
                : !mmrec_sums_end_quickly(lane, call, scope.start, now, traits)))
        mmrec_sums_end_slowly(lane, depth, scope.token, scope.start, now, false);
    return true;
}

__attribute__((noinline)) static void end_slowly(struct mmrec_scope scope, uintptr_t stack)
{
    struct mmrec_lane *lane = mmrec_session_open_lane();
    if (lane) {
        bool entered = mmrec_lane_enter(lane, stack);
        mmrec_scope_pop(lane, entered, scope, MMREC_TYPE_INTERVAL, MMREC_NOW);
        if (entered)
            mmrec_lane_leave(lane);
    } else if (mmrec_hooks_link) {
        mmrec_hooks_link->scope_end(scope);
    }
    mmrec_live_tree_end(scope);
}

/* These functions are for an occupied lane, which they leave. */

__attribute__((noinline)) static void end_summed(uint64_t start, uint64_t token,
                                                 struct mmrec_lane *lane)
{
    const struct mmrec_scope scope = {start, token};
    const bool has_ended = mmrec_scope_pop_summed(lane, scope);
    const uintptr_t stack = atomic_load_explicit(&lane->busy, memory_order_relaxed);
    mmrec_lane_leave(lane);
    if (MMREC_UNLIKELY(!has_ended))
        end_slowly(scope, stack);
}

__attribute__((noinline)) static void end_summed_at(struct mmrec_lane *lane, uint32_t depth,
                                                    uint64_t now)
{
    mmrec_sums_end_slowly(lane, depth, lane->shared->frames[depth].id,
                          mmrec_frame_start(lane->shared, depth), now, false);
    mmrec_lane_leave(lane);
}

/* The commonest scope has neither a text nor hooks. The processor runs some 80 instructions in the
 * time of an rdtsc, so what needs no time comes before it. */
__attribute__((always_inline)) static inline void
end_plainly(uint64_t start, uint64_t token, struct mmrec_lane *lane, unsigned traits)
{
    struct mmrec_sums *sums = lane->sums;
    struct mmrec_sum_call call;
    uint32_t depth;
    uint64_t now;
    if (MMREC_UNLIKELY(!mmrec_scope_is_on_top(lane, start, &depth) || sums->hook_cost ||
                       (call = mmrec_sums_find_call(lane, depth)).entry >> 32 ||
                       !mmrec_scope_read_end(lane, start, &now))) {
        end_summed(start, token, lane);
    } else if (MMREC_UNLIKELY(!mmrec_sums_end_quickly(lane, call, start, now, traits))) {
        end_summed_at(lane, depth, now);
    } else {
        mmrec_lane_leave(lane);
    }
}

__attribute__((noinline)) static void end_past_budget(uint64_t start, uint64_t token,
                                                      struct mmrec_lane *lane)
{
    end_plainly(start, token, lane, 0);
}

__attribute__((noinline)) static void end_in_ring(uint64_t start, uint64_t token,
                                                  struct mmrec_lane *lane)
{
    end_plainly(start, token, lane, MMREC_WITH_RING);
}

MMREC_SERVED void mmrec_scope_end(struct mmrec_scope scope)
{
    struct mmrec_lane *lane = mmrec_thread.quick_lane;
    if (MMREC_UNLIKELY(!lane || mmrec_lane_is_busy(lane))) {
        end_slowly(scope, MMREC_STACK_ADDRESS());
        return;
    }

    mmrec_lane_occupy(lane, MMREC_STACK_ADDRESS());
    if (lane->sums) {
        if (lane->sums->ring.capacity)
            end_in_ring(scope.start, scope.token, lane);
        else
            end_past_budget(scope.start, scope.token, lane);
        return;
    }
    if (MMREC_UNLIKELY(!mmrec_scope_pop_quickly(lane, scope))) {
        mmrec_lane_leave(lane);
        end_slowly(scope, MMREC_STACK_ADDRESS());
        return;
    }
    mmrec_lane_leave(lane);
}
