/* measureme's crox: a trace for Chrome's viewers, in chrome_profiler.json. */
#include "tools/mmprof/measureme/compat_command.h"

static bool run(struct command *command, GError **error)
{
    g_autofree char *folder = NULL;
    g_autofree char *minimum = NULL;
    gboolean collapses = false;
    const GOptionEntry entries[] = {
        {"dir", 0, 0, G_OPTION_ARG_FILENAME, &folder, "Also read every profile in DIR", "DIR"},
        {"collapse-threads", 0, 0, G_OPTION_ARG_NONE, &collapses,
         "Put threads whose lifetimes do not overlap on one track", NULL},
        {"minimum-duration", 0, 0, G_OPTION_ARG_FILENAME, &minimum,
         "Leave out intervals shorter than this", "MICROSECONDS"},
        {0},
    };
    struct crox_options options = {0};
    if (!compat_command_parse(command, entries, 0, UINT_MAX, error) ||
        !option_parse_number("--minimum-duration", minimum, 0, &options.minimum_microseconds,
                             error))
        return false;
    if (!folder && !command->words[1])
        return FAIL_USAGE(error, "crox needs a FILE or --dir");
    options.collapses_threads = collapses;
    if ((folder && !inputs_add(&command->inputs, folder, error)) ||
        !compat_command_open(command, "chrome_profiler.json", error) ||
        !measureme_write_trace(&command->inputs, &options, &command->output.writer, error))
        return false;
    compat_command_warn_of_unit(command, &command->inputs.data_quality.unit);
    return true;
}

const struct verb crox_compat_command = {
    .name = FRONT_PREFIX "crox",
    .purpose = "Write a trace for Perfetto and Chrome to chrome_profiler.json",
    .examples = "  crox regex-1234.mm_profdata\n"
                "  crox --dir profiles --collapse-threads --minimum-duration 100\n",
    .operands = "[FILE]...",
    .run = run,
};
