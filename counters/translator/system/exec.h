/* exec runs the translator anew, with the program's own arguments and one more variable at the end
 * of the environment. A program that the translator cannot load runs natively. */
#ifndef TRANSLATOR_SYSTEM_EXEC_H
#define TRANSLATOR_SYSTEM_EXEC_H

#include <linux/limits.h>

#include "counters/translator/base/thread.h"

/* Its value is the channel, the settings, the program's open file, and the path that was given to
 * exec, with a space after each number. */
#define EXEC_VARIABLE "MMREC_EXACT_PROGRAM="

extern const char *translator_path;

/* execve or execveat. Unless `may_run_natively`, such a program fails with ENOEXEC. The caller does
 * not hold the lock. */
long exec_run(struct thread *thread, const struct system_call *call, bool may_run_natively);

#endif
