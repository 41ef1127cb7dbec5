/* measureme's mmedit truncate: a small sample of a profile, beside it. */
#include "recorder/format/format.h"
#include "tools/mmprof/measureme/compat_command.h"

static bool run(struct command *command, GError **error)
{
    if (!compat_command_parse(command, NULL, 1, 1, error))
        return false;
    g_autofree char *path =
        compat_command_name_beside(command->words[1], ".truncated" MM_EXTENSION);
    command->output.is_private = true;
    return compat_command_write(command, measureme_write_truncated, path, error);
}

const struct verb truncate_compat_command = {
    .name = FRONT_PREFIX "mmedit truncate",
    .purpose = "Copy FILE to FILE.truncated.mm_profdata with only its first page of events",
    .examples = "  mmedit truncate regex-1234.mm_profdata\n",
    .operands = "FILE",
    .run = run,
};
