/* mmprof's subcommands, each in the file of its name. */
#ifndef TOOLS_MMPROF_VERBS_H
#define TOOLS_MMPROF_VERBS_H

#include "tools/mmprof/cli/invocation.h"

extern const struct verb aggregate_verb;
extern const struct verb annotate_verb;
extern const struct verb callgraph_verb;
extern const struct verb check_verb;
extern const struct verb diff_verb;
extern const struct verb dump_verb;
extern const struct verb edit_verb;
extern const struct verb export_verb;
extern const struct verb flamegraph_verb;
extern const struct verb info_verb;
extern const struct verb report_verb;
extern const struct verb summarize_verb;
extern const struct verb tree_verb;
extern const struct verb view_verb;

#endif
