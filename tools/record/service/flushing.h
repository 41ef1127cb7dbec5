/* One profile that mmrec owns: creates its files, and is its flusher for as long as its process
 * lives. The process may have fewer privileges than mmrec, so nothing in the side file is trusted.
 */
#ifndef TOOLS_RECORD_SERVICE_FLUSHING_H
#define TOOLS_RECORD_SERVICE_FLUSHING_H

#include "recorder/store/store.h"
#include "tools/record/ended/ended_profiles.h"

struct flushing;

/* Fills in `files`, of which the caller must close MMREC_GRANTED_MARKED_SIDE. The calling thread is
 * the flusher from now on. Returns NULL on failure, with errno set if the files cannot be created.
 */
struct flushing *flushing_create(const struct session *session,
                                 const struct mmrec_service_request *request,
                                 int files[static MMREC_GRANTED_FILE_COUNT]);
/* Leaves the flushing to the process, or removes the files if the process never set them up.
 * Returns whether it did set them up. */
bool flushing_destroy(struct flushing *flushing);

const char *flushing_path(const struct flushing *flushing);
/* After flushing_run(). The caller frees the path. */
struct ended_profile flushing_describe_end(const struct flushing *flushing);

/* Returns once the profile is closed, its process has ended, or flushing_stop() was called. */
void flushing_run(struct flushing *flushing);
/* Any thread may call these three. The last writes a snapshot or a period into a folder, if the
 * profile is open and has a ring, and returns 0 or a negative errno. */
void flushing_stop(struct flushing *flushing);
bool flushing_awaits_snapshot(const struct flushing *flushing);
int flushing_save(struct flushing *flushing, const char *folder, bool is_period);

#endif
