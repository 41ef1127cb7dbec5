/* How every output says what its figures are counted in, and whether they are whole. */
#ifndef ANALYZERS_COVERAGE_H
#define ANALYZERS_COVERAGE_H

#include "analyzers/walk.h"
#include "decoder/inputs.h"

/* The members counter, unit, incomplete, invalid and lost, without braces; and ticks_per_second,
 * where the unit is ticks. */
void coverage_add_json(GString *out, const struct coverage *coverage);

/* After a comma, the member "costs". Nothing for intervals. */
void coverage_add_source_json(GString *out, enum cost_source source);
/* Likewise, and then the number of "samples", if the costs are those. */
void coverage_add_totals_json(GString *out, const struct walk_totals *totals);
/* " in 12 samples", if the costs are of samples and their unit does not say so. */
void coverage_add_samples(GString *out, const struct walk_totals *totals, const struct unit *unit);

/* A sentence, after a space, unless `count` functions with a negative self cost is none. */
void coverage_add_negative_note(GString *out, uint64_t count);

/* A sentence, after a space, for each way in which the figures are not whole. */
void coverage_add_caveats(GString *out, const struct coverage *coverage);

#endif
