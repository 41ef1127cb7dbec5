/* measureme's mmview: every event, on standard output. */
#include "tools/mmprof/measureme/compat_command.h"

static bool run(struct command *command, GError **error)
{
    g_autofree char *thread = NULL;
    const GOptionEntry entries[] = {
        {"thread-id", 't', 0, G_OPTION_ARG_FILENAME, &thread, "Only the thread with this id", "N"},
        {0},
    };
    uint64_t id = 0;
    return compat_command_parse(command, entries, 1, 1, error) &&
           option_parse_number("--thread-id", thread, 0, &id, error) &&
           compat_command_open(command, NULL, error) &&
           measureme_write_events(&command->inputs, thread ? &id : NULL, &command->output.writer,
                                  error);
}

const struct verb mmview_compat_command = {
    .name = FRONT_PREFIX "mmview",
    .purpose = "Print every event",
    .examples = "  mmview --thread-id 3 regex-1234.mm_profdata | less\n",
    .operands = "FILE",
    .run = run,
};
