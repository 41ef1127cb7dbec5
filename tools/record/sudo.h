/* Whose files and whose command they are, when mmrec runs under sudo. */
#ifndef TOOLS_RECORD_SUDO_H
#define TOOLS_RECORD_SUDO_H

#include "decoder/base/error.h"

/* Under sudo, becomes the user who invoked it, and keeps only the capabilities that probes and the
 * kernel's stacks take. No command inherits those. Call it before any thread is started. */
bool identity_leave_sudo(GError **error);

#endif
