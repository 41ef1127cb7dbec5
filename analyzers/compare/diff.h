/* What changed between two runs, as tables. */
#ifndef ANALYZERS_COMPARE_DIFF_H
#define ANALYZERS_COMPARE_DIFF_H

#include "analyzers/compare/comparison.h"
#include "analyzers/text/writer.h"

/* Lists the first `top` labels. The formats for people only count the labels that did not change.
 * Where the runs' functions were read, it also says which function and lines grew most. */
void diff_write(struct writer *writer, const struct comparison *comparison,
                enum mmprof_summary_format format, size_t top);

#endif
