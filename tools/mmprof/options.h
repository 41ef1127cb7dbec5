/* The kinds of value that several verbs' options take. Each parser is given the option's name for
 * its message, and leaves the result alone if `text` is NULL. */
#ifndef TOOLS_MMPROF_OPTIONS_H
#define TOOLS_MMPROF_OPTIONS_H

#include "tools/mmprof/command.h"

struct label_options {
    char **kept;
    char **excluded;
};

/* clang-format off */
#define LABEL_OPTION_ENTRIES(options)                                    \
    {"label", 'l', 0, G_OPTION_ARG_FILENAME_ARRAY, &(options)->kept,     \
     "Only labels that match; repeats", "GLOB"},                         \
    {"exclude", 'x', 0, G_OPTION_ARG_FILENAME_ARRAY, &(options)->excluded, \
     "No labels that match; repeats", "GLOB"}
/* clang-format on */

void label_options_finish(struct label_options *options);

/* From 1. */
bool option_parse_count(const char *option, const char *text, uint64_t *count, GError **error);
/* From 0 to 100, with or without the sign. */
bool option_parse_percent(const char *option, const char *text, double *percent, GError **error);
/* Bytes, as mmrec takes them: 500K, 20MiB. */
bool option_parse_size(const char *option, const char *text, uint64_t *size, GError **error);
/* A time such as 1.5ms, after which the inputs must count time, or a number in their own unit. */
bool option_parse_cost(const char *option, const char *text, struct inputs *inputs, uint64_t *cost,
                       GError **error);

#endif
