/* A thread's open calls. They belong to its lane, and so end and are reused with it.
 *
 * longjmp, and exceptions in clang's code, leave functions without their exit hooks. So each call
 * keeps the height of its stack pointer, and one that lies no higher than a later function's return
 * address is known to be over:
 *
 *     | caller's frame | return address | frame of the function |  the hook
 *                      ^ reach                                  ^ stack         addresses fall ->
 *
 * Inlined functions have no frame, and share the stack pointer of the call that holds them. */
#ifndef MMREC_HOOKS_CALL_STACK_H
#define MMREC_HOOKS_CALL_STACK_H

#include "recorder/api/scope.h"
#include "recorder/os/system.h"

/* Heights put the places on all of a thread's stacks in one order, in which a call lies lower
 * than its caller. A place's height counts from the end of the thread's own stack, and wraps. So
 * a coroutine's stack is lower than the thread's, on whichever side of it it lies:
 *
 *     0 | stacks above the thread's | stacks below it | the thread's own | UINTPTR_MAX
 *
 * A signal stack or a coroutine's may be part of the thread's own. Heights on such an inner
 * stack count from its start. */

struct mmrec_stacks {
    uintptr_t end;         /* of the thread's own */
    uintptr_t inner_stack; /* the last that a hook ran on */
    size_t inner_stack_size;
};

/* The height of a stack pointer that is not on an inner stack. */
static inline uintptr_t mmrec_stacks_plain_height(const struct mmrec_stacks *stacks,
                                                  uintptr_t stack)
{
    return stack - stacks->end;
}

/* A lane has a table of call sites: the places that call the entry hook. A function has one for
 * its own body and one for each copy that was inlined. A call site says all that the quick path
 * needs to know. */

struct mmrec_call_site {
    _Alignas(32) uintptr_t place; /* the hook's return address, or 0 in a free entry */
    uintptr_t function;
    uint32_t outer; /* the low bits of the function that it is inlined in, or 0 */
    uint32_t id;
    /* In bytes above the stack pointer: where a caller's stack pointer is at least, and where the
     * function's own is taken to be. */
    uint32_t reach;
    uint32_t lift;
};

struct mmrec_call_sites {
    struct mmrec_call_site *entries;
    size_t last_offset; /* in bytes; the number of entries is a power of two */
    size_t count;
};

/* Where the search for a place starts. */
static inline struct mmrec_call_site *mmrec_call_sites_start(const struct mmrec_call_sites *table,
                                                             uintptr_t place)
{
    uint64_t hash = (uint64_t)place * 0x61C88647 >> 16;
    return (struct mmrec_call_site *)((char *)table->entries + (hash & table->last_offset));
}

/* The call site, or NULL. A compiler may merge the calls for two functions into one, so the place
 * alone is no key. */
static inline struct mmrec_call_site *mmrec_call_sites_find(const struct mmrec_call_sites *table,
                                                            uintptr_t place, uintptr_t function)
{
    struct mmrec_call_site *entry = mmrec_call_sites_start(table, place);
    for (; MMREC_UNLIKELY(entry->place != place || entry->function != function); entry++)
        if (!entry->place)
            return NULL;
    return entry;
}

enum {
    /* A return from further below its call than this may be on another stack. */
    MMREC_NEAR = 1 << 16,
};

/* One call of a hook. */
struct mmrec_hook {
    uintptr_t function;
    uintptr_t caller; /* the return address of the frame that the function runs in */
    uintptr_t place;  /* the hook's own return address */
    uintptr_t stack;  /* the stack pointer, until its height is put in its place */
};

struct mmrec_call {
    struct mmrec_hook entry;
    struct mmrec_scope scope; /* none for a function that is left out */
};

struct mmrec_call_stack {
    struct mmrec_call *top;
    struct mmrec_call *last;    /* for which there is room */
    uint64_t era;               /* in which the quick paths may be used, or 0 */
    struct mmrec_stacks stacks; /* with no end between threads */
    struct mmrec_call_sites call_sites;
    uint64_t era_of_call_sites;
    struct mmrec_call *root; /* below the first: no call, and never over */
    bool is_out_of_memory;

    /* The calls of signal handlers that found the lane busy. */
    _Atomic uint32_t interrupting_count;
    struct {
        uintptr_t function;
        struct mmrec_scope scope;
    } interrupting[MMREC_MOST_FRAMES];
};

/* Counts the starts and ends of dlclose, after which an address may mean another function. It is 0
 * until the hooks record. */
extern _Atomic uint64_t mmrec_era __attribute__((visibility("hidden")));
enum {
    MMREC_ERA_STEP = 1 << 24 /* the remainder is the number of threads in dlclose */
};

/* Gives the lane its calls, if it has none. */
bool mmrec_call_stack_prepare(struct mmrec_lane *lane);
/* Accepts NULL. */
void mmrec_call_stack_destroy(struct mmrec_call_stack *calls);

/* The general paths of the two hooks, for an entered lane. */
void mmrec_call_stack_begin(struct mmrec_lane *lane, struct mmrec_hook hook);
void mmrec_call_stack_end(struct mmrec_lane *lane, struct mmrec_hook hook);

/* Whether the innermost call lies below a stack pointer, unless that is on an inner stack. */
static inline bool mmrec_call_stack_seem_over(const struct mmrec_call_stack *calls, uintptr_t stack)
{
    return calls->top->entry.stack < mmrec_stacks_plain_height(&calls->stacks, stack);
}

/* Ends, as unfinished, the calls that a stack pointer shows to be over. */
void mmrec_call_stack_end_below(struct mmrec_lane *lane, uintptr_t stack);

/* Whether the innermost call is surely still open at a call site. */
static inline bool mmrec_call_holds(const struct mmrec_call *top,
                                    const struct mmrec_call_site *call_site, uintptr_t stack)
{
    return call_site->outer
               ? (uint32_t)top->entry.function == call_site->outer && top->entry.stack >= stack
               : top->entry.stack >= stack + call_site->reach;
}

/* The entry of the call that begins inside top. */
static inline struct mmrec_hook mmrec_call_entry(const struct mmrec_call *top,
                                                 const struct mmrec_call_site *call_site,
                                                 struct mmrec_hook hook)
{
    hook.stack = call_site->outer ? top->entry.stack : hook.stack + call_site->lift;
    return hook;
}

/* Whether an exit hook is that of a call, which is then no deeper in the stack than the hook. A
 * function that jumps to the hook has dropped its frame, so its caller's counts. */
static inline bool mmrec_call_is_ended_by(const struct mmrec_call *call, struct mmrec_hook hook)
{
    if (MMREC_UNLIKELY(call->entry.function != hook.function))
        return false;
    uintptr_t stack = (hook.place == hook.caller ? call - 1 : call)->entry.stack;
    return MMREC_LIKELY(stack >= hook.stack) &&
           (MMREC_LIKELY(call->entry.caller == hook.caller) || stack - hook.stack < MMREC_NEAR);
}

/* For the calls of a signal handler that found its thread inside the recorder. Their events wait
 * in the lane's deferred list, and nothing that the interrupted code is using is touched. */

void mmrec_call_stack_begin_in_handler(struct mmrec_lane *lane, uintptr_t function);
void mmrec_call_stack_end_in_handler(struct mmrec_lane *lane, uintptr_t function);

/* Counts as lost all but the outermost `kept` calls of signal handlers: a jump out of a handler
 * has left them. */
void mmrec_call_stack_abandon_in_handler(struct mmrec_lane *lane, uint32_t kept);

#endif
