/* What changed between two runs, as tables. */
#ifndef ANALYZERS_COMPARE_DIFF_H
#define ANALYZERS_COMPARE_DIFF_H

#include "analyzers/compare/comparison.h"
#include "analyzers/text/writer.h"

/* Lists the first `top` labels. For people, those that did not change are only counted. */
void diff_write(struct writer *writer, const struct comparison *comparison,
                enum mmprof_summary_format format, size_t top);

#endif
