/* mmprof info: what each input holds. */
#include "tools/mmprof/verbs.h"

static const char *const formats[] = {"text", "json", NULL};
static exporter *const exporters[] = {export_info_text, export_info_json};

static bool run(struct command *command, GError **error)
{
    /* It adds nothing up, and it is how one finds out which input has which unit. */
    command->inputs.allows_mixed_units = true;
    return command_parse(command, NULL, error) &&
           command_export(command, exporters[command->format], NULL, error);
}

const struct verb info_verb = {
    .name = "info",
    .purpose = "Describe each profile: its process, threads, events and losses",
    .examples = "  mmprof info\n"
                "  mmprof info --format json run/server-4242.mm_profdata\n",
    .formats = formats,
    .run = run,
};
