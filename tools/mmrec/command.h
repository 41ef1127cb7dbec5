/* Runs the user's command as a shell would have, with mmrec out of its way. */
#ifndef TOOLS_MMREC_COMMAND_H
#define TOOLS_MMREC_COMMAND_H

#include <stdbool.h>
#include <sys/types.h>

/* Returns 0 if there is a program of that name to run, or else says why not and returns the exit
 * status for it. */
int command_check(const char *name);

/* Starts the command and stores its pid. Returns as command_check does. */
int command_start(char **arguments, pid_t *child);

/* Passes on the signals that are meant for the command until it ends. Returns its wait status. */
int command_wait(pid_t child);

/* Ends mmrec in the way that the command ended. */
_Noreturn void command_imitate(int status);

#endif
