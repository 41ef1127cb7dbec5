/* Finds where a thread's stacks and frames end. */
#include "recorder/hooks/stack_order.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

enum {
    LARGEST_FRAME = 1 << 16,
    LARGEST_NEW_FRAME = 1 << 23,
};

void mmrec_stacks_init(struct mmrec_stacks *stacks, uint32_t thread)
{
    /* glibc keeps the descriptor of every other thread at the end of its stack. */
    extern void *__libc_stack_end;
    bool is_first = thread == mmrec_system_process_id();
    *stacks = (struct mmrec_stacks){.end = is_first ? (uintptr_t)__libc_stack_end
                                                    : (uintptr_t)pthread_self()};
}

uintptr_t mmrec_stacks_height(struct mmrec_stacks *stacks, uintptr_t stack, uintptr_t top,
                              uintptr_t reach)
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

uintptr_t mmrec_stacks_measure_frame(const struct mmrec_stacks *stacks, uintptr_t stack,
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
