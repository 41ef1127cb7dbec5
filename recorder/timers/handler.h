/* The handler of the timers' signal, which it shares with glibc. */
#ifndef MMREC_TIMERS_HANDLER_H
#define MMREC_TIMERS_HANDLER_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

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
bool handler_install(void);
/* Serves the program's own rt_sigaction call for the signal. Either pointer may be NULL. */
void handler_swap_action(const struct kernel_action *action, struct kernel_action *old);

#endif
