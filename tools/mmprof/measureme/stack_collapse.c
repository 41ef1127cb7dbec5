/* measureme's stack_collapse: folded stacks, in out.stacks_folded. */
#include "tools/mmprof/measureme/compat_command.h"

static bool run(struct command *command, GError **error)
{
    return front_parse(command, NULL, 1, 1, error) &&
           front_write(command, measureme_write_stacks, "out.stacks_folded", error);
}

const struct verb stack_collapse_front = {
    .name = FRONT_PREFIX "stack_collapse",
    .purpose = "Write folded stacks to out.stacks_folded",
    .examples = "  stack_collapse regex-1234.mm_profdata && flamegraph.pl out.stacks_folded\n",
    .operands = "FILE",
    .run = run,
};
