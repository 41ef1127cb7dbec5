/* Splits a verb's words into options and operands, and parses the kinds of value that several
 * verbs' options take. Each value parser is given the option's name for its message, and leaves
 * the result alone if `text` is NULL. Letter case never matters in a value. */
#ifndef TOOLS_MMPROF_CLI_OPTIONS_H
#define TOOLS_MMPROF_CLI_OPTIONS_H

#include <glib.h>
#include <stdbool.h>

#include "decoder/input/inputs.h"

struct help {
    const char *name;
    const char *operands;
    const char *summary;
    const char *examples;
};

/* Leaves in *words the first, which names the verb, and then the operands. `tables` end with NULL.
 * For --help it prints the help and exits. */
bool options_parse(char ***words, const GOptionEntry *const *tables, const struct help *help,
                   GError **error);

/* "help", "--help" or "-h". Accepts NULL. */
bool word_asks_for_help(const char *word);

/* Fails so that the exit status is EXIT_USAGE. */
#define FAIL_USAGE(error, ...) \
    (g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE, __VA_ARGS__), false)

/* The choices of --format, numbered by enum mmprof_summary_format. */
extern const char *const table_formats[];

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
#define COMMAND_LINE_OPTION_ENTRY(flag)               \
    {"command-line", 0, 0, G_OPTION_ARG_NONE, (flag), \
     "Include the recorded command line, with any password in it", NULL}
/* clang-format on */

void label_options_finish(struct label_options *options);

/* "a, b or c", to be freed. `choices` end with NULL. */
char *option_list_choices(const char *const *choices);
/* No text means the first. */
bool option_parse_choice(const char *option, const char *text, const char *const *choices,
                         unsigned *index, GError **error);
bool option_parse_number(const char *option, const char *text, uint64_t least, uint64_t *number,
                         GError **error);
/* The value of --top, which is at least 1. */
bool option_parse_top(const char *text, size_t *top, GError **error);
/* From 0 to 100, and written as the gate's thresholds are. */
bool option_parse_percent(const char *option, const char *text, double *percent, GError **error);
/* Bytes, as mmrec takes them: 500K, 20MiB. */
bool option_parse_size(const char *option, const char *text, uint64_t *size, GError **error);
/* Such as 1.5ms, or a whole number of nanoseconds. */
bool option_parse_time(const char *option, const char *text, uint64_t *time, GError **error);
/* A time such as 1.5ms, after which the inputs must count time, or a whole number in their
 * own unit. */
bool option_parse_cost(const char *option, const char *text, struct inputs *inputs, uint64_t *cost,
                       GError **error);

#endif
