/* mmprof dump: every event or record. */
#include "analyzers/inspect/dump.h"

#include "tools/mmprof/verbs.h"

static const char *const formats[] = {"text", "json", NULL};
static const char *const orders[] = {"time", "file", NULL};

static bool run(struct command *command, GError **error)
{
    g_autofree char *order = NULL;
    gboolean wants_events = false;
    const GOptionEntry entries[] = {
        {"order", 0, 0, G_OPTION_ARG_FILENAME, &order,
         "The order of a perf.data's records: time (default) or file", "ORDER"},
        {"as-events", 0, 0, G_OPTION_ARG_NONE, &wants_events,
         "Print a perf.data as the events that the other verbs see", NULL},
        {0},
    };
    unsigned choice;
    command->inputs.allows_mixed_units = true;
    command->inputs.shows_everything = true;
    if (!command_parse(command, entries, error) ||
        !option_parse_choice("--order", order, orders, &choice, error) ||
        !command_open(command, error))
        return false;
    const struct dump_options options = {
        .is_json = command->format == 1,
        .wants_events = wants_events,
        .order = order ? ORDER_OF_TIME + choice : ORDER_USUAL,
    };
    return export_dump(&command->inputs, &options, &command->output.writer, error);
}

const struct verb dump_verb = {
    .name = "dump",
    .purpose = "Print every event or record, one to a line",
    .examples = "  mmprof dump --thread main | less\n"
                "  mmprof dump --order file perf.data\n"
                "  mmprof dump --format json | jq 'select(.label == \"parse\") | .arguments'\n",
    .formats = formats,
    .run = run,
};
