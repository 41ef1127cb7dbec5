/* measureme's summarize summarize: the cost of each label, as tables or as a JSON file. */
#include "analyzers/measureme/results.h"
#include "tools/mmprof/measureme/compat_command.h"

static bool write_summary(struct command *command, bool is_json, double percent, GError **error)
{
    struct run run;
    run_init(&run, command->words[1]);
    bool is_read = results_add_up(&run, &command->inputs, error);
    if (is_read && is_json) {
        measureme_write_summary_json(&run, &command->output.writer);
        compat_command_warn_of_unit(command, &run.data_quality.unit);
    } else if (is_read) {
        measureme_write_summary(&run, percent, &command->output.writer);
    }
    run_finish(&run);
    return is_read;
}

static bool run(struct command *command, GError **error)
{
    gboolean is_json = false;
    double percent = 0;
    const GOptionEntry entries[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &is_json,
         "Write FILE with the extension .json instead of tables", NULL},
        {"percent-above", 'p', 0, G_OPTION_ARG_DOUBLE, &percent,
         "Only table rows whose self time is at least N% of the total", "N"},
        {0},
    };
    if (!compat_command_parse(command, entries, 1, 1, error))
        return false;
    if (!(percent >= 0 && percent <= 100)) /* Not a usage error: measureme exits with 1. */
        return FAIL(error, EINVAL, "--percent-above takes a number from 0 to 100, not %g", percent);
    g_autofree char *path = is_json ? compat_command_name_beside(command->words[1], ".json") : NULL;
    return compat_command_open(command, path, error) &&
           write_summary(command, is_json, percent, error);
}

const struct verb summarize_compat_command = {
    .name = FRONT_PREFIX "summarize summarize",
    .purpose = "Show the time of each label",
    .examples = "  summarize summarize -p 1 regex-1234.mm_profdata\n",
    .operands = "FILE",
    .run = run,
};
