/* What the verbs that compare share: each of their operands is one run. */
#ifndef TOOLS_MMPROF_CLI_RUN_OPERANDS_H
#define TOOLS_MMPROF_CLI_RUN_OPERANDS_H

#include "analyzers/compare/run.h"
#include "tools/mmprof/cli/invocation.h"

struct runs {
    struct run *runs;
    size_t count;
};

/* An empty run for each operand of a command that was parsed, or for the default input. */
void runs_init(struct runs *runs, const struct command *command);
void runs_finish(struct runs *runs);

/* Hands their warnings to the command. */
bool runs_read(struct runs *runs, struct command *command, GError **error);
/* Of what the gate would refuse: a command that failed, or another way of counting. */
void runs_warn_of_doubts(const struct runs *runs, struct command *command);
/* Opens the command's output, which must not be part of a run. */
bool runs_open_output(const struct runs *runs, struct command *command, GError **error);

#endif
