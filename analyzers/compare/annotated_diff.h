/* `annotate --diff`: how the cost of each line of some functions changed between two runs. */
#ifndef ANALYZERS_COMPARE_ANNOTATED_DIFF_H
#define ANALYZERS_COMPARE_ANNOTATED_DIFF_H

#include "analyzers/annotate/annotation.h"
#include "analyzers/compare/run.h"

/* `runs` are the one before and the one after, as run_read() filled them. */
bool annotated_diff_write(struct writer *writer, struct run *runs,
                          const struct annotation_options *options,
                          enum mmprof_summary_format format, GError **error);

#endif
