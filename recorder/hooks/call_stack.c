#include "recorder/hooks/call_stack.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "recorder/hooks/function_ids.h"
#include "recorder/hooks/loaded_object.h"
#include "recorder/lanes/thread.h"
#include "recorder/os/own_stack.h"

/* Where a thread's stacks and frames end */

enum {
    LARGEST_FRAME = 1 << 16,
    LARGEST_NEW_FRAME = 1 << 23,
};

/* For the calling thread, whose id is given. */
static void stacks_init(struct mmrec_stacks *stacks, uint32_t thread)
{
    /* glibc keeps the descriptor of every other thread at the end of its stack. */
    extern void *__libc_stack_end;
    bool is_first = thread == mmrec_system_process_id();
    *stacks = (struct mmrec_stacks){.end = is_first ? (uintptr_t)__libc_stack_end
                                                    : (uintptr_t)pthread_self()};
}

/* The height of any stack pointer. `top` is the height of the innermost call. sigaltstack() is
 * called only if that call seems to be over, being less than `reach` above. */
MMREC_OWN_FRAME static uintptr_t stacks_height(struct mmrec_stacks *stacks, uintptr_t stack,
                                               uintptr_t top, uintptr_t reach)
{
    if (top < stacks->inner_stack_size && stack - stacks->inner_stack < stacks->inner_stack_size)
        return stack - stacks->inner_stack;
    uintptr_t height = mmrec_stacks_plain_height(stacks, stack);
    if (top >= height + reach)
        return height;
    int saved_errno = errno;
    stack_t current;
    bool is_on_it = sigaltstack(NULL, &current) == 0 && current.ss_flags & SS_ONSTACK;
    errno = saved_errno;
    if (!is_on_it ||
        top - mmrec_stacks_plain_height(stacks, (uintptr_t)current.ss_sp) < current.ss_size)
        return height;
    stacks->inner_stack = (uintptr_t)current.ss_sp;
    stacks->inner_stack_size = current.ss_size;
    return stack - stacks->inner_stack;
}

/* How far above `stack` the return address `caller` lies. Underestimating is safe, so matching a
 * stale copy of the return address is harmless, and so is the result 0 where the address is not
 * found or is kept in a register. The search goes far only in a frame that is new, and so cannot
 * have a guard page in it yet. */
static uintptr_t stacks_measure_frame(const struct mmrec_stacks *stacks, uintptr_t stack,
                                      uintptr_t caller, bool is_new)
{
#if defined(__x86_64__) || defined(__i386__)
    uintptr_t largest = is_new ? LARGEST_NEW_FRAME : LARGEST_FRAME;
    for (uintptr_t at = 0; at < stacks->end - stack && at < largest; at += sizeof at)
        if (*(const uintptr_t *)(stack + at) == caller)
            return at;
#else
    (void)stacks;
    (void)stack;
    (void)caller;
    (void)is_new;
#endif
    return 0;
}

/* The table of call sites grows by doubling, so that it is never more than half full. A search
 * does not wrap: it may run on into a margin that has room for every call site. */

enum {
    FIRST_CALL_SITES = 256
};

static size_t capacity_of(const struct mmrec_call_sites *table)
{
    return table->last_offset / sizeof *table->entries + 1;
}

static size_t length_with_margin(const struct mmrec_call_sites *table)
{
    return capacity_of(table) + capacity_of(table) / 2;
}

static size_t size_of(const struct mmrec_call_sites *table)
{
    return length_with_margin(table) * sizeof *table->entries;
}

static bool init(struct mmrec_call_sites *table, size_t capacity)
{
    *table = (struct mmrec_call_sites){.last_offset = (capacity - 1) * sizeof *table->entries};
    table->entries = mmrec_system_map(size_of(table));
    return table->entries;
}

static struct mmrec_call_site *take_free_entry(struct mmrec_call_sites *table, uintptr_t place)
{
    struct mmrec_call_site *entry = mmrec_call_sites_start(table, place);
    while (entry->place)
        entry++;
    table->count++;
    return entry;
}

static bool call_sites_init(struct mmrec_call_sites *table)
{
    return init(table, FIRST_CALL_SITES);
}

static void call_sites_finish(struct mmrec_call_sites *table)
{
    mmrec_system_unmap(table->entries, size_of(table));
}

static void call_sites_clear(struct mmrec_call_sites *table)
{
    if (table->count)
        memset(table->entries, 0, size_of(table));
    table->count = 0;
}

static void grow(void *table_pointer)
{
    struct mmrec_call_sites *table = table_pointer, larger;
    if (!init(&larger, 2 * capacity_of(table)))
        return;
    for (size_t i = 0; i < length_with_margin(table); i++)
        if (table->entries[i].place)
            *take_free_entry(&larger, table->entries[i].place) = table->entries[i];
    call_sites_finish(table);
    *table = larger;
}

static bool is_full(const struct mmrec_call_sites *table)
{
    return table->count >= capacity_of(table) / 2;
}

/* Adds or replaces a call site, unless there is no memory for it. */
MMREC_OWN_FRAME static void call_sites_put(struct mmrec_call_sites *table,
                                           const struct mmrec_call_site *call_site)
{
    if (is_full(table))
        mmrec_shield_run(grow, table);
    if (is_full(table))
        return;
    struct mmrec_call_site *entry =
        mmrec_call_sites_find(table, call_site->place, call_site->function);
    if (!entry)
        entry = take_free_entry(table, call_site->place);
    /* The key comes last, in case a signal handler jumps out of here. */
    *entry = (struct mmrec_call_site){entry->place,  call_site->function, call_site->outer,
                                      call_site->id, call_site->reach,    call_site->lift};
    atomic_signal_fence(memory_order_seq_cst);
    entry->place = call_site->place;
}

/* Open calls */

enum {
    FIRST_CAPACITY = 256,
    /* The size of the smallest frame that may hold a coroutine's stack, and the margin within
     * which that frame's own stack pointer may move. */
    SMALLEST_HOLDER = 4096,
    HOLDER_MARGIN = 256,
};

_Atomic uint64_t mmrec_era;

/* Ends the calls above `kept`, as unfinished. `now` may be MMREC_NOW. */
static void end_above(struct mmrec_lane *lane, const struct mmrec_call *kept, uint64_t now)
{
    struct mmrec_call_stack *calls = lane->calls;
    if (calls->top > kept && now == MMREC_NOW)
        now = mmrec_lane_now(lane, true);
    for (; calls->top > kept; calls->top--)
        mmrec_scope_pop(lane, true, calls->top->scope, MMREC_TYPE_UNFINISHED, now);
}

/* Ends every call, and forgets the thread's stacks: the lane's next call may be another
 * thread's. */
static void end_all(struct mmrec_lane *lane, uint64_t now)
{
    end_above(lane, lane->calls->root, now);
    lane->calls->era = 0;
    lane->calls->stacks.end = 0;
}

static void make_room(void *calls_pointer)
{
    struct mmrec_call_stack *calls = calls_pointer;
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

void mmrec_call_stack_destroy(struct mmrec_call_stack *calls)
{
    if (!calls)
        return;
    if (calls->root)
        mmrec_system_unmap(calls->root,
                           (size_t)(calls->last + 1 - calls->root) * sizeof *calls->root);
    call_sites_finish(&calls->call_sites);
    mmrec_system_unmap(calls, sizeof *calls);
}

static void create_calls(void *lane_pointer)
{
    struct mmrec_lane *lane = lane_pointer;
    /* A signal handler may have been here just now. */
    struct mmrec_call_stack *calls = lane->calls ? NULL : mmrec_system_map(sizeof *calls);
    if (!calls)
        return;
    if (call_sites_init(&calls->call_sites))
        make_room(calls);
    if (calls->root) {
        lane->calls = calls;
        lane->end_calls = end_all;
    } else {
        mmrec_call_stack_destroy(calls);
    }
}

bool mmrec_call_stack_prepare(struct mmrec_lane *lane)
{
    if (MMREC_UNLIKELY(!lane->calls))
        mmrec_shield_run(create_calls, lane);
    return lane->calls && !lane->calls->is_out_of_memory;
}

/* A coroutine's stack may be a local array. The call that declares it then seems to be over, but
 * the hook lies inside its frame, whose return address is still in place. */
static bool enter_local_stack(struct mmrec_call_stack *calls, uintptr_t stack, uintptr_t reach)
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

static uintptr_t find_height(struct mmrec_call_stack *calls, uintptr_t stack, uintptr_t reach)
{
    if (calls->top->entry.stack >= calls->stacks.inner_stack_size &&
        enter_local_stack(calls, stack, reach))
        return stack - calls->stacks.inner_stack;
    return stacks_height(&calls->stacks, stack, calls->top->entry.stack, reach);
}

static bool shares_frame(const struct mmrec_call *call, struct mmrec_hook hook, uintptr_t frame)
{
    return call->entry.caller == hook.caller && call->entry.stack - hook.stack <= frame;
}

/* The innermost call that is open at an entry hook. A call in the hook's frame, with the same
 * return address, either holds the hook's function inlined or is left from an earlier call by
 * the same instruction. */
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
                        mmrec_loaded_object_find_body(hook.place) == hook.function;
    return starts_frame ? below : outer ? outer : top;
}

/* Ends the calls that are over, and fills in what is known about the call site. Returns the hook's
 * height. */
MMREC_OWN_FRAME static uintptr_t
resynchronize(struct mmrec_lane *lane, struct mmrec_call_site *call_site, struct mmrec_hook hook)
{
    struct mmrec_call_stack *calls = lane->calls;
    uintptr_t stack = hook.stack;
    bool is_body = mmrec_loaded_object_find_body(hook.place) == hook.function;
    uintptr_t frame = stacks_measure_frame(&calls->stacks, stack, hook.caller, is_body);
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

/* Whether the lane's call sites may be used. */
static bool adopt_era(struct mmrec_call_stack *calls)
{
    uint64_t era = mmrec_era;
    if (era % MMREC_ERA_STEP)
        return false;
    if (calls->era_of_call_sites != era)
        call_sites_clear(&calls->call_sites);
    calls->era = calls->era_of_call_sites = era;
    return true;
}

/* Stops recording the lane's calls: with one call missing, later exits could be taken for those
 * of others. */
static void give_up(struct mmrec_lane *lane)
{
    end_all(lane, MMREC_NOW);
    lane->calls->is_out_of_memory = true;
    mmrec_lane_lose(lane);
}

void mmrec_call_stack_begin(struct mmrec_lane *lane, struct mmrec_hook hook)
{
    struct mmrec_call_stack *calls = lane->calls;
    if (!calls->stacks.end)
        stacks_init(&calls->stacks, lane->thread);
    bool has_table = adopt_era(calls);
    const struct mmrec_call_site *known =
        has_table ? mmrec_call_sites_find(&calls->call_sites, hook.place, hook.function) : NULL;
    struct mmrec_call_site call_site =
        known ? *known : (struct mmrec_call_site){.place = hook.place, .function = hook.function};
    uintptr_t height = mmrec_stacks_plain_height(&calls->stacks, hook.stack);
    if (!known || !mmrec_call_holds(calls->top, &call_site, height)) {
        height = resynchronize(lane, &call_site, hook);
        if (!known)
            call_site.id = (uint32_t)mmrec_function_ids_get(lane, true, hook.function);
        if (has_table && call_site.id != MMREC_NO_STRING)
            call_sites_put(&calls->call_sites, &call_site);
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

static struct mmrec_call *find_ended(const struct mmrec_call_stack *calls, struct mmrec_hook hook)
{
    struct mmrec_call *ended = hook.place == hook.caller ? find_dropped(calls->top, hook) : NULL;
    for (struct mmrec_call *call = calls->top; !ended && call > calls->root; call--)
        if (mmrec_call_is_ended_by(call, hook))
            ended = call;
    return ended;
}

/* No call is found for one that began before a fork, or was ended by a switch of stacks. */
void mmrec_call_stack_end(struct mmrec_lane *lane, struct mmrec_hook hook)
{
    struct mmrec_call_stack *calls = lane->calls;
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

void mmrec_call_stack_end_below(struct mmrec_lane *lane, uintptr_t stack)
{
    const struct mmrec_call *kept = lane->calls->top;
    uintptr_t height = find_height(lane->calls, stack, 0);
    while (kept->entry.stack < height)
        kept--;
    end_above(lane, kept, MMREC_NOW);
}

/* The calls of signal handlers lie on a small stack, on which handlers may interrupt each other:
 * a slot is taken before it is filled, and read before it is given back. */

void mmrec_call_stack_begin_in_handler(struct mmrec_lane *lane, uintptr_t function)
{
    struct mmrec_call_stack *calls = lane->calls;
    mmrec_string id = mmrec_function_ids_get(lane, false, function);
    uint32_t depth = calls->interrupting_count++;
    bool has_room = depth < MMREC_MOST_FRAMES;
    struct mmrec_scope scope = {0};
    if (id != MMREC_LEFT_OUT)
        scope = mmrec_scope_push(lane, false, has_room ? id : MMREC_NO_STRING);
    if (has_room) {
        calls->interrupting[depth].function = function;
        calls->interrupting[depth].scope = scope;
    }
}

void mmrec_call_stack_abandon_in_handler(struct mmrec_lane *lane, uint32_t kept)
{
    struct mmrec_call_stack *calls = lane->calls;
    for (uint32_t depth = calls->interrupting_count; depth > kept;
         calls->interrupting_count = depth)
        if (--depth < MMREC_MOST_FRAMES && calls->interrupting[depth].scope.token)
            mmrec_lane_lose(lane);
}

void mmrec_call_stack_end_in_handler(struct mmrec_lane *lane, uintptr_t function)
{
    struct mmrec_call_stack *calls = lane->calls;
    uint32_t count = calls->interrupting_count;
    if (count > MMREC_MOST_FRAMES) {
        calls->interrupting_count--;
        return;
    }
    while (count && calls->interrupting[count - 1].function != function)
        count--;
    if (!count)
        return;
    mmrec_call_stack_abandon_in_handler(lane, count);
    mmrec_scope_pop(lane, false, calls->interrupting[count - 1].scope, MMREC_TYPE_INTERVAL,
                    MMREC_NOW);
    calls->interrupting_count--;
}
