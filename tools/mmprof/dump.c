/* mmprof dump: every event, as it is stored. */
#include "tools/mmprof/verbs.h"

static const char *const formats[] = {"text", "json", NULL};
static exporter *const exporters[] = {export_dump_text, export_dump_json};

static bool run(struct command *command, GError **error)
{
    return command_parse(command, NULL, error) &&
           command_export(command, exporters[command->format], NULL, error);
}

const struct verb dump_verb = {
    .name = "dump",
    .purpose = "Print every event, one to a line",
    .examples = "  mmprof dump --thread main | less\n"
                "  mmprof dump --format json | jq 'select(.label == \"parse\") | .args'\n",
    .formats = formats,
    .run = run,
};
