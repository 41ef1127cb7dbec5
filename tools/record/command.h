/* Runs the user's command as a shell would have, passes signals on to it, and ends mmrec as the
 * command ended. */
#ifndef TOOLS_RECORD_COMMAND_H
#define TOOLS_RECORD_COMMAND_H

#include <signal.h>
#include <sys/types.h>

#include "decoder/base/error.h"

/* The command cannot be run. The error's code is the exit status that a shell would give. */
#define COMMAND_ERROR command_error_quark()
GQuark command_error_quark(void);

/* Whether there is a program of that name to run. */
bool command_check(const char *name, GError **error);

struct launch {
    const char *name;
    pid_t child;
    int channel; /* carries the word to go, and the errno of a failed exec */
};

/* Forks a child that waits for command_release or command_cancel. */
bool command_hold(char **arguments, struct launch *launch, GError **error);
void command_release(const struct launch *launch);
void command_cancel(const struct launch *launch);
/* Waits for the exec of a released child. */
bool command_confirm(const struct launch *launch, GError **error);

/* The signals that mmrec blocks and waits for, once it has a child. */
void command_fill_awaited(sigset_t *signals);
/* Whether a signal that mmrec got is one to pass on. */
bool command_is_meant(pid_t child, const siginfo_t *signal);

/* Ends mmrec in the way that the command ended. */
_Noreturn void command_imitate(int status);

#endif
