/* measureme's flamegraph: a flame graph, in rustc.svg. */
#include "analyzers/flamegraph/flamegraph.h"
#include "tools/mmprof/measureme/compat_command.h"

static bool run(struct command *command, GError **error)
{
    return compat_command_parse(command, NULL, 1, 1, error) &&
           compat_command_write(command, export_flamegraph_with_root, "rustc.svg", error);
}

const struct verb flamegraph_compat_command = {
    .name = FRONT_PREFIX "flamegraph",
    .purpose = "Draw a flame graph in rustc.svg",
    .examples = "  flamegraph regex-1234.mm_profdata\n",
    .operands = "FILE",
    .run = run,
};
