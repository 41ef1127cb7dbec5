/* Collects the lines or instructions of functions that have a cost, and lists them with their text
 * and with the rows around them. */
#ifndef ANALYZERS_ANNOTATE_LINE_COSTS_H
#define ANALYZERS_ANNOTATE_LINE_COSTS_H

#include "analyzers/annotate/annotation.h"

struct listing;

struct listing *listing_create(struct annotation *annotation);
void listing_destroy(struct listing *listing);

/* The tally of the line that frame `frame` of a location is at, or of the location's instruction,
 * within the annotation's function `function`. It lasts as long as the listing. */
struct tally *listing_find_tally(struct listing *listing, unsigned function,
                                 const struct kept_location *kept, uint32_t frame);

/* Once the tallies are whole: makes the annotation's rows. */
void listing_add_rows(struct listing *listing);

#endif
