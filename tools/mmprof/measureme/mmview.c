/* measureme's mmview: every event, on standard output. */
#include "tools/mmprof/measureme/front.h"

static bool run(struct command *command, GError **error)
{
    g_autofree char *thread = NULL;
    const GOptionEntry entries[] = {
        {"thread-id", 't', 0, G_OPTION_ARG_FILENAME, &thread, "Only the thread with this id", "N"},
        {0},
    };
    uint64_t id = 0;
    if (!front_parse(command, entries, 1, 1, error) ||
        !front_parse_number("--thread-id", thread, &id, error) || !front_open(command, NULL, error))
        return false;
    struct writer writer;
    writer_init(&writer, command->output.file);
    bool is_whole = measureme_write_events(&command->inputs, thread ? &id : NULL, &writer, error);
    return writer_finish(&writer, is_whole, error);
}

const struct verb mmview_front = {
    .name = FRONT_PREFIX "mmview",
    .purpose = "Print every event",
    .examples = "  mmview --thread-id 3 regex-1234.mm_profdata | less\n",
    .operands = "FILE",
    .run = run,
};
