/* The kernel's signal mask is the program's, except while the translator copies the program's
 * memory or steps toward a delivery. It then unblocks the signals that it needs for that. One of
 * those that was sent to the program meanwhile, or was pending, is deferred, and then given back to
 * the kernel. */
#ifndef TRANSLATOR_BASE_SIGNAL_MASK_H
#define TRANSLATOR_BASE_SIGNAL_MASK_H

#include "counters/translator/base/thread.h"

#define SIGNAL_BIT(number) (1ULL << ((number)-1))
#define NEEDED_SIGNALS (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGTRAP))

/* Returns the mask that the calling thread had. */
uint64_t signal_mask_set(uint64_t mask);

/* For one of NEEDED_SIGNALS, in the signal handler. */
void signal_mask_defer(struct thread *thread, const siginfo_t *info);
/* Makes the deferred signals pending again. */
void signal_mask_requeue(struct thread *thread);

#endif
