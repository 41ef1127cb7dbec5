/* The functions in a baseline, which only explain a verdict: the large ones with their lines, and
 * the small ones added up. */
#ifndef ANALYZERS_GATE_BASELINE_FUNCTIONS_H
#define ANALYZERS_GATE_BASELINE_FUNCTIONS_H

#include "analyzers/compare/document.h"
#include "analyzers/compare/run.h"
#include "analyzers/text/json_writer.h"

/* Gives the program its functions, if the place has any. */
bool baseline_functions_read(struct program *program, const struct document_place *place,
                             GError **error);

/* The set of the run's functions that are worth their room. The caller frees it. */
GHashTable *baseline_functions_choose(const struct run *run);
/* Adds the members of a program that has functions, on lines that are indented so far. */
void baseline_functions_write(struct json_writer *json, unsigned indent,
                              const struct program *program, GHashTable *chosen);

#endif
