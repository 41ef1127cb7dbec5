/* The flame graph: an SVG with the root on top. The SVG is a whole picture without its script,
 * which adds zoom, search and a tooltip. Widths are percentages, so the graph fills any window.
 * exports.h declares the plain export_flamegraph(), and this file its variants. */
#ifndef ANALYZERS_FLAMEGRAPH_FLAMEGRAPH_H
#define ANALYZERS_FLAMEGRAPH_FLAMEGRAPH_H

#include "analyzers/mmprof.h"
#include "analyzers/text/writer.h"
#include "decoder/input/inputs.h"

/* Draws the frame "all" even above a single program. */
bool export_flamegraph_with_root(struct inputs *inputs, struct writer *writer, GError **error);

/* The later run, coloured by each frame's change since the earlier. */
bool export_flamegraph_diff(struct inputs *before, struct inputs *after,
                            const struct mmprof_export_options *options, struct writer *writer,
                            GError **error);

/* How the recorded command failed, for the caller to free; or NULL. `status` is the failed_status
 * of the inputs' stacks. It counts only without a folder, whose note tells of the command itself.
 */
char *flamegraph_find_failure(const struct inputs *inputs, const char *status);

#endif
