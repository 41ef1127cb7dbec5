/* The folder that a recording goes to. */
#ifndef TOOLS_RECORD_FOLDER_H
#define TOOLS_RECORD_FOLDER_H

#include "decoder/error.h"

/* Leaves an empty folder at path, and returns its absolute name. An earlier recording there
 * becomes PATH.old, in place of the one before it; anything else is refused and left alone. */
char *folder_prepare(const char *path, GError **error);

/* The paths of the profiles in a folder, sorted. */
GPtrArray *folder_list_profiles(const char *folder, GError **error);

/* A wait status as recordings hold it: "3" or "signal 9". The caller frees it. */
char *folder_spell_status(int status);

/* Leaves the file command-failed in the folder, unless the wait status is that of a success. */
bool folder_note_status(const char *folder, int status, GError **error);

#endif
