/* The command line that an export or a page holds on request. A command line may hold passwords. */
#ifndef ANALYZERS_COSTS_COMMAND_LINE_H
#define ANALYZERS_COSTS_COMMAND_LINE_H

#include "decoder/input/inputs.h"

/* If `is_wanted`, sets *text to the command line of the process that started first, for the caller
 * to free. The search visits the inputs, and so resets inputs->data_quality: call this function
 * before the visit that reads the costs. */
bool command_line_find(struct inputs *inputs, bool is_wanted, char **text, GError **error);

#endif
