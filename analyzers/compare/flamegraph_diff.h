/* The flame graph that is coloured by change. export/flamegraph.c draws it. */
#ifndef ANALYZERS_COMPARE_FLAMEGRAPH_DIFF_H
#define ANALYZERS_COMPARE_FLAMEGRAPH_DIFF_H

#include "analyzers/writer.h"
#include "decoder/inputs.h"

/* Draws `after`, and colours it by the change since `before`. The title may be NULL. */
bool export_flamegraph_diff(struct inputs *before, struct inputs *after, const char *title,
                            struct writer *writer, GError **error);

#endif
