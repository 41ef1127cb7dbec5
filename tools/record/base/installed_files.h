/* Finds the files that mmrec brings along, installed or in the build tree. */
#ifndef TOOLS_RECORD_BASE_INSTALLED_FILES_H
#define TOOLS_RECORD_BASE_INSTALLED_FILES_H

#include "decoder/base/error.h"

/* The path of one that allows a mode of access(), or NULL. The caller frees it. */
char *location_find(const char *name, const char *source_folder, int mode, GError **error);

#endif
