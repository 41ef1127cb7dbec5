/* The fingerprints of a recording's source lines, in a file beside its profiles. With them, lines
 * are matched by their text even after the next build has replaced the source. */
#ifndef ANALYZERS_COMPARE_LINE_HASHES_H
#define ANALYZERS_COMPARE_LINE_HASHES_H

#include "analyzers/compare/run.h"

/* For a run whose functions were read. */
bool line_hashes_save(const struct run *run, const char *folder, GError **error);
/* Does nothing if the folder has no such file, and passes over lines that are malformed. */
void line_hashes_load(const struct run *run, const char *folder);

#endif
