/* Puts the places on all of a thread's stacks in one order, in which a call lies lower than its
 * caller. A place's height counts from the end of the thread's own stack, and wraps. So a
 * coroutine's stack is lower than the thread's, on whichever side of it it lies:
 *
 *     0 | stacks above the thread's | stacks below it | the thread's own | UINTPTR_MAX
 *
 * A signal stack or a coroutine's may be part of the thread's own. Heights on such an inner stack
 * count from its start. */
#ifndef MMREC_HOOKS_STACK_ORDER_H
#define MMREC_HOOKS_STACK_ORDER_H

#include "recorder/os/system.h"

struct mmrec_stacks {
    uintptr_t end;         /* of the thread's own */
    uintptr_t inner_stack; /* the last that a hook ran on */
    size_t inner_stack_size;
};

/* For the calling thread, whose id is given. */
void mmrec_stacks_init(struct mmrec_stacks *stacks, uint32_t thread);

/* The height of a stack pointer that is not on an inner stack. */
static inline uintptr_t mmrec_stacks_plain_height(const struct mmrec_stacks *stacks,
                                                  uintptr_t stack)
{
    return stack - stacks->end;
}

/* The height of any stack pointer. top is that of the innermost call. The system is asked only if
 * that call seems to be over, being less than reach above. */
uintptr_t mmrec_stacks_height(struct mmrec_stacks *stacks, uintptr_t stack, uintptr_t top,
                              uintptr_t reach);

/* How far above a stack pointer a return address lies. Too little is safe, so a stale copy of it
 * does no harm, and neither does 0 where it is not found or is kept in a register. The search goes
 * far only in a frame that is new, and so cannot have a guard page in it yet. */
uintptr_t mmrec_stacks_measure_frame(const struct mmrec_stacks *stacks, uintptr_t stack,
                                     uintptr_t caller, bool is_new);

#endif
