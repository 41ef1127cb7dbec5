/* What every verb shares: the common options, the inputs, the output, and how a run ends. */
#include "tools/mmprof/command.h"

#include "analyzers/escape.h"
#include "tools/mmprof/meter.h"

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
    meter_stop();
    fprintf(stderr, "%s\n", line->str);
}

static char *list_choices(const char *const *choices)
{
    GString *list = g_string_new(choices[0]);
    for (size_t i = 1; choices[i]; i++)
        g_string_append_printf(list, "%s%s", choices[i + 1] ? ", " : " or ", choices[i]);
    return g_string_free(list, false);
}

bool parse_choice(const char *option, const char *value, const char *const *choices,
                  unsigned *index, GError **error)
{
    for (*index = 0; choices[*index]; ++*index)
        if (!value || strcmp(value, choices[*index]) == 0)
            return true;
    g_autofree char *list = list_choices(choices);
    return FAIL_USAGE(error, "%s takes %s, not '%s'", option, list, value);
}

static GOptionContext *describe_verb(const struct verb *verb)
{
    g_autofree char *program = g_strconcat("mmprof ", verb->name, NULL);
    g_autofree char *summary = g_strconcat(verb->purpose, ".\n\n" INPUT_HELP, NULL);
    g_autofree char *examples = g_strconcat("Examples:\n", verb->examples, NULL);
    g_set_prgname(program);
    GOptionContext *context = g_option_context_new(verb->operands ? verb->operands : "[INPUT...]");
    g_option_context_set_summary(context, summary);
    g_option_context_set_description(context, examples);
    return context;
}

static bool is_flag(const char *word, const GOptionEntry *options)
{
    for (const GOptionEntry *option = options; option && option->long_name; option++)
        if (word[1] == '-' ? strcmp(word + 2, option->long_name) == 0
                           : word[1] == option->short_name)
            return option->arg == G_OPTION_ARG_NONE;
    return false;
}

/* GLib does not know "-n10", so that becomes "-n" "10". Frees the words that it is given. */
static char **split_joined_values(char **words, const GOptionEntry *options,
                                  const GOptionEntry *common_options)
{
    GPtrArray *copies = g_ptr_array_new();
    bool is_after_dashes = false;
    bool is_value = false;
    for (char **next = words; *next; next++) {
        const char *word = *next;
        bool is_option = !is_after_dashes && !is_value && word[0] == '-' && word[1] &&
                         !is_flag(word, options) && !is_flag(word, common_options);
        bool is_joined = is_option && word[1] != '-' && word[2];
        if (is_joined)
            g_ptr_array_add(copies, g_strndup(word, 2));
        g_ptr_array_add(copies, g_strdup(is_joined ? word + 2 : word));
        is_after_dashes |= is_option && strcmp(word, "--") == 0;
        is_value = is_option && !is_joined && !strchr(word, '=');
    }
    g_strfreev(words);
    g_ptr_array_add(copies, NULL);
    return (char **)g_ptr_array_free(copies, false);
}

bool command_parse(struct command *command, const GOptionEntry *options, GError **error)
{
    const struct verb *verb = command->verb;
    g_autofree char *format = NULL;
    g_autofree char *formats = verb->formats ? list_choices(verb->formats) : NULL;
    g_autofree char *format_help =
        g_strconcat("Write ", formats, verb->needs_format ? "" : " (default: the first)", NULL);
    /* Text is taken as file names, which GLib leaves as they are whatever the locale. */
    const GOptionEntry format_options[] = {
        {"format", 'f', 0, G_OPTION_ARG_FILENAME, &format, format_help, "FORMAT"},
        {0},
    };
    gboolean counts_samples = false, uses_intervals = false;
    const GOptionEntry common_options[] = {
        {"event", 0, 0, G_OPTION_ARG_FILENAME, &command->event,
         "Take the samples of a perf.data from this event (default: the first)", "NAME"},
        {"samples", 0, 0, G_OPTION_ARG_NONE, &counts_samples,
         "Weigh each sample as 1, not by its period", NULL},
        {"intervals", 0, 0, G_OPTION_ARG_NONE, &uses_intervals,
         "Take the costs of a perf.data from its spans and activities", NULL},
        {"thread", 't', 0, G_OPTION_ARG_FILENAME_ARRAY, &command->threads,
         "Only the thread with this id, or threads whose name matches; repeats", "ID|GLOB"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &command->output_path,
         "Write to FILE instead of standard output", "FILE"},
        {0},
    };
    g_autoptr(GOptionContext) context = describe_verb(verb);
    if (verb->formats)
        g_option_context_add_main_entries(context, format_options, NULL);
    if (options)
        g_option_context_add_main_entries(context, options, NULL);
    g_option_context_add_main_entries(context, common_options, NULL);

    command->words = split_joined_values(command->words, options, common_options);
    if (!g_option_context_parse_strv(context, &command->words, error))
        return false;
    if (uses_intervals && (command->event || counts_samples))
        return FAIL_USAGE(error, "--intervals leaves samples out, so it cannot go with %s",
                          counts_samples ? "--samples" : "--event");
    command->inputs.choice = (struct cost_choice){command->event, counts_samples, uses_intervals};
    if (verb->needs_format && !format)
        return FAIL_USAGE(error, "%s needs --format, which takes %s", verb->name, formats);
    return !verb->formats ||
           parse_choice("--format", format, verb->formats, &command->format, error);
}

bool command_add_inputs(struct command *command, GError **error)
{
    struct inputs *inputs = &command->inputs;
    for (char **thread = command->threads; thread && *thread; thread++)
        inputs_select_thread(inputs, *thread);
    bool is_after_dashes = false;
    for (char **word = command->words + 1; *word; word++) {
        /* GLib leaves "--" in when something after it looks like an option. */
        if (!is_after_dashes && strcmp(*word, "--") == 0)
            is_after_dashes = true;
        else if (!inputs_add(inputs, *word, error))
            return false;
    }
    return inputs->files->len || inputs_add(inputs, DEFAULT_INPUT, error);
}

bool command_open(struct command *command, GError **error)
{
    return command_add_inputs(command, error) &&
           output_open(&command->output, command->output_path, &command->inputs, error);
}

bool command_export(struct command *command, exporter *export,
                    const struct mmprof_export_options *options, GError **error)
{
    static const struct mmprof_export_options defaults = {0};
    return command_open(command, error) &&
           export_run(export, &command->inputs, options ? options : &defaults, command->output.file,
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

static enum exit_status report_failure(const struct verb *verb, const GError *error)
{
    if (error->domain == G_OPTION_ERROR) {
        report("%s; see mmprof %s --help", error->message, verb->name);
        return EXIT_USAGE;
    }
    if (error->code == EPIPE) /* The reader has all that it wants. */
        return EXIT_DONE;
    report("%s", error->message);
    return error->code == ERROR_NOT_COMPARABLE ? EXIT_NOT_COMPARABLE : EXIT_ERROR;
}

enum exit_status command_run(const struct verb *verb, char **words)
{
    struct command command = {.verb = verb, .words = g_strdupv(words)};
    inputs_init(&command.inputs);
    g_autoptr(GError) error = NULL;
    meter_start();
    bool is_done = verb->run(&command, &error) && output_commit(&command.output, &error);
    meter_stop();
    if (!is_done)
        output_explain_failure(&command.output, &error);
    output_finish(&command.output);
    report_warnings(command.inputs.warnings);

    inputs_finish(&command.inputs);
    g_strfreev(command.words);
    g_strfreev(command.threads);
    g_free(command.output_path);
    g_free(command.event);
    return is_done ? command.verdict : report_failure(verb, error);
}
