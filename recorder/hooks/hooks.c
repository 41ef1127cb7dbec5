/* Where events enter the preloaded object: the two functions that -finstrument-functions calls,
 * and the macros that libmmrec passes on. The hooks' quick paths are those of a scope, with one
 * probe of a hash table before them. */
#include "recorder/api/hooks_link.h"
#include "recorder/api/live_tree.h"
#include "recorder/api/session.h"
#include "recorder/hooks/calibration.h"
#include "recorder/hooks/call_stack.h"
#include "recorder/hooks/function_ids.h"
#include "recorder/hooks/lifetime.h"
#include "recorder/os/own_stack.h"

#define THIS_HOOK(function, caller)                                  \
    ((struct mmrec_hook){(uintptr_t)(function), (uintptr_t)(caller), \
                         (uintptr_t)__builtin_return_address(0), MMREC_STACK_ADDRESS()})

/* A program may have its own memcpy or clock_gettime, with hooks. The recorder's calls of such a
 * function are not the program's, and recording them would call the function again. own_call is
 * the outermost such call. */
static MMREC_THREAD_LOCAL struct mmrec_hook own_call;

static bool is_called_by_recorder(struct mmrec_hook hook)
{
    extern const char __ehdr_start[] __attribute__((visibility("hidden")));
    extern const char __etext[] __attribute__((visibility("hidden")));
    return hook.caller - (uintptr_t)__ehdr_start < (uintptr_t)__etext - (uintptr_t)__ehdr_start;
}

static bool is_recorders_doing(struct mmrec_hook hook, bool is_entry)
{
    if (mmrec_trial_lane)
        return !mmrec_calibration_has_called(hook.function);
    if (is_called_by_recorder(hook)) {
        if (is_entry && !own_call.function)
            own_call = hook;
        else if (!is_entry && hook.function == own_call.function)
            own_call.function = 0;
        return true;
    }
    if (hook.stack > own_call.stack) /* a signal handler has jumped out of it */
        own_call.function = 0;
    return own_call.function || mmrec_thread.is_inside || mmrec_own_stack_is_in_use() ||
           mmrec_flusher_is_self();
}

static void begin(struct mmrec_hook hook)
{
    struct mmrec_lane *lane = mmrec_session_lane();
    if (!lane)
        return;
    if (!lane->calls && !mmrec_lane_is_busy(lane))
        mmrec_calibration_describe(lane);
    bool entered = mmrec_lane_enter(lane, hook.stack);
    if (!mmrec_call_stack_prepare(lane)) {
        mmrec_lane_lose(lane);
    } else if (entered) {
        mmrec_call_stack_abandon_in_handler(lane, 0);
        mmrec_call_stack_begin(lane, hook);
    } else {
        mmrec_call_stack_begin_in_handler(lane, hook.function);
    }
    if (entered)
        mmrec_lane_leave(lane);
}

static void end(struct mmrec_hook hook)
{
    struct mmrec_lane *lane = mmrec_session_open_lane();
    if (!lane || !lane->calls || lane->calls->is_out_of_memory)
        return;
    if (!mmrec_lane_enter(lane, hook.stack)) {
        mmrec_call_stack_end_in_handler(lane, hook.function);
        return;
    }
    mmrec_call_stack_abandon_in_handler(lane, 0);
    mmrec_call_stack_end(lane, hook);
    mmrec_lane_leave(lane);
}

__attribute__((noinline)) static void enter_slowly(void *function, void *caller, uintptr_t place,
                                                   uintptr_t stack)
{
    struct mmrec_hook hook = {(uintptr_t)function, (uintptr_t)caller, place, stack};
    bool is_ready = mmrec_hooks_are_ready();
    if (mmrec_own_enter)
        mmrec_own_enter(function, caller);
    else if (is_ready && !is_recorders_doing(hook, true))
        begin(hook);
}

__attribute__((noinline)) static void exit_slowly(void *function, void *caller, uintptr_t place,
                                                  uintptr_t stack)
{
    struct mmrec_hook hook = {(uintptr_t)function, (uintptr_t)caller, place, stack};
    if (mmrec_own_exit)
        mmrec_own_exit(function, caller);
    else if (mmrec_era && !is_recorders_doing(hook, false))
        end(hook);
}

/* The thread's lane, occupied, if the quick paths may use it. Without an era, not even thread-local
 * variables may work yet. */
static inline struct mmrec_lane *occupy_quick_lane(uint64_t era, uintptr_t stack)
{
    struct mmrec_lane *lane = MMREC_LIKELY(era) ? mmrec_thread.quick_lane : NULL;
    if (MMREC_UNLIKELY(!lane || mmrec_lane_is_busy(lane) || !lane->calls))
        return NULL;
    mmrec_lane_occupy(lane, stack);
    return lane;
}

static inline bool begin_quickly(struct mmrec_lane *lane, uint64_t era, struct mmrec_hook hook)
{
    struct mmrec_call_stack *calls = lane->calls;
    struct mmrec_call *top = calls->top;
    if (MMREC_UNLIKELY(calls->era != era || top == calls->last))
        return false;
    const struct mmrec_call_site *call_site =
        mmrec_call_sites_find(&calls->call_sites, hook.place, hook.function);
    hook.stack = mmrec_stacks_plain_height(&calls->stacks, hook.stack);
    if (MMREC_UNLIKELY(!call_site || !mmrec_call_holds(top, call_site, hook.stack)))
        return false;
    top[1].entry = mmrec_call_entry(top, call_site, hook);
    mmrec_string id = call_site->id;
    top[1].scope.token = id;
    uint32_t depth = 0;
    uint64_t start = 0;
    if (id != MMREC_LEFT_OUT) {
        if (MMREC_UNLIKELY((depth = mmrec_open_scopes(lane->shared)) >= MMREC_MOST_FRAMES ||
                           !mmrec_scope_prepare_quickly(lane, depth, id) ||
                           !mmrec_meter_read_quickly(&lane->meter, &start)))
            return false;
        top[1].scope.start = start;
    }
    /* The call comes before its frame, which nothing would end if a signal handler jumped out. */
    atomic_signal_fence(memory_order_seq_cst);
    calls->top = top + 1;
    if (id != MMREC_LEFT_OUT)
        mmrec_push_frame(lane->shared, depth, id, start);
    return true;
}

void __cyg_profile_func_enter(void *function, void *caller)
{
    struct mmrec_hook hook = THIS_HOOK(function, caller);
    uint64_t era = atomic_load_explicit(&mmrec_era, memory_order_relaxed);
    struct mmrec_lane *lane = occupy_quick_lane(era, hook.stack);
    if (MMREC_LIKELY(lane)) {
        bool is_done = begin_quickly(lane, era, hook);
        mmrec_lane_leave(lane);
        if (MMREC_LIKELY(is_done))
            return;
    }
    enter_slowly(function, caller, hook.place, hook.stack);
}

static inline bool end_quickly(struct mmrec_lane *lane, struct mmrec_hook hook)
{
    struct mmrec_call_stack *calls = lane->calls;
    struct mmrec_call *top = calls->top;
    hook.stack = mmrec_stacks_plain_height(&calls->stacks, hook.stack);
    if (MMREC_UNLIKELY(
            !mmrec_call_is_ended_by(top, hook) ||
            (top->scope.token && !(lane->sums ? mmrec_scope_pop_summed(lane, top->scope)
                                              : mmrec_scope_pop_quickly(lane, top->scope)))))
        return false;
    calls->top = top - 1;
    return true;
}

void __cyg_profile_func_exit(void *function, void *caller)
{
    struct mmrec_hook hook = THIS_HOOK(function, caller);
    struct mmrec_lane *lane =
        occupy_quick_lane(atomic_load_explicit(&mmrec_era, memory_order_relaxed), hook.stack);
    if (MMREC_LIKELY(lane)) {
        bool is_done = end_quickly(lane, hook);
        mmrec_lane_leave(lane);
        if (MMREC_LIKELY(is_done))
            return;
    }
    exit_slowly(function, caller, hook.place, hook.stack);
}

/* The macros of the program's copies of libmmrec, which are recorded among the calls */

const struct mmrec_hooks_link *mmrec_hooks_link; /* this copy has none */
int (*mmrec_hooks_snapshot)(void);

/* Without this, a scope would begin inside calls that are over, and be ended with them. */
static void end_stale_calls(uintptr_t stack)
{
    struct mmrec_lane *lane = mmrec_session_open_lane();
    if (lane && lane->calls && mmrec_call_stack_seem_over(lane->calls, stack) &&
        mmrec_lane_enter(lane, MMREC_STACK_ADDRESS())) {
        mmrec_call_stack_end_below(lane, stack);
        mmrec_lane_leave(lane);
    }
}

static struct mmrec_scope begin_scope(struct mmrec_site *site, uintptr_t stack)
{
    end_stale_calls(stack);
    return mmrec_scope_begin(site);
}

static struct mmrec_scope begin_scope_texts(const char *const *texts, size_t count, uintptr_t stack)
{
    end_stale_calls(stack);
    return mmrec_scope_begin_texts(texts, count);
}

static struct mmrec_scope begin_scope_number(const char *label, int64_t number, uintptr_t stack)
{
    end_stale_calls(stack);
    return mmrec_scope_begin_number(label, number);
}

const struct mmrec_hooks_link *mmrec_offer_host_1(void)
{
    static const struct mmrec_hooks_link host = {
        .scope_begin = begin_scope,
        .scope_begin_texts = begin_scope_texts,
        .scope_begin_number = begin_scope_number,
        .scope_end = mmrec_scope_end,
        .site_instant = mmrec_site_instant,
        .site_value = mmrec_site_value,
        .site_count = mmrec_site_count,
        .name_thread = mmrec_name_thread,
        .flush = mmrec_flush,
    };
    return mmrec_hooks_are_ready() ? &host : NULL;
}

int mmrec_host_snapshot_1(void)
{
    return mmrec_snapshot();
}

/* Trees are printed by the copy that the program called. */
struct mmrec_scope mmrec_live_tree_begin(const char *label, struct mmrec_scope scope)
{
    (void)label;
    return scope;
}

void mmrec_live_tree_end(struct mmrec_scope scope)
{
    (void)scope;
}
