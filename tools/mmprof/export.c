/* mmprof export: the profile in the format of another viewer. */
#include "tools/mmprof/verbs.h"

static const struct export_format *format_of(const struct invocation *invocation)
{
    return export_named(export_names[invocation->format]);
}

static bool parse_options(struct invocation *invocation, struct mmprof_export_options *options,
                          GError **error)
{
    gboolean gzip = false;
    gboolean collapses = false;
    gboolean has_command_line = false;
    g_autofree char *duration = NULL;
    g_autofree char *size = NULL;
    const GOptionEntry entries[] = {
        {"gzip", 'z', 0, G_OPTION_ARG_NONE, &gzip, "Compress, as an output named *.gz is", NULL},
        {"collapse-threads", 0, 0, G_OPTION_ARG_NONE, &collapses,
         "chrome, firefox: put threads whose lifetimes do not overlap on one track", NULL},
        {"min-duration", 0, 0, G_OPTION_ARG_FILENAME, &duration,
         "chrome, firefox: leave out intervals shorter than this, such as 10us", "COST"},
        {"max-size", 0, 0, G_OPTION_ARG_FILENAME, &size,
         "chrome, firefox: fold the shortest events until the file fits this, such as 50M", "SIZE"},
        COMMAND_LINE_OPTION_ENTRY(&has_command_line),
        {0},
    };
    if (!invocation_parse(invocation, entries, error))
        return false;
    if (!format_of(invocation)->has_timeline && (collapses || duration || size))
        return FAIL_USAGE(error, "%s is only for --format chrome and firefox",
                          collapses  ? "--collapse-threads"
                          : duration ? "--min-duration"
                                     : "--max-size");
    if (has_command_line && format_of(invocation)->lacks_command_line)
        report("warning: the format %s has no place for the command line",
               format_of(invocation)->name);
    else
        options->command_line = invocation->output.is_private = has_command_line;
    options->gzip = gzip;
    options->collapse_threads = collapses;
    return option_parse_cost("--min-duration", duration, &invocation->inputs,
                             &options->min_duration, error) &&
           option_parse_size("--max-size", size, &options->max_size, error);
}

static bool run(struct invocation *invocation, GError **error)
{
    struct mmprof_export_options options = {.size = sizeof options};
    if (!parse_options(invocation, &options, error) || !invocation_open(invocation, error))
        return false;
    if (options.gzip)
        writer_compress(&invocation->output.writer);
    const bool is_binary = options.gzip || format_of(invocation)->is_binary;
    return (!is_binary || output_file_accept_binary(&invocation->output, error)) &&
           format_of(invocation)
               ->write(&invocation->inputs, &options, &invocation->output.writer, error);
}

const struct verb export_verb = {
    .name = "export",
    .purpose = "Convert for Chrome, Firefox, pprof or a database, to folded stacks, or merge",
    .examples = "  mmprof export --format chrome --max-size 50M -o trace.json.gz\n"
                "  mmprof export --format firefox -o both.json.gz perf.data mmrec.data\n"
                "  mmprof export --format folded run | grep parse\n"
                "  mmprof export --format pprof -o run.pb.gz && go tool pprof -top run.pb.gz\n",
    .formats = export_names,
    .needs_format = true,
    .run = run,
};
