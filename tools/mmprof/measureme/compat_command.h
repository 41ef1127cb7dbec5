/* What measureme's commands share. Each is a verb whose name is FRONT_PREFIX and the words that
 * start it. They have none of the options that mmprof's own verbs have in common. */
#ifndef TOOLS_MMPROF_MEASUREME_COMPAT_COMMAND_H
#define TOOLS_MMPROF_MEASUREME_COMPAT_COMMAND_H

#include "analyzers/measureme/outputs.h"
#include "tools/mmprof/cli/invocation.h"

#define FRONT_WORD "measureme"
#define FRONT_PREFIX FRONT_WORD " "

extern const struct verb aggregate_compat_command;
extern const struct verb crox_compat_command;
extern const struct verb diff_compat_command;
extern const struct verb flamegraph_compat_command;
extern const struct verb mmview_compat_command;
extern const struct verb stack_collapse_compat_command;
extern const struct verb summarize_compat_command;
extern const struct verb truncate_compat_command;

/* Fails unless there are from `least` to `most` operands. `options` may be NULL. */
bool compat_command_parse(struct command *command, const GOptionEntry *options, unsigned least,
                          unsigned most, GError **error);

/* Adds the operands to the inputs, and opens the output, or standard output for NULL. */
bool compat_command_open(struct command *command, const char *output_path, GError **error);

typedef bool compat_command_output(struct inputs *inputs, struct writer *writer, GError **error);

/* Opens, and writes an output that has no options. */
bool compat_command_write(struct command *command, compat_command_output *write,
                          const char *output_path, GError **error);

/* For outputs whose schema knows only time. */
void compat_command_warn_of_unit(struct command *command, const struct unit *unit);

/* The name of a file beside an input, to be freed: `suffix` replaces a profile's extension. NULL
 * for standard input. */
char *compat_command_name_beside(const char *input, const char *suffix);

#endif
