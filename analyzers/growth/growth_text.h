/* How `check`, `diff` and `annotate --diff` say what grew. */
#ifndef ANALYZERS_GROWTH_GROWTH_TEXT_H
#define ANALYZERS_GROWTH_GROWTH_TEXT_H

#include "analyzers/growth/growth.h"
#include "analyzers/text/json_writer.h"

/* For a located function: "mix at hash.c:5 went from 100 to 103 instructions, +3 (+3.00%)". */
void text_add_function_growth(GString *out, const struct function_change *change,
                              const struct unit *unit);
/* Sentences on whether the function is called more often or each call got dearer. Nothing, where
 * the costs have no calls. */
void text_add_growth_cause(GString *out, const struct function_change *change,
                           const struct unit *unit);
/* Both of the above, and the stack. */
void text_add_growth_paragraph(GString *out, const struct function_change *change,
                               const struct unit *unit);
/* A member that describes a located function, or is null if `change` is. */
void function_change_add_json(struct json_writer *json, const char *key,
                              const struct function_change *change);

/* Tables of struct function_change and of struct line_change. */
struct table function_changes_lay_out(GArray *changes, const struct unit *unit);
struct table line_changes_lay_out(GArray *lines, const struct unit *unit);

#endif
