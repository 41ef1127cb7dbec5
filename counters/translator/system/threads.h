/* Starts and ends threads and processes. The caller does not hold the lock. */
#ifndef TRANSLATOR_SYSTEM_THREADS_H
#define TRANSLATOR_SYSTEM_THREADS_H

#include "counters/translator/base/thread.h"

/* Makes a program's first thread, in place of the current one, which has its process. Its frames
 * are hidden until the dynamic linker has done, if there is one. */
struct thread *threads_create_first(bool has_interpreter);

/* clone, clone3, fork and vfork. */
long threads_clone(struct thread *thread, const struct system_call *call);
/* exit and exit_group. It returns only KERNEL_RESTART. */
long threads_exit(struct thread *thread, const struct system_call *call);

/* Before an exec, after which a child of vfork could not use its parent's channel. The caller holds
 * the lock, which is released while it waits. */
void threads_await_vforks(void);

#endif
