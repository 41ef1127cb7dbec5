/* Turns the addresses in a profile's labels into the names of functions. */
#ifndef TOOLS_RECORD_HOOKS_FUNCTION_LABELS_H
#define TOOLS_RECORD_HOOKS_FUNCTION_LABELS_H

#include "tools/record/hooks/code_files.h"

/* The profile must be closed. One with no such labels, or that does not open, is left as it is. */
bool names_resolve(const char *path, struct code_files *files, GError **error);

#endif
