/* mmrec's end of recorder/store/service_protocol.h: owns the files of the command's processes that
 * have libmmrec or the hooks in them, so that those need no thread and no right to create files. */
#ifndef TOOLS_RECORD_SERVICE_SERVICE_H
#define TOOLS_RECORD_SERVICE_SERVICE_H

#include "tools/record/base/engine.h"

struct service;

/* Starts to listen, and puts the keys in the environment that the command inherits. */
struct service *service_create(struct session *session, GError **error);

/* Writes a snapshot or a period of each process into a folder. It accepts NULL. */
bool service_save(struct service *service, const char *folder, bool is_period, GError **error);
/* Whether a process has asked for a snapshot, and has no answer yet. It accepts NULL. */
bool service_awaits_snapshot(struct service *service);

/* Leaves the processes that still run to flush for themselves. It accepts NULL. */
void service_stop(struct service *service);

/* After the stop: reports the processes that could not record. Returns false if some could not and
 * none could. It accepts NULL. */
bool service_destroy(struct service *service);

#endif
