/* Works out which calls are still open when a function begins or ends, whatever came between. */
#include "recorder/hooks/calls.h"

#include <errno.h>
#include <pthread.h>

#include "recorder/hooks/image.h"
#include "recorder/hooks/labels.h"
#include "recorder/thread.h"

enum {
    FIRST_CAPACITY = 256,
    LARGEST_REACH = UINT16_MAX,
};

_Atomic uint64_t mmrec_era;

/* Ends the calls above one, as unfinished. now may be MMREC_NOW. */
static void end_above(struct mmrec_lane *lane, const struct mmrec_call *kept, uint64_t now)
{
    struct mmrec_calls *calls = lane->calls;
    if (calls->top > kept && now == MMREC_NOW)
        now = mmrec_lane_now(lane, true);
    for (; calls->top > kept; calls->top--)
        mmrec_scope_pop(lane, true, calls->top->scope, MMREC_TYPE_UNFINISHED, now);
}

static void end_all(struct mmrec_lane *lane, uint64_t now)
{
    end_above(lane, lane->calls->root, now);
}

static bool make_room(struct mmrec_calls *calls)
{
    struct mmrec_shield shield;
    mmrec_shield_raise(&shield);
    size_t count = calls->root ? (size_t)(calls->last - calls->root) + 1 : 0;
    size_t capacity = count ? 2 * count : FIRST_CAPACITY;
    struct mmrec_call *root = mmrec_system_map(capacity * sizeof *root);
    if (root) {
        root->entry.stack = UINTPTR_MAX;
        if (count)
            memcpy(root, calls->root, count * sizeof *root);
        mmrec_system_unmap(calls->root, count * sizeof *root);
        calls->root = root;
        calls->top = count ? root + count - 1 : root;
        calls->last = root + capacity - 1;
    }
    mmrec_shield_lower(&shield);
    return root;
}

bool mmrec_calls_prepare(struct mmrec_lane *lane)
{
    if (MMREC_LIKELY(lane->calls))
        return !lane->calls->is_out_of_memory;
    struct mmrec_shield shield;
    mmrec_shield_raise(&shield);
    /* A signal handler may have been here just now. */
    struct mmrec_calls *calls = lane->calls ? NULL : mmrec_system_map(sizeof *calls);
    if (calls && mmrec_entrances_init(&calls->entrances) && make_room(calls)) {
        lane->calls = calls;
        lane->end_calls = end_all;
    } else if (calls) {
        mmrec_entrances_finish(&calls->entrances);
        mmrec_system_unmap(calls, sizeof *calls);
    }
    mmrec_shield_lower(&shield);
    return lane->calls && !lane->calls->is_out_of_memory;
}

/* A signal stack may lie above the thread's own, where a handler would seem to end every call. So
 * a place on it counts from its start, which is deeper than all others. The system is asked only
 * when some call seems to be over. */
static uintptr_t place_on_stack(struct mmrec_calls *calls, uintptr_t stack, uintptr_t reach)
{
    uintptr_t top = calls->top->entry.stack;
    if (top < calls->signal_stack_size && stack - calls->signal_stack < calls->signal_stack_size)
        return stack - calls->signal_stack;
    if (top >= stack + reach)
        return stack;
    int saved_errno = errno;
    stack_t current;
    bool is_on_it = sigaltstack(NULL, &current) == 0 && current.ss_flags & SS_ONSTACK;
    errno = saved_errno;
    if (!is_on_it || top - (uintptr_t)current.ss_sp < current.ss_size)
        return stack;
    calls->signal_stack = (uintptr_t)current.ss_sp;
    calls->signal_stack_size = current.ss_size;
    return stack - calls->signal_stack;
}

/* How far above the stack pointer the return address is. Too little is safe, so a stale copy of it
 * does no harm, and neither does 0 where it is not found or is kept in a register. */
static uintptr_t measure_frame(struct mmrec_hook hook)
{
#if defined(__x86_64__) || defined(__i386__)
    extern void *__libc_stack_end;
    uintptr_t thread_end = (uintptr_t)pthread_self();
    uintptr_t room =
        (hook.stack < thread_end ? thread_end : (uintptr_t)__libc_stack_end) - hook.stack;
    for (uintptr_t at = 0; at < room && at + sizeof at < LARGEST_REACH; at += sizeof at)
        if (*(const uintptr_t *)(hook.stack + at) == hook.caller)
            return at;
#else
    (void)hook;
#endif
    return 0;
}

static bool shares_frame(const struct mmrec_call *call, struct mmrec_hook hook, uintptr_t frame)
{
    return call->entry.caller == hook.caller && call->entry.stack - hook.stack <= frame;
}

/* The innermost call that is open at an entry hook. Those in the hook's frame with its return
 * address either hold it inlined, or are left from an earlier call by the same instruction. */
static struct mmrec_call *find_holder(struct mmrec_call *top, struct mmrec_hook hook,
                                      uintptr_t frame, uintptr_t known_outer)
{
    while (top->entry.stack <= hook.stack + frame && !shares_frame(top, hook, frame))
        top--;
    struct mmrec_call *below = top, *outer = NULL;
    for (; shares_frame(below, hook, frame); below--) {
        if (below->entry.place == hook.place && below->entry.function == hook.function) {
            top = below - 1;
            outer = NULL;
        } else if (!outer && below->entry.function == known_outer) {
            outer = below;
        }
    }
    bool starts_frame = top != below && below[1].entry.function != hook.function &&
                        mmrec_image_find_body(hook.place) == hook.function;
    return starts_frame ? below : outer ? outer : top;
}

/* Ends the calls that are over, and fills in what is known about the entrance. Returns the hook
 * with its place on the stack. */
static struct mmrec_hook survey(struct mmrec_lane *lane, struct mmrec_entrance *entrance,
                                struct mmrec_hook hook)
{
    struct mmrec_calls *calls = lane->calls;
    uintptr_t frame = measure_frame(hook), reach = frame + sizeof hook.caller;
    bool may_be_inlined = shares_frame(calls->top, hook, frame);
    hook.stack = place_on_stack(calls, hook.stack, may_be_inlined ? 0 : reach);
    end_above(lane, find_holder(calls->top, hook, frame, entrance->outer), MMREC_NOW);

    entrance->outer = shares_frame(calls->top, hook, frame) ? calls->top->entry.function : 0;
    /* A frame that is aligned at run time has no one size. */
    if (!entrance->reach || reach < entrance->reach)
        entrance->reach = (uint16_t)reach;
    /* In a function without hooks, the stack pointer may rise while an inlined one runs. */
    bool has_own_frame = entrance->outer || mmrec_image_find_body(hook.place) == hook.function;
    entrance->lift = has_own_frame ? 0 : (uint16_t)(entrance->reach - sizeof hook.caller);
    return hook;
}

/* Whether the lane's entrances may be used. */
static bool adopt_era(struct mmrec_calls *calls)
{
    uint64_t era = mmrec_era;
    if (era % MMREC_ERA_STEP)
        return false;
    if (calls->era != era)
        mmrec_entrances_clear(&calls->entrances);
    calls->era = era;
    return true;
}

/* With a call missing, later exits could be taken for those of others. */
static void give_up(struct mmrec_lane *lane)
{
    end_all(lane, MMREC_NOW);
    lane->calls->is_out_of_memory = true;
    lane->calls->era = 0;
    mmrec_lane_lose(lane);
}

void mmrec_calls_begin(struct mmrec_lane *lane, struct mmrec_hook hook)
{
    struct mmrec_calls *calls = lane->calls;
    bool has_table = adopt_era(calls);
    struct mmrec_entrance entrance = {0};
    if (has_table)
        entrance = *mmrec_entrances_probe(&calls->entrances, hook.place, hook.function);
    bool is_new = !entrance.place;
    if (is_new)
        entrance = (struct mmrec_entrance){.place = hook.place, .function = hook.function};
    if (is_new || !mmrec_call_holds(calls->top, &entrance, hook.stack)) {
        hook = survey(lane, &entrance, hook);
        if (is_new)
            entrance.id = (uint32_t)mmrec_label_function(lane, true, hook.function);
        if (has_table && entrance.id != MMREC_NO_STRING)
            mmrec_entrances_put(&calls->entrances, &entrance);
    }
    if (calls->top == calls->last && !make_room(calls)) {
        give_up(lane);
        return;
    }
    struct mmrec_call *call = calls->top + 1;
    *call = (struct mmrec_call){.entry = mmrec_call_entry(calls->top, &entrance, hook)};
    if (entrance.id != MMREC_LEFT_OUT)
        call->scope = mmrec_scope_push(lane, true, entrance.id);
    atomic_signal_fence(memory_order_seq_cst); /* the call, before the top that covers it */
    calls->top = call;
}

/* No call is found for one that began before a fork, or was ended by a switch of stacks. */
void mmrec_calls_end(struct mmrec_lane *lane, struct mmrec_hook hook)
{
    struct mmrec_calls *calls = lane->calls;
    struct mmrec_call *call = calls->top;
    if (call->entry.stack < calls->signal_stack_size)
        hook.stack = place_on_stack(calls, hook.stack, 0);
    while (call > calls->root && !mmrec_call_is_ended_by(call, hook))
        call--;
    if (call == calls->root)
        return;
    end_above(lane, call, MMREC_NOW);
    mmrec_scope_pop(lane, true, call->scope, MMREC_TYPE_INTERVAL, MMREC_NOW);
    calls->top--;
}

void mmrec_calls_end_below(struct mmrec_lane *lane, uintptr_t stack)
{
    const struct mmrec_call *kept = lane->calls->top;
    stack = place_on_stack(lane->calls, stack, 0);
    while (kept->entry.stack < stack)
        kept--;
    end_above(lane, kept, MMREC_NOW);
}
