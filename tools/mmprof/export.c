/* mmprof export: the profile in the format of another viewer. */
#include "tools/mmprof/verbs.h"

static const char *const formats[] = {"chrome", "folded", NULL};
static exporter *const exporters[] = {export_chrome, export_folded};

static bool run(struct command *command, GError **error)
{
    return command_parse(command, NULL, error) &&
           command_export(command, exporters[command->format], NULL, error);
}

const struct verb export_verb = {
    .name = "export",
    .purpose = "Convert to a Chrome trace or to folded stacks",
    .examples = "  mmprof export --format chrome -o trace.json\n"
                "  mmprof export --format folded run | grep parse\n",
    .formats = formats,
    .needs_format = true,
    .run = run,
};
