/* Makes a whole profile from one that was not closed and its side file. */
#ifndef MMREC_OFFLINE_SALVAGE_H
#define MMREC_OFFLINE_SALVAGE_H

#include <stdbool.h>

#include "recorder/offline/overlay.h"

/* Whether some process is still recording to the profile at path. */
bool mmrec_salvage_writer_is_alive(const char *path);

/* Fills overlay with what turns profile, a descriptor for path, into a valid profile as it stands
 * now. It writes nothing, and the writer may be running. Fails with
 *   -ENOENT   if there is no side file,
 *   -EALREADY if the profile was closed after all,
 *   -ENODATA  if its writer died before it had recorded anything,
 *   -ESTALE   if it belongs to another profile,
 *   -EPROTO   if it is of another version or byte order,
 *   -EBADMSG  if either file is damaged. */
int mmrec_salvage(const char *path, int profile, struct mmrec_overlay *overlay);

/* Applies that overlay to the profile and removes the side file. Fails as above, but for
 * -EALREADY, or with -EBUSY if the writer is alive. It can be repeated if it is interrupted. */
int mmrec_salvage_in_place(const char *path);

/* The cause of one of the errors above, such as "its side file is damaged". */
const char *mmrec_salvage_explain(int error);

#endif
