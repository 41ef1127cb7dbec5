/* Finds the files that a user's word for an input stands for. */
#ifndef DECODER_INPUT_PATHS_H
#define DECODER_INPUT_PATHS_H

#include "decoder/base/error.h"

#define DEFAULT_INPUT "mmrec.data"

/* Appends to paths, which takes the strings over: the file itself; a stem with a profile's
 * extension added; "-"; or a folder's profiles, sorted by name, which sets *is_folder. */
bool paths_expand(const char *word, GPtrArray *paths, bool *is_folder, GError **error);

#endif
