/* Keeps a folder for one run, and makes room in it: an earlier recording moves to FOLDER.old, in
 * place of the one before it. */
#ifndef TOOLS_RECORD_ROTATION_H
#define TOOLS_RECORD_ROTATION_H

#include "decoder/base/error.h"

struct rotation {
    char *folder; /* absolute, and the same directory from start to finish */
    char *old;
    char *older; /* hidden in `old`; has its earlier files until the run has recorded something */
    GArray *locks;
    bool has_made_old;
    bool has_set_aside;
    bool is_ready;
    bool has_started; /* set by the caller, once the command has run */
};

/* Leaves a locked folder without a recording at path. Fails if another run is using it, or if that
 * would take deleting a file that mmrec did not write. */
bool rotation_init(struct rotation *rotation, const char *path, GError **error);

/* Once the run's files are closed. If the run never started, or left no profile, both folders get
 * back what they held. Accepts a rotation that failed, or is all zero. */
void rotation_finish(struct rotation *rotation);

#endif
