/* A file that the recorder made, and a safe way back to it.
 *
 * The host may close every descriptor and reuse its number at any time. So the flusher has a table
 * of descriptors of its own, and while it runs no other thread touches the files. Without it, a
 * descriptor in the host's table is checked before each use, and reopened by path if it is gone. */
#ifndef MMREC_STORE_FILE_H
#define MMREC_STORE_FILE_H

#include <limits.h>

#include "recorder/os/system.h"

struct mmrec_file {
    char path[PATH_MAX]; /* absolute, since the host may change directory */
    struct mmrec_file_status identity;
    int kept;            /* in the flusher's table */
    _Atomic int exposed; /* in the host's table, or 0 */
};

/* Puts the absolute form of path, followed by suffix, in absolute. */
int mmrec_path_absolute(char absolute[static PATH_MAX], const char *path, const char *suffix);

/* Creates the file at path + suffix, which must not exist unless replace is set. Returns a
 * descriptor, for the caller to close, or a negative errno. */
int mmrec_file_create(struct mmrec_file *file, const char *path, const char *suffix, bool replace);

/* Takes on a file that mmrec has created. With `keeps`, a copy of the descriptor stays open. */
int mmrec_file_adopt(struct mmrec_file *file, const char *path, const char *suffix, int descriptor,
                     bool keeps);

/* A new descriptor, or a negative errno: -ESTALE if the path now names another file. */
int mmrec_file_reopen(const struct mmrec_file *file, int flags);

/* A descriptor for the calling thread, which stays the file's; or a negative errno. */
int mmrec_file_get(struct mmrec_file *file);

/* Closes the descriptor in the host's table, if there is one. */
void mmrec_file_put_away(struct mmrec_file *file);

/* Gives the calling thread its own table, with these two files kept open in it until the thread
 * ends. False means that it cannot. */
bool mmrec_file_keep(struct mmrec_file *first, struct mmrec_file *second);

/* Removes the file, unless its path now names another. */
void mmrec_file_remove(const struct mmrec_file *file);

#endif
