/* Whose files and whose command they are, when mmrec runs under sudo. */
#ifndef TOOLS_RECORD_IDENTITY_H
#define TOOLS_RECORD_IDENTITY_H

#include <stdbool.h>

/* Under sudo, becomes the user who invoked it, and keeps only the capabilities that probing takes.
 * No command inherits those. Says why, if it fails. Call it before any thread is started. */
bool identity_leave_sudo(void);

#endif
