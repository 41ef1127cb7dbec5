/* Keeps a recording from claiming to be whole when a process's intervals are not in it. */
#ifndef TOOLS_RECORD_MISSING_MISSING_PROFILE_H
#define TOOLS_RECORD_MISSING_MISSING_PROFILE_H

#include "tools/record/base/engine.h"

/* Adds an empty, incomplete profile for the process to the session's folder, or failing that the
 * mark of folder_mark_missing(). `program` is a name or a path. `cause` is a clause that may end
 * with the remedy, such as "it could not create its files". A caller that sums up many processes
 * passes false for `tells_user`. Any thread may call it. */
bool missing_profile_add(const struct session *session, pid_t process, const char *program,
                         const char *cause, bool tells_user, GError **error);

#endif
