/* measureme's stack_collapse: folded stacks, in out.stacks_folded. */
#include "tools/mmprof/measureme/compat_command.h"

static bool run(struct command *command, GError **error)
{
    return compat_command_parse(command, NULL, 1, 1, error) &&
           compat_command_write(command, measureme_write_stacks, "out.stacks_folded", error);
}

const struct verb stack_collapse_compat_command = {
    .name = FRONT_PREFIX "stack_collapse",
    .purpose = "Write folded stacks to out.stacks_folded",
    .examples = "  stack_collapse regex-1234.mm_profdata && flamegraph.pl out.stacks_folded\n",
    .operands = "FILE",
    .run = run,
};
