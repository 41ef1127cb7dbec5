#include "tools/mmprof/cli/invocation.h"

#include "analyzers/text/escape.h"
#include "tools/mmprof/cli/options.h"
#include "tools/mmprof/cli/progress_line.h"

enum {
    WARNING_LIMIT = 20
};

void report(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autoptr(GString) line = g_string_new("mmprof: ");
    escape_terminal(line, valid);
    escape_ci_commands(line, true);
    progress_line_stop();
    fprintf(stderr, "%s\n", line->str);
}

static bool check_choice(const struct cost_choice *choice, GError **error)
{
    if (choice->uses_cpu + choice->uses_waits + choice->uses_intervals > 1)
        return FAIL_USAGE(error,
                          "--cpu, --wall and --intervals each say what the costs are; give one");
    if (choice->uses_functions &&
        (choice->uses_cpu || choice->uses_waits || choice->uses_intervals))
        return FAIL_USAGE(error, "--functions and %s each say what the costs are; give one",
                          choice->uses_cpu     ? "--cpu"
                          : choice->uses_waits ? "--wall"
                                               : "--intervals");
    if ((choice->uses_intervals || choice->uses_functions) &&
        (choice->event || choice->counts_samples))
        return FAIL_USAGE(error, "%s leaves samples out, so it cannot go with %s",
                          choice->uses_intervals ? "--intervals" : "--functions",
                          choice->counts_samples ? "--samples" : "--event");
    return !(choice->uses_waits && choice->counts_samples) ||
           FAIL_USAGE(error, "waits are measured, not sampled, so --wall cannot go with --samples");
}

static bool select_range(struct inputs *inputs, const char *from, const char *to, GError **error)
{
    struct time_range range = {0, END_OF_TIME};
    if (!option_parse_time("--from", from, &range.from, error) ||
        !option_parse_time("--to", to, &range.to, error))
        return false;
    if (range.from >= range.to)
        return FAIL_USAGE(error, "--from must be before --to");
    if (from || to)
        inputs_select_range(inputs, range);
    return true;
}

bool invocation_parse(struct invocation *invocation, const GOptionEntry *options, GError **error)
{
    const struct verb *verb = invocation->verb;
    g_autofree char *format = NULL;
    g_autofree char *formats = verb->formats ? option_list_choices(verb->formats) : NULL;
    g_autofree char *format_help =
        g_strconcat("Write ", formats, verb->needs_format ? "" : " (default: the first)", NULL);
    /* Text is taken as file names, which GLib leaves as they are whatever the locale. */
    const GOptionEntry format_options[] = {
        {"format", 'f', 0, G_OPTION_ARG_FILENAME, &format, format_help, "FORMAT"},
        {0},
    };
    g_auto(GStrv) threads = NULL;
    g_autofree char *from = NULL, *to = NULL;
    gboolean counts_samples = false, uses_intervals = false, hides_inlined = false;
    gboolean uses_cpu = false, uses_waits = false, uses_debuginfod = false, uses_functions = false;
    const GOptionEntry common_options[] = {
        {"cpu", 0, 0, G_OPTION_ARG_NONE, &uses_cpu,
         "Costs are the time on a CPU (default, unless there are scopes, hooks or probes)", NULL},
        {"wall", 0, 0, G_OPTION_ARG_NONE, &uses_waits, "Costs are the time on a CPU and the waits",
         NULL},
        {"intervals", 0, 0, G_OPTION_ARG_NONE, &uses_intervals,
         "Costs are those of scopes, hooks and probes, or of a perf.data's spans", NULL},
        {"functions", 0, 0, G_OPTION_ARG_NONE, &uses_functions,
         "Costs are every function's exact counts (default for those, unless there are scopes or "
         "-f)",
         NULL},
        {"event", 0, 0, G_OPTION_ARG_FILENAME, &invocation->event,
         "Take the samples of a perf.data from this event (default: the first)", "NAME"},
        {"samples", 0, 0, G_OPTION_ARG_NONE, &counts_samples,
         "Weigh each sample as 1, not by its period", NULL},
        {"no-inline", 0, 0, G_OPTION_ARG_NONE, &hides_inlined,
         "Give the cost of an inlined function to its caller", NULL},
        {"debuginfod", 0, 0, G_OPTION_ARG_NONE, &uses_debuginfod,
         "Ask the servers in $DEBUGINFOD_URLS for the debug files of a perf.data", NULL},
        {"thread", 't', 0, G_OPTION_ARG_FILENAME_ARRAY, &threads,
         "Only the thread with this id, or threads whose name matches; repeats", "ID|GLOB"},
        {"from", 0, 0, G_OPTION_ARG_FILENAME, &from,
         "Only what happened from this time on, such as 1.5s after the recording began", "TIME"},
        {"to", 0, 0, G_OPTION_ARG_FILENAME, &to, "Only what happened before this time", "TIME"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &invocation->output_path,
         "Write to FILE instead of standard output", "FILE"},
        {0},
    };
    static const GOptionEntry none[] = {{0}};
    const GOptionEntry *const tables[] = {verb->formats ? format_options : none,
                                          options ? options : none, common_options, NULL};
    g_autofree char *name = g_strconcat("mmprof ", verb->name, NULL);
    g_autofree char *summary = g_strconcat(verb->purpose, ".\n\n" INPUT_HELP, NULL);
    const struct help help = {name, verb->operands ? verb->operands : "[INPUT...]", summary,
                              verb->examples};
    if (!options_parse(&invocation->words, tables, &help, error))
        return false;
    invocation->inputs.choice = (struct cost_choice){.event = invocation->event,
                                                     .counts_samples = counts_samples,
                                                     .uses_intervals = uses_intervals,
                                                     .hides_inlined = hides_inlined,
                                                     .uses_cpu = uses_cpu,
                                                     .uses_waits = uses_waits,
                                                     .uses_debuginfod = uses_debuginfod,
                                                     .uses_functions = uses_functions};
    if (!check_choice(&invocation->inputs.choice, error) ||
        !select_range(&invocation->inputs, from, to, error))
        return false;
    for (char **thread = threads; thread && *thread; thread++)
        inputs_select_thread(&invocation->inputs, *thread);
    if (invocation->output_path && !*invocation->output_path)
        return FAIL_USAGE(error, "--output takes the name of a file, or - for standard output");
    if (verb->needs_format && !format)
        return FAIL_USAGE(error, "%s needs --format, which takes %s", verb->name, formats);
    return !verb->formats ||
           option_parse_choice("--format", format, verb->formats, &invocation->format, error);
}

void invocation_share_choices(const struct invocation *invocation, struct inputs *inputs)
{
    inputs->choice = invocation->inputs.choice;
    inputs->option_in_time = invocation->inputs.option_in_time;
    inputs_select_range(inputs, invocation->inputs.range);
    const GPtrArray *patterns = invocation->inputs.thread_patterns;
    for (unsigned i = 0; i < patterns->len; i++)
        inputs_select_thread(inputs, patterns->pdata[i]);
}

void invocation_take_warnings(struct invocation *invocation, const GPtrArray *warnings)
{
    for (unsigned i = 0; i < warnings->len; i++)
        inputs_warn(&invocation->inputs, "%s", (const char *)warnings->pdata[i]);
}

bool invocation_add_inputs(struct invocation *invocation, GError **error)
{
    struct inputs *inputs = &invocation->inputs;
    for (char **word = invocation->words + 1; *word; word++)
        if (!inputs_add(inputs, *word, error))
            return false;
    return inputs->files->len || inputs_add(inputs, DEFAULT_INPUT, error);
}

bool invocation_open(struct invocation *invocation, GError **error)
{
    return invocation_add_inputs(invocation, error) &&
           output_file_open(&invocation->output, invocation->output_path, &invocation->inputs,
                            error);
}

bool invocation_export(struct invocation *invocation, exporter *export,
                       const struct mmprof_export_options *options, GError **error)
{
    static const struct mmprof_export_options defaults = {0};
    return invocation_open(invocation, error) &&
           export(&invocation->inputs, options ? options : &defaults, &invocation->output.writer,
                  error);
}

static void report_warnings(const GPtrArray *warnings)
{
    for (unsigned i = 0; i < MIN(warnings->len, WARNING_LIMIT); i++)
        report("warning: %s", (const char *)warnings->pdata[i]);
    if (warnings->len > WARNING_LIMIT)
        report("warning: and %u more; mmprof info describes each input",
               warnings->len - WARNING_LIMIT);
}

static enum exit_status report_failure(const struct invocation *invocation, const GError *error)
{
    if (error->domain == G_OPTION_ERROR) {
        report("%s; see mmprof %s --help", error->message, invocation->verb->name);
        return EXIT_USAGE;
    }
    if (error->code == EPIPE) /* The reader has all that it wants. */
        return invocation->verdict;
    report("%s", error->message);
    return error->code == ERROR_NOT_COMPARABLE ? EXIT_NOT_COMPARABLE : EXIT_ERROR;
}

enum exit_status invocation_run(const struct verb *verb, char **words)
{
    struct invocation invocation = {.verb = verb, .words = g_strdupv(words)};
    inputs_init(&invocation.inputs);
    g_autoptr(GError) error = NULL;
    progress_line_start();
    bool is_done = verb->run(&invocation, &error) && output_file_commit(&invocation.output, &error);
    progress_line_stop();
    if (!is_done)
        output_file_explain_failure(&invocation.output, &error);
    output_file_finish(&invocation.output);
    report_warnings(invocation.inputs.warnings);

    inputs_finish(&invocation.inputs);
    g_strfreev(invocation.words);
    g_free(invocation.output_path);
    g_free(invocation.event);
    return is_done ? invocation.verdict : report_failure(&invocation, error);
}

enum exit_status invocation_show_help(const struct verb *verb)
{
    return invocation_run(verb, (char *[]){(char[]){"help"}, (char[]){"--help"}, NULL});
}
