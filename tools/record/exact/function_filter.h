/* Tells the tool which functions of a file -f and -x select. Any thread may use a chooser. */
#ifndef TOOLS_RECORD_EXACT_FUNCTION_FILTER_H
#define TOOLS_RECORD_EXACT_FUNCTION_FILTER_H

#include <glib.h>
#include <stdint.h>

struct chooser;

struct chooser *chooser_create(char *const *includes, char *const *excludes);
void chooser_destroy(struct chooser *chooser);

/* Of struct exact_function, sorted. It lasts as long as the chooser. */
const GArray *chooser_choose(struct chooser *chooser, const char *path);

/* The name for a label that it gave, or else NULL. */
const char *chooser_name(struct chooser *chooser, uint32_t label);

/* Says which globs have matched nothing. */
void chooser_report(struct chooser *chooser);

#endif
