/* measureme's flamegraph: a flame graph, in rustc.svg. */
#include "tools/mmprof/measureme/front.h"

static bool run(struct command *command, GError **error)
{
    static const struct mmprof_export_options options = {.size = sizeof options};
    return front_parse(command, NULL, 1, 1, error) && front_open(command, "rustc.svg", error) &&
           export_run(export_flamegraph, &command->inputs, &options, command->output.file, error);
}

const struct verb flamegraph_front = {
    .name = FRONT_PREFIX "flamegraph",
    .purpose = "Draw a flame graph in rustc.svg",
    .examples = "  flamegraph regex-1234.mm_profdata\n",
    .operands = "FILE",
    .run = run,
};
