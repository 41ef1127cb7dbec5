/* Keeps a recording from claiming to be whole when a process's intervals are not in it. */
#ifndef TOOLS_RECORD_MISSING_MISSING_PROFILE_H
#define TOOLS_RECORD_MISSING_MISSING_PROFILE_H

#include "tools/record/base/engine.h"

/* Adds an empty, incomplete profile for the process to the session's folder, and tells the user.
 * `program` is a name or a path. `cause` is a clause that may end with the remedy, such as "it
 * could not create its files". Any thread may call it. */
bool missing_note(const struct session *session, pid_t process, const char *program,
                  const char *cause, GError **error);

/* missing_note() without a word to the user, for a caller that sums up many processes. */
bool missing_note_quietly(const struct session *session, pid_t process, const char *program,
                          const char *cause, GError **error);

#endif
