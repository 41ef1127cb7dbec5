/* The time that threads spend off a CPU: how long, for what, and on which stack. */
#ifndef TOOLS_RECORD_SAMPLER_TASKS_WAITS_H
#define TOOLS_RECORD_SAMPLER_TASKS_WAITS_H

#include "tools/record/sampler/tasks/state.h"

/* Ends the thread's wait, if it is in one, and gives it the new state. */
void waits_switch(struct tasks *tasks, struct task *thread, enum thread_state state, uint64_t time);
/* For tasks_poll_thread(). */
void waits_poll(struct tasks *tasks, struct task *thread, uint64_t time, uint64_t queued_time);
/* Leaves out all that comes before `time`. */
void waits_restart(struct task *thread, uint64_t time);

/* Finds the stack and the kind for some of the threads that are blocked at present. */
void waits_inspect(struct tasks *tasks, uint64_t now);
/* Reports the short waits, and a long one as far as it has come. */
void waits_flush(struct tasks *tasks, struct task *thread, uint64_t now);
/* Reports all waits, for a thread that will not be heard of again. */
void waits_finish(struct tasks *tasks, struct task *thread, uint64_t time);

#endif
