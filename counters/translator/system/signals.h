/* Delivers signals to the program's handlers, with its own addresses and registers.
 *
 * The kernel calls the translator's handler, on a stack of its own. If the thread is not between
 * two of the program's instructions, the handler blocks other signals and single-steps it there.
 * It then copies the kernel's frame to the program's stack. */
#ifndef TRANSLATOR_SYSTEM_SIGNALS_H
#define TRANSLATOR_SYSTEM_SIGNALS_H

#include "counters/translator/base/signal_mask.h"

enum {
    SIGNAL_STACK_SIZE = 48 << 10
};

/* At the start of a program. */
void signals_init(struct process *process);
/* In a child for which the kernel has reset the handlers, and the translator's with them. */
void signals_clear_handlers(struct process *process);
/* At the start of a thread. */
void signals_use_own_stack(const struct thread *thread);

/* Blocks signals, and stores the program's mask. False, with nothing to undo, if one is pending. */
bool signals_hold(const struct thread *thread, uint64_t *mask);

/* The system calls. */
long signals_set_action(struct thread *thread, const uint64_t *arguments);
/* Returns only KERNEL_RESTART. */
long signals_return(struct thread *thread);

/* Around an exec, which has to inherit what the program ignores. */
void signals_prepare_exec(const struct process *process, bool is_undone);

/* Raises a fault at the thread's `target`, unless another signal is pending. */
void signals_raise(struct thread *thread, int number, int code, uint64_t address);

/* Sets where the thread goes on. NULL delivers the pending signal at its `target`, or else the
 * fault of a jump there. The caller holds the lock, unless `code` is given. */
void signals_go_on(struct thread *thread, const uint8_t *code, unsigned held);

/* For EXIT_SIGNAL. Returns as counting/transfers.h says. */
const uint8_t *signals_enter_handler(struct thread *thread);

#endif
