/* How every output says what its figures are counted in, and whether they are whole. */
#ifndef ANALYZERS_COSTS_DATA_QUALITY_H
#define ANALYZERS_COSTS_DATA_QUALITY_H

#include "analyzers/costs/walk.h"
#include "analyzers/text/json_writer.h"
#include "decoder/input/inputs.h"

/* Adds to an open object the members counter, unit, incomplete, invalid and lost; and where they
 * apply, ticks_per_second, dropped_functions and incomplete_samples. */
void data_quality_add_json(struct json_writer *json, const struct data_quality *data_quality);

/* Adds the member "costs". Nothing for intervals. */
void data_quality_add_source_json(struct json_writer *json, enum cost_source source);
/* Calls data_quality_add_source_json() and, if the costs are samples, adds their count and margin;
 * or, for exact counts, "merged".
 */
void data_quality_add_costs_json(struct json_writer *json, const struct data_quality *data_quality,
                                 enum cost_source source);
/* " in 12 samples", if the costs are of samples and their unit does not say so. */
void data_quality_add_samples(GString *out, const struct walk_totals *totals,
                              const struct unit *unit);

/* Chance moves a cost that has these squares of weights by less than this, 19 times in 20. That is
 * for a label with half of the samples; any other's margin is narrower. */
uint64_t margin_of_squares(double squares);
/* The inverse of margin_of_squares(). */
double squares_of_margin(uint64_t margin);
/* margin_of_squares() as a share of the total, in percentage points. */
double data_quality_margin_percent(const struct data_quality *data_quality);
/* "±1.5 points", unless the figures have no margin. */
void data_quality_add_margin_points(GString *out, const struct data_quality *data_quality);

/* Sentences, each after a space: the margin of error of the samples' shares, if they have one, and
 * what to do if there are too few. */
void data_quality_add_margin(GString *out, const struct data_quality *data_quality);
/* Only the advice of data_quality_add_margin() for too few samples. */
void data_quality_add_scarcity(GString *out, const struct data_quality *data_quality);

/* A sentence, after a space, on the `count` functions with a negative self cost; nothing if `count`
 * is 0. */
void data_quality_add_negative_note(GString *out, uint64_t count);

/* A sentence, after a space, for each way in which the figures are not whole. */
void data_quality_add_caveats(GString *out, const struct data_quality *data_quality);
/* Only the sentences of data_quality_add_caveats() that `is_invalid`, `is_incomplete` and `lost` do
 * not give. */
void data_quality_add_limits(GString *out, const struct data_quality *data_quality);

#endif
