/* Works out which calls are still open when a function begins or ends, whatever came between. */
#include "recorder/hooks/call_stack.h"

#include "recorder/hooks/function_ids.h"
#include "recorder/hooks/loaded_object.h"
#include "recorder/lanes/thread.h"
#include "recorder/os/own_stack.h"

enum {
    FIRST_CAPACITY = 256,
    /* Of a frame that holds a stack. Its own stack pointer may move within the margin. */
    SMALLEST_HOLDER = 4096,
    HOLDER_MARGIN = 256,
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

/* The lane's next call may be another thread's. */
static void end_all(struct mmrec_lane *lane, uint64_t now)
{
    end_above(lane, lane->calls->root, now);
    lane->calls->era = 0;
    lane->calls->stacks.end = 0;
}

static void make_room(void *calls_pointer)
{
    struct mmrec_calls *calls = calls_pointer;
    size_t count = calls->root ? (size_t)(calls->last - calls->root) + 1 : 0;
    size_t capacity = count ? 2 * count : FIRST_CAPACITY;
    struct mmrec_call *root = mmrec_system_map(capacity * sizeof *root);
    if (!root)
        return;
    root->entry.stack = UINTPTR_MAX;
    if (count)
        memcpy(root, calls->root, count * sizeof *root);
    mmrec_system_unmap(calls->root, count * sizeof *root);
    calls->root = root;
    calls->top = count ? root + count - 1 : root;
    calls->last = root + capacity - 1;
}

static void create_calls(void *lane_pointer)
{
    struct mmrec_lane *lane = lane_pointer;
    /* A signal handler may have been here just now. */
    struct mmrec_calls *calls = lane->calls ? NULL : mmrec_system_map(sizeof *calls);
    if (!calls)
        return;
    if (mmrec_call_sites_init(&calls->call_sites))
        make_room(calls);
    if (calls->root) {
        lane->calls = calls;
        lane->end_calls = end_all;
    } else {
        mmrec_call_sites_finish(&calls->call_sites);
        mmrec_system_unmap(calls, sizeof *calls);
    }
}

bool mmrec_calls_prepare(struct mmrec_lane *lane)
{
    if (MMREC_UNLIKELY(!lane->calls))
        mmrec_shield_run(create_calls, lane);
    return lane->calls && !lane->calls->is_out_of_memory;
}

/* A coroutine's stack may be a local array. The call that declares it then seems to be over, but
 * the hook lies inside its frame, whose return address is still in place. */
static bool enter_local_stack(struct mmrec_calls *calls, uintptr_t stack, uintptr_t reach)
{
    uintptr_t height = mmrec_stacks_plain_height(&calls->stacks, stack);
    const struct mmrec_hook *holder = NULL;
    for (const struct mmrec_call *call = calls->top; call->entry.stack < height; call--)
        holder = &call->entry;
    const struct mmrec_call_site *call_site =
        holder ? mmrec_call_sites_find(&calls->call_sites, holder->place, holder->function) : NULL;
    if (!call_site || call_site->lift || call_site->reach < SMALLEST_HOLDER)
        return false;
    uintptr_t frame = call_site->reach - sizeof holder->caller, offset = height - holder->stack;
    uintptr_t start = stack - offset;
    if (offset < HOLDER_MARGIN || offset >= frame || offset + reach > frame ||
        *(const uintptr_t *)(start + frame) != holder->caller)
        return false;
    calls->stacks.inner_stack = start + HOLDER_MARGIN;
    calls->stacks.inner_stack_size = frame - HOLDER_MARGIN;
    return true;
}

static uintptr_t find_height(struct mmrec_calls *calls, uintptr_t stack, uintptr_t reach)
{
    if (calls->top->entry.stack >= calls->stacks.inner_stack_size &&
        enter_local_stack(calls, stack, reach))
        return stack - calls->stacks.inner_stack;
    return mmrec_stacks_height(&calls->stacks, stack, calls->top->entry.stack, reach);
}

static bool shares_frame(const struct mmrec_call *call, struct mmrec_hook hook, uintptr_t frame)
{
    return call->entry.caller == hook.caller && call->entry.stack - hook.stack <= frame;
}

/* The innermost call that is open at an entry hook. Those in the hook's frame with its return
 * address either hold it inlined, or are left from an earlier call by the same instruction. */
static struct mmrec_call *find_holder(struct mmrec_call *top, struct mmrec_hook hook,
                                      uintptr_t frame, uint32_t known_outer)
{
    while (top->entry.stack <= hook.stack + frame && !shares_frame(top, hook, frame))
        top--;
    struct mmrec_call *below = top, *outer = NULL;
    for (; shares_frame(below, hook, frame); below--) {
        if (below->entry.place == hook.place && below->entry.function == hook.function) {
            top = below - 1;
            outer = NULL;
        } else if (!outer && (uint32_t)below->entry.function == known_outer) {
            outer = below;
        }
    }
    bool starts_frame = top != below && below[1].entry.function != hook.function &&
                        mmrec_image_find_body(hook.place) == hook.function;
    return starts_frame ? below : outer ? outer : top;
}

/* Ends the calls that are over, and fills in what is known about the entrance. Returns the hook's
 * height. */
MMREC_OWN_FRAME static uintptr_t survey(struct mmrec_lane *lane, struct mmrec_call_site *call_site,
                                        struct mmrec_hook hook)
{
    struct mmrec_calls *calls = lane->calls;
    uintptr_t stack = hook.stack;
    bool is_body = mmrec_image_find_body(hook.place) == hook.function;
    uintptr_t frame = mmrec_stacks_measure_frame(&calls->stacks, stack, hook.caller, is_body);
    uintptr_t reach = frame + sizeof hook.caller;
    hook.stack = mmrec_stacks_plain_height(&calls->stacks, stack);
    bool may_be_inlined = shares_frame(calls->top, hook, frame);
    hook.stack = find_height(calls, stack, may_be_inlined ? 0 : reach);
    end_above(lane, find_holder(calls->top, hook, frame, call_site->outer), MMREC_NOW);

    call_site->outer =
        shares_frame(calls->top, hook, frame) ? (uint32_t)calls->top->entry.function : 0;
    /* A frame that is aligned at run time has no one size. */
    if (!call_site->reach || reach < call_site->reach)
        call_site->reach = (uint32_t)reach;
    /* In a function without hooks, the stack pointer may rise while an inlined one runs. */
    bool has_own_frame = call_site->outer || is_body;
    call_site->lift = has_own_frame ? 0 : (uint32_t)(call_site->reach - sizeof hook.caller);
    return hook.stack;
}

/* Whether the lane's entrances may be used. */
static bool adopt_era(struct mmrec_calls *calls)
{
    uint64_t era = mmrec_era;
    if (era % MMREC_ERA_STEP)
        return false;
    if (calls->era_of_call_sites != era)
        mmrec_call_sites_clear(&calls->call_sites);
    calls->era = calls->era_of_call_sites = era;
    return true;
}

/* With a call missing, later exits could be taken for those of others. */
static void give_up(struct mmrec_lane *lane)
{
    end_all(lane, MMREC_NOW);
    lane->calls->is_out_of_memory = true;
    mmrec_lane_lose(lane);
}

void mmrec_calls_begin(struct mmrec_lane *lane, struct mmrec_hook hook)
{
    struct mmrec_calls *calls = lane->calls;
    if (!calls->stacks.end)
        mmrec_stacks_init(&calls->stacks, lane->thread);
    bool has_table = adopt_era(calls);
    const struct mmrec_call_site *known =
        has_table ? mmrec_call_sites_find(&calls->call_sites, hook.place, hook.function) : NULL;
    struct mmrec_call_site call_site =
        known ? *known : (struct mmrec_call_site){.place = hook.place, .function = hook.function};
    uintptr_t height = mmrec_stacks_plain_height(&calls->stacks, hook.stack);
    if (!known || !mmrec_call_holds(calls->top, &call_site, height)) {
        height = survey(lane, &call_site, hook);
        if (!known)
            call_site.id = (uint32_t)mmrec_label_function(lane, true, hook.function);
        if (has_table && call_site.id != MMREC_NO_STRING)
            mmrec_call_sites_put(&calls->call_sites, &call_site);
    }
    if (calls->top == calls->last)
        mmrec_shield_run(make_room, calls);
    if (calls->top == calls->last) {
        give_up(lane);
        return;
    }
    hook.stack = height;
    struct mmrec_call *call = calls->top + 1;
    *call = (struct mmrec_call){.entry = mmrec_call_entry(calls->top, &call_site, hook)};
    if (call_site.id != MMREC_LEFT_OUT)
        call->scope = mmrec_scope_push(lane, true, call_site.id);
    atomic_signal_fence(memory_order_seq_cst); /* the call, before the top that covers it */
    calls->top = call;
}

/* For a function that has dropped its frame and jumped to the exit hook: its outermost call below
 * the hook, or NULL. Unlike mmrec_call_is_ended_by, it finds one nested in calls that were over. */
static struct mmrec_call *find_dropped(struct mmrec_call *call, struct mmrec_hook hook)
{
    struct mmrec_call *dropped = NULL;
    for (; call->entry.stack < hook.stack; call--)
        if (call->entry.function == hook.function && call->entry.caller == hook.caller)
            dropped = call;
    return dropped;
}

static struct mmrec_call *find_ended(const struct mmrec_calls *calls, struct mmrec_hook hook)
{
    struct mmrec_call *ended = hook.place == hook.caller ? find_dropped(calls->top, hook) : NULL;
    for (struct mmrec_call *call = calls->top; !ended && call > calls->root; call--)
        if (mmrec_call_is_ended_by(call, hook))
            ended = call;
    return ended;
}

/* No call is found for one that began before a fork, or was ended by a switch of stacks. */
void mmrec_calls_end(struct mmrec_lane *lane, struct mmrec_hook hook)
{
    struct mmrec_calls *calls = lane->calls;
    hook.stack = calls->top->entry.stack < calls->stacks.inner_stack_size
                     ? find_height(calls, hook.stack, 0)
                     : mmrec_stacks_plain_height(&calls->stacks, hook.stack);
    struct mmrec_call *call = find_ended(calls, hook);
    if (!call)
        return;
    end_above(lane, call, MMREC_NOW);
    mmrec_scope_pop(lane, true, call->scope, MMREC_TYPE_INTERVAL, MMREC_NOW);
    calls->top--;
}

void mmrec_calls_end_below(struct mmrec_lane *lane, uintptr_t stack)
{
    const struct mmrec_call *kept = lane->calls->top;
    uintptr_t height = find_height(lane->calls, stack, 0);
    while (kept->entry.stack < height)
        kept--;
    end_above(lane, kept, MMREC_NOW);
}
