/* `annotate --diff`: the source of functions, with each line's cost in two runs. */
#ifndef ANALYZERS_GROWTH_GROWTH_LISTING_H
#define ANALYZERS_GROWTH_GROWTH_LISTING_H

#include "analyzers/growth/growth.h"
#include "analyzers/mmprof.h"
#include "analyzers/text/writer.h"

/* A located function's lines, and between them up to `context` lines on either side that have no
 * cost. The caller frees the array, which is of struct line_change. */
GArray *growth_listing_list_rows(const struct function_change *change, uint64_t context);

/* `changes` are located. People also see `context` lines around each that has a cost. Of `summary`,
 * only the paragraph and the JSON members are used. */
void growth_listing_write(struct writer *writer, GArray *changes, const struct unit *unit,
                          uint64_t context, const struct table_set *summary,
                          enum mmprof_summary_format format);

#endif
