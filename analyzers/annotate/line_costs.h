/* Collects the lines or instructions of functions that have a cost, and lists them with their text
 * and with the rows around them. */
#ifndef ANALYZERS_ANNOTATE_LINE_COSTS_H
#define ANALYZERS_ANNOTATE_LINE_COSTS_H

#include "analyzers/annotate/annotation.h"

struct line_costs;

struct line_costs *line_costs_create(struct annotation *annotation);
void line_costs_destroy(struct line_costs *line_costs);

/* The tally of the line that frame `frame` of a location is at, or of the location's instruction,
 * within the annotation's function `function`. It lasts until line_costs_destroy(). */
struct cost_tally *line_costs_find_tally(struct line_costs *line_costs, unsigned function,
                                         const struct kept_location *kept, uint32_t frame);

/* Makes the annotation's rows. Call it after all costs are added to the tallies. */
void line_costs_add_rows(struct line_costs *line_costs);

#endif
