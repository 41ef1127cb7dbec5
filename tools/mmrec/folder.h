/* The folder that a recording goes to. */
#ifndef TOOLS_MMREC_FOLDER_H
#define TOOLS_MMREC_FOLDER_H

#include "decoder/error.h"

/* Leaves an empty folder at path, and returns its absolute name. An earlier recording there
 * becomes PATH.old, in place of the one before it; anything else is refused and left alone. */
char *folder_prepare(const char *path, GError **error);

/* The paths of the profiles in a folder, sorted. */
GPtrArray *folder_list_profiles(const char *folder, GError **error);

#endif
