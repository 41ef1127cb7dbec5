/* The source of functions for the page, with each line's cost. Only files that the profile names
 * are read. */
#ifndef ANALYZERS_REPORT_LISTINGS_H
#define ANALYZERS_REPORT_LISTINGS_H

#include "analyzers/compare/run.h"
#include "analyzers/report/payload.h"

struct listing_options {
    const char *function; /* as the page shows it; NULL for the hottest functions */
    bool trusts_sources;
};

/* Adds an array's element: the listings of one run, or why there are none. */
void listings_write(struct payload *payload, struct inputs *inputs,
                    const struct listing_options *options);

/* Adds the member "lineChanges": the lines of two runs, paired. The runs are read again, by their
 * names and with the choices of their inputs. */
void listings_write_changes(struct payload *payload, const struct run *runs,
                            const struct listing_options *options);

#endif
