/* Runs one benchmark's command, and judges it, until the gate has seen enough. */
#ifndef TOOLS_MMPROF_CHECK_TRIAL_H
#define TOOLS_MMPROF_CHECK_TRIAL_H

#include "tools/mmprof/check/runner.h"
#include "tools/mmprof/cli/run_operands.h"

struct trial {
    const struct invocation *invocation;
    const struct check_request *request;
    struct gate *gate;
    struct runner *runner;
    struct judgement *judgement;
    char **command;
    struct run_operands *runs;   /* the judgement's, with room for GATE_MOST_RUNS */
    struct run_operands *padded; /* with room for one more */
};

bool trial_run(const struct trial *trial, GError **error);

#endif
