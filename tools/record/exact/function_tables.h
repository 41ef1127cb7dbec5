/* The files that counted processes map as code. Each is read once for the whole run. Any thread may
 * call these functions. */
#ifndef TOOLS_RECORD_EXACT_FUNCTION_TABLES_H
#define TOOLS_RECORD_EXACT_FUNCTION_TABLES_H

#include <glib.h>
#include <stdbool.h>

#include "counters/exact/records.h"

struct function_tables;

/* The globs are those of -f and -x. Without `includes`, no function is selected. */
struct function_tables *function_tables_create(char *const *includes, char *const *excludes);
void function_tables_destroy(struct function_tables *files);

/* Answers EXACT_CALL_MODULE. Returns the array of struct exact_function, which the caller unrefs.
 * `is_new` is set if no process has mapped the file before. */
GArray *function_tables_describe(struct function_tables *files, int descriptor,
                                 const struct exact_call *call, struct exact_module *module,
                                 bool *is_new);

/* The name for a label of a struct exact_function, or else NULL. */
const char *function_tables_find_label(struct function_tables *files, uint32_t label);

/* Says which globs have matched nothing. */
void function_tables_report(struct function_tables *files);

/* The path of an open file. The caller frees it. */
char *function_tables_find_path(int descriptor);

#endif
