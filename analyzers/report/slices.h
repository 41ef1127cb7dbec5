/* A run's costs with their times, from which a saved page works out the figures of a range.
 *
 * A short run keeps each event. A longer one is divided into slices of equal length, and the events
 * that lie within one slice are added up by stack. The figures are then exact for every range that
 * starts and ends between two slices.
 *
 * A range gets the corrections of costs/corrections.h too. The time in which events are missing is
 * records of its own. What the hooks took of a call that an edge of the range cuts depends on the
 * range, so a record of hooked calls has what the page needs to work that out. */
#ifndef ANALYZERS_REPORT_SLICES_H
#define ANALYZERS_REPORT_SLICES_H

#include "analyzers/report/payload.h"
#include "decoder/input/inputs.h"

/* Adds an array's element with at most `limit` records. That is null if the events have no times on
 * a clock, or if even a few slices take more. */
bool slices_write(struct payload *payload, struct inputs *inputs, unsigned limit, GError **error);

#endif
