/* Finds the files that mmrec brings along, installed or in the build tree, and preloads them. */
#ifndef TOOLS_RECORD_BASE_INSTALLED_FILES_H
#define TOOLS_RECORD_BASE_INSTALLED_FILES_H

#include "decoder/base/error.h"

/* The path of the file `name`, if access() allows `mode` for it, or NULL. The caller frees it. */
char *installed_files_find(const char *name, const char *source_folder, int mode, GError **error);

/* Adds mmrec-NAME.so, whose source is in recorder/NAME/, to LD_PRELOAD. A failure changes nothing.
 */
bool installed_files_preload(const char *name, GError **error);

#endif
