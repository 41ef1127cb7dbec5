/* The pin `joins`. pthread_join runs other code if the thread has ended already, so a thread that
 * ends lingers in the kernel until another waits for it. The caller does not hold the lock. */
#ifndef TRANSLATOR_PINS_JOINS_H
#define TRANSLATOR_PINS_JOINS_H

#include "counters/translator/base/thread.h"

/* The threads of the process, ended ones too, by their `older`. */
extern struct thread *newest_thread;

/* Just before the thread's exit. */
void joins_linger(struct thread *thread);

/* Before any system call. True if it is the wait of a join, which must then seem to have slept. */
bool joins_before_call(const struct system_call *call);

/* Returns once no thread lingers. */
void joins_release_all(void);

/* In a forked child. */
void joins_forget_threads(void);

#endif
