/* The program's system calls. Most go to the kernel as they are. */
#ifndef TRANSLATOR_SYSTEM_SYSTEM_CALLS_H
#define TRANSLATOR_SYSTEM_SYSTEM_CALLS_H

#include "counters/translator/base/thread.h"

/* Makes the call in the thread's registers. Returns its result, or KERNEL_RESTART. The caller does
 * not hold the lock. */
long system_calls_make(struct thread *thread);

#endif
