/* What the verbs that compare share: each of their operands is one run. */
#ifndef TOOLS_MMPROF_CLI_RUN_OPERANDS_H
#define TOOLS_MMPROF_CLI_RUN_OPERANDS_H

#include "analyzers/compare/run.h"
#include "tools/mmprof/cli/invocation.h"

struct run_operands {
    struct run *runs;
    size_t count;
};

/* An empty run for each operand of an invocation that was parsed, or for the default input. */
void run_operands_init(struct run_operands *runs, const struct invocation *invocation);
void run_operands_finish(struct run_operands *runs);

/* Reads each run, and hands its warnings to the invocation. */
bool run_operands_read(struct run_operands *runs, struct invocation *invocation, GError **error);
/* Warns of what the gate would refuse: a command that failed, or another way of counting. */
void run_operands_warn_of_doubts(const struct run_operands *runs, struct invocation *invocation);
/* Opens the invocation's output, which must not be part of a run. */
bool run_operands_open_output(const struct run_operands *runs, struct invocation *invocation,
                              GError **error);

#endif
