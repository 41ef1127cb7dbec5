/* measureme's summarize aggregate: where runs that did the same differ in cost. */
#include "tools/mmprof/measureme/compat_command.h"

static bool run(struct command *command, GError **error)
{
    return compat_command_parse(command, NULL, 1, UINT_MAX, error) &&
           compat_command_write(command, measureme_write_aggregate, NULL, error);
}

const struct verb aggregate_compat_command = {
    .name = FRONT_PREFIX "summarize aggregate",
    .purpose = "Show the extreme durations and variances of runs with the same events",
    .examples = "  summarize aggregate run1.mm_profdata run2.mm_profdata run3.mm_profdata\n",
    .operands = "FILE...",
    .run = run,
};
