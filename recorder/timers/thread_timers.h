/* Each sampled thread's timer and alternate signal stack, and the handler of the timers' signal.
 * Unless a comment says otherwise, a function needs sample_buffer_enter(). */
#ifndef MMREC_TIMERS_THREAD_TIMERS_H
#define MMREC_TIMERS_THREAD_TIMERS_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#include "recorder/timers/protocol.h"

enum {
    /* glibc's SIGSETXID, with which setuid() reaches every thread. glibc lets no program block it,
     * wait for it or set its action, and the Go and sanitizer runtimes leave it alone. */
    TIMER_SIGNAL = 33
};

/* A sampled thread. The struct lies at the top of a mapping that is reused, but never unmapped:
 *
 *     | guard | alternate signal stack | the handler's own stack | struct thread_timer | */
struct thread_timer {
    _Alignas(16) void (*routine)(void); /* the program's, of either type that starts a thread */
    void *argument;
    size_t index;
    _Atomic uint32_t id; /* 0 unless the thread runs */
    _Atomic int timer;   /* or -1 */
    uintptr_t stack_top;
    unsigned lost_in_a_row;
};

void thread_timers_initialize(void);
/* For a thread that is about to start. NULL if there is no room. */
struct thread_timer *thread_timer_allocate(void);
/* Needs no sample_buffer_enter(). */
void thread_timer_release(struct thread_timer *thread);
/* Samples the calling thread until it ends. */
void thread_timer_begin(struct thread_timer *thread, const void *stack_top);
void thread_timer_delete(struct thread_timer *thread);

/* These two surround a change of the calling thread's alternate signal stack. The second returns
 * whether the stack is the program's own, and has little room. */
void thread_timer_pause(void);
bool thread_timer_resume(void);
/* Turns sigaltstack()'s description of our stack into that of none. Needs no sample_buffer_enter().
 */
void thread_timer_hide_signal_stack(stack_t *stack);

/* In the child of a fork. */
void thread_timers_fork(void);
/* Sends the CPU time of each thread and of the process. */
void thread_timers_send_times(void);
/* After sample_buffer_silence(), in place of sample_buffer_enter(): deletes every timer, and
 * returns when no thread has a system call of ours ahead of it. */
void thread_timers_disarm(void);

/* As the rt_sigaction system call has it. */
struct kernel_action {
    void (*handler)(int, siginfo_t *, void *);
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

/* Installs the handler unless it is in place, and passes the signals that are not from timers on to
 * the action that it replaces. glibc installs its own when it makes the first thread, so this must
 * follow whatever can do so. glibc's handler ignores the timers' signals meanwhile. */
bool thread_timers_install_handler(void);
/* Serves the program's own rt_sigaction call for the signal. Either pointer may be NULL. */
void thread_timers_swap_action(const struct kernel_action *action, struct kernel_action *old);

#endif
