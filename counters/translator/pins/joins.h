/* The pin `joins`. pthread_create and pthread_join run other code if a thread has ended already. So
 * a new thread starts once its parent does something other than create threads, and a thread that
 * ends lingers in the kernel until another waits for it. The caller does not hold the lock. */
#ifndef TRANSLATOR_PINS_JOINS_H
#define TRANSLATOR_PINS_JOINS_H

#include "counters/translator/base/thread.h"

/* The threads of the process, ended ones too, by their `older`. */
extern struct thread *newest_thread;

/* On the parent before the clone, and then on the new thread. */
void joins_hold(struct thread *parent, struct thread *child);
void joins_await_start(const struct thread *thread);
/* Before any system call of a parent. */
void joins_start_children(struct thread *parent, long number);

/* Just before the thread's exit. */
void joins_linger(struct thread *thread);

/* Before a system call that goes to the kernel. True if it is the wait of a join, which must then
 * seem to have slept. */
bool joins_before_call(const struct system_call *call);

/* Returns once no thread lingers. */
void joins_release_all(void);
/* Threads that linger count against the limits on tasks. False if there were none to release. */
bool joins_make_room(void);

/* In a forked child. */
void joins_forget_threads(void);

#endif
