/* The folder that a recording goes to. */
#ifndef TOOLS_RECORD_BASE_FOLDER_H
#define TOOLS_RECORD_BASE_FOLDER_H

#include "decoder/base/error.h"

/* The paths of everything in a folder, sorted. */
GPtrArray *folder_list(const char *folder, GError **error);

/* The paths of the profiles in a folder, sorted. */
GPtrArray *folder_list_profiles(const char *folder, GError **error);

/* A wait status as recordings hold it: "3" or "signal 9". The caller frees it. */
char *folder_spell_status(int status);

/* Leaves the file command-failed in the folder, unless the wait status is that of a success. */
bool folder_note_status(const char *folder, int status, GError **error);

#endif
