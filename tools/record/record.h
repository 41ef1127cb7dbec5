/* Makes one recording, from the checks of the request to the closing message. */
#ifndef TOOLS_RECORD_RECORD_H
#define TOOLS_RECORD_RECORD_H

#include "decoder/base/error.h"
#include "tools/record/base/request.h"

/* Changes this process's environment and signal mask, so call it once. Stores the command's wait
 * status, or 0 if there was no command. It may fail after a command has run, and then sets no error
 * if the user has been told the cause. An error of the domain COMMAND_ERROR is command.h's. */
bool record(struct record_request *request, int *status, GError **error);

#endif
