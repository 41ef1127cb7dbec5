/* What measureme's commands share. Each is a verb whose name is FRONT_PREFIX and the words that
 * start it. They have none of the options that mmprof's own verbs have in common. */
#ifndef TOOLS_MMPROF_MEASUREME_COMPAT_COMMAND_H
#define TOOLS_MMPROF_MEASUREME_COMPAT_COMMAND_H

#include "analyzers/measureme/outputs.h"
#include "tools/mmprof/cli/invocation.h"

#define FRONT_WORD "measureme"
#define FRONT_PREFIX FRONT_WORD " "

extern const struct verb aggregate_front;
extern const struct verb crox_front;
extern const struct verb diff_front;
extern const struct verb flamegraph_front;
extern const struct verb mmview_front;
extern const struct verb stack_collapse_front;
extern const struct verb summarize_front;
extern const struct verb truncate_front;

/* Fails unless there are from `least` to `most` operands. `options` may be NULL. */
bool front_parse(struct command *command, const GOptionEntry *options, unsigned least,
                 unsigned most, GError **error);

/* Adds the operands to the inputs, and opens the output, or standard output for NULL. */
bool front_open(struct command *command, const char *output_path, GError **error);

typedef bool front_output(struct inputs *inputs, struct writer *writer, GError **error);

/* Opens, and writes an output that has no options. */
bool front_write(struct command *command, front_output *write, const char *output_path,
                 GError **error);

/* For outputs whose schema knows only time. */
void front_warn_of_unit(struct command *command, const struct unit *unit);

/* The name of a file beside an input, to be freed: `suffix` replaces a profile's extension. NULL
 * for standard input. */
char *front_name_beside(const char *input, const char *suffix);

#endif
