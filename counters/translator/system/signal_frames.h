/* The frames of the program's signal handlers, and its alternate stack, which the kernel does not
 * know. */
#ifndef TRANSLATOR_SYSTEM_SIGNAL_FRAMES_H
#define TRANSLATOR_SYSTEM_SIGNAL_FRAMES_H

#include <sys/ucontext.h>

#include "counters/translator/base/thread.h"

/* The kernel's struct ucontext and struct rt_sigframe. */
struct signal_context {
    uint64_t flags;
    uint64_t link;
    stack_t stack;
    uint64_t registers[NGREG];
    uint64_t vector_state;
    uint64_t reserved[8];
    uint64_t mask;
};

struct signal_frame {
    uint64_t restorer;
    struct signal_context context;
    siginfo_t info;
};

/* Pushes a frame for the pending signal, and returns its address, or 0 if it does not fit. */
uint64_t signal_frames_push(struct thread *thread, const struct signal_action *action,
                            const struct signal_context *context);

/* sigaltstack; and its change alone, for a thread whose stack pointer is `stack`. */
long signal_frames_set_stack(struct thread *thread, const uint64_t *arguments);
long signal_frames_change_stack(struct thread *thread, stack_t wanted, uint64_t stack);

#endif
