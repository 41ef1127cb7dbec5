/* Runs the user's command as a shell would have, with mmrec out of its way. */
#ifndef TOOLS_RECORD_COMMAND_H
#define TOOLS_RECORD_COMMAND_H

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

/* Returns 0 if there is a program of that name to run, or else says why not and returns the exit
 * status for it. */
int command_check(const char *name);

/* Starts the command and stores its pid. Returns as command_check does. */
int command_start(char **arguments, pid_t *child);

/* command_start in steps, for a caller that has work to do between the fork and the exec. */
struct launch {
    const char *name;
    pid_t child;
    int channel; /* carries the word to go, and the errno of a failed exec */
};

/* Forks a child that waits for command_release or command_cancel. Returns as command_check does. */
int command_hold(char **arguments, struct launch *launch);
void command_release(const struct launch *launch);
void command_cancel(const struct launch *launch);
/* Waits for the exec of a released child. Returns as command_check does. */
int command_confirm(const struct launch *launch);

/* The signals that mmrec blocks and waits for, once it has a child. */
void command_fill_awaited(sigset_t *signals);
/* Whether a signal that mmrec got is one to pass on. */
bool command_is_meant(pid_t child, const siginfo_t *signal);

/* Passes on the signals that are meant for the command until it ends. Returns its wait status. */
int command_wait(pid_t child);

/* Ends mmrec in the way that the command ended. */
_Noreturn void command_imitate(int status);

#endif
