/* Takes the chosen engines through one recording: holds the command, attaches them, releases the
 * command and waits for it. With -p it attaches them to that process. */
#ifndef TOOLS_RECORD_DRIVER_H
#define TOOLS_RECORD_DRIVER_H

#include "tools/record/saving.h"

/* Runs every step from `prepare` to `stop`. */
bool driver_run(struct session *session, const struct engine_choice *choice, struct saving *saving,
                GError **error);

#endif
