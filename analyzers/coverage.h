/* How every output says what its figures are counted in, and whether they are whole. */
#ifndef ANALYZERS_COVERAGE_H
#define ANALYZERS_COVERAGE_H

#include "decoder/inputs.h"

/* The members counter, unit, incomplete, invalid and lost, without braces. */
void coverage_add_json(GString *out, const struct coverage *coverage);

/* A sentence, after a space, for each way in which the figures are not whole. */
void coverage_add_caveats(GString *out, const struct coverage *coverage);

#endif
