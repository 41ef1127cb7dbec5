/* Answers a program that asks the kernel for instructions:u with the exact count of its thread. */
#ifndef TRANSLATOR_SYSTEM_PERF_EVENTS_H
#define TRANSLATOR_SYSTEM_PERF_EVENTS_H

#include "counters/translator/base/thread.h"

/* Each stores the result, and is false for a call that the kernel has to answer. The second is for
 * read, ioctl and mmap. The caller does not hold the lock. */
bool perf_events_open(struct thread *thread, const uint64_t *arguments, long *result);
bool perf_events_serve(struct thread *thread, const struct system_call *call, long *result);
/* prctl's PR_TASK_PERF_EVENTS_ENABLE and _DISABLE, likewise without the lock. */
void perf_events_switch_all(const struct thread *thread, bool enables);

/* For the rest the caller holds the lock. */

/* rdpmc. False for a counter of the machine's own. */
bool perf_events_read_counter(struct thread *thread, uint32_t number, uint64_t *value);

void perf_events_close(uint32_t first, uint32_t last);
void perf_events_unmap(uint64_t start, uint64_t end);
void perf_events_end_thread(struct thread *thread);
/* In a forked child. */
void perf_events_forget_threads(void);

#endif
