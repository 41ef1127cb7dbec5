/* Spells the change from one cost to another. A percentage is of the size of `before`. */
#ifndef ANALYZERS_TEXT_CHANGE_TEXT_H
#define ANALYZERS_TEXT_CHANGE_TEXT_H

#include "analyzers/text/text.h"

/* For people: "+1.20 ms", "-3,000". */
void text_add_cost_change(GString *out, uint64_t before, uint64_t after, const struct unit *unit);
/* For people: "+2.10%". A small change gets more digits, so that it never reads as none. */
void text_add_percent_change(GString *out, uint64_t before, uint64_t after,
                             const struct unit *unit);
/* "100 to 103 instructions, +3 (+3.00%)". */
void text_add_movement(GString *out, uint64_t before, uint64_t after, const struct unit *unit);

/* For programs: "-3000". */
void text_add_exact_change(GString *out, uint64_t before, uint64_t after, const struct unit *unit);
/* For programs: "2.1". False, with nothing added, for a change from 0. */
bool text_add_exact_percent_change(GString *out, uint64_t before, uint64_t after,
                                   const struct unit *unit);

#endif
