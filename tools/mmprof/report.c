/* mmprof report: one HTML page about a run, or about two and what changed. */
#include "analyzers/report/report.h"
#include "analyzers/compare/document.h"
#include "tools/mmprof/measureme/fronts.h"

/* The words after the verb, less the "--" that GLib may have left in. */
static GPtrArray *list_operands(const struct command *command)
{
    GPtrArray *operands = g_ptr_array_new();
    bool is_after_dashes = false;
    for (char **word = command->words + 1; *word; word++) {
        if (!is_after_dashes && strcmp(*word, "--") == 0)
            is_after_dashes = true;
        else
            g_ptr_array_add(operands, *word);
    }
    return operands;
}

static bool write_report(struct command *command, struct inputs *inputs,
                         const struct report_options *options, GError **error)
{
    struct writer writer;
    writer_init(&writer, command->output.file);
    return writer_finish(&writer, report_write(inputs, options, &writer, error), error);
}

static void pass_on_warnings(struct command *command, const GPtrArray *warnings)
{
    for (unsigned i = 0; i < warnings->len; i++)
        inputs_warn(&command->inputs, "%s", (const char *)warnings->pdata[i]);
}

/* The command's own inputs hold both runs, which keeps the output from replacing either. */
static bool write_comparison(struct command *command, const char *before_name,
                             const char *after_name, const char *title, GError **error)
{
    if (document_is_json(after_name))
        return FAIL(error, ERROR_UNSUPPORTED,
                    "%s is a saved summary, which has no stacks to draw; name a profile second, or "
                    "use mmprof diff",
                    after_name);
    struct run before;
    struct inputs after;
    run_init(&before, before_name);
    inputs_init(&after);
    for (char **thread = command->threads; thread && *thread; thread++)
        inputs_select_thread(&after, *thread);
    const struct report_options options = {after_name, title, &before};
    bool is_written = run_read(&before, command->threads, error) &&
                      inputs_add(&after, after_name, error) &&
                      write_report(command, &after, &options, error);
    pass_on_warnings(command, before.warnings);
    pass_on_warnings(command, after.warnings);
    inputs_finish(&after);
    run_finish(&before);
    return is_written;
}

static bool run(struct command *command, GError **error)
{
    g_autofree char *title = NULL;
    gboolean merges = false;
    const GOptionEntry entries[] = {
        {"title", 0, 0, G_OPTION_ARG_FILENAME, &title, "Put TEXT at the top of the page", "TEXT"},
        {"merge", 0, 0, G_OPTION_ARG_NONE, &merges, "Add two inputs up instead of comparing them",
         NULL},
        {0},
    };
    if (!command_parse(command, entries, error) || !command_open(command, error))
        return false;
    g_autoptr(GPtrArray) operands = list_operands(command);
    if (operands->len == 2 && !merges)
        return write_comparison(command, operands->pdata[0], operands->pdata[1], title, error);
    g_autofree char *name = operands->len > 1
                                ? g_strdup_printf("%u inputs", operands->len)
                                : g_strdup(operands->len ? operands->pdata[0] : DEFAULT_INPUT);
    return write_report(command, &command->inputs, &(struct report_options){name, title, NULL},
                        error);
}

const struct verb report_verb = {
    .name = "report",
    .purpose = "Write one HTML page with a table, a flame graph and threads; of two inputs, a diff",
    .examples = "  mmprof report -o report.html\n"
                "  mmprof report -o change.html before.data after.data\n",
    .operands = "[INPUT... | BEFORE AFTER]",
    .run = run,
};
