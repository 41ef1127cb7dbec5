/* The command line that an export or a page holds on request. It may hold passwords. */
#ifndef ANALYZERS_COSTS_COMMAND_LINE_H
#define ANALYZERS_COSTS_COMMAND_LINE_H

#include "decoder/input/inputs.h"

/* If it `is_wanted`, sets *text to that of the process that started first, for the caller to free.
 * That takes a visit, so it comes before the visit whose coverage counts. */
bool command_line_find(struct inputs *inputs, bool is_wanted, char **text, GError **error);

#endif
