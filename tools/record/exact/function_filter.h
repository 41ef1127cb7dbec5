/* Tells the Valgrind tool which functions of a file -f and -x select. Any thread may call these. */
#ifndef TOOLS_RECORD_EXACT_FUNCTION_FILTER_H
#define TOOLS_RECORD_EXACT_FUNCTION_FILTER_H

#include <glib.h>
#include <stdint.h>

struct function_filter;

struct function_filter *function_filter_create(char *const *includes, char *const *excludes);
void function_filter_destroy(struct function_filter *filter);

/* A sorted array of struct exact_function, which lasts as long as the filter. */
const GArray *function_filter_choose(struct function_filter *filter, const char *path);

/* The name for a label that function_filter_choose() gave, or else NULL. */
const char *function_filter_name(struct function_filter *filter, uint32_t label);

/* Says which globs have matched nothing. */
void function_filter_report(struct function_filter *filter);

#endif
