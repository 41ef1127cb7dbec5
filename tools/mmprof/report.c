/* mmprof report: one HTML page about a run, or about two and what changed. */
#include "analyzers/report/report.h"
#include "analyzers/compare/document.h"
#include "tools/mmprof/cli/run_operands.h"
#include "tools/mmprof/verbs.h"

/* Of the second run only the inputs are used, because the report reads them itself. */
static bool write_comparison(struct invocation *invocation, struct run_operands *runs,
                             struct report_options options, GError **error)
{
    struct run_operands before = {runs->runs, 1};
    struct run *after = &runs->runs[1];
    if (document_is_json(after->name))
        return FAIL(error, ERROR_UNSUPPORTED,
                    "%s is a saved summary, which has no stacks to draw; name a profile second, or "
                    "use mmprof diff",
                    after->name);
    options.name = after->name;
    options.before = before.runs;
    bool is_written = run_operands_open_output(runs, invocation, error) &&
                      run_operands_read(&before, invocation, error) &&
                      inputs_add(&after->inputs, after->name, error) &&
                      report_write(&after->inputs, &options, &invocation->output.writer, error);
    invocation_take_warnings(invocation, after->inputs.warnings);
    return is_written;
}

static bool write_sum(struct invocation *invocation, const struct run_operands *runs,
                      struct report_options options, GError **error)
{
    g_autofree char *count = g_strdup_printf("%zu inputs", runs->count);
    options.name = runs->count > 1 ? count : runs->runs->name;
    return invocation_open(invocation, error) &&
           report_write(&invocation->inputs, &options, &invocation->output.writer, error);
}

static bool run(struct invocation *invocation, GError **error)
{
    g_autofree char *title = NULL;
    gboolean merges = false, has_command_line = false;
    const GOptionEntry entries[] = {
        {"title", 0, 0, G_OPTION_ARG_FILENAME, &title, "Put TEXT at the top of the page", "TEXT"},
        {"merge", 0, 0, G_OPTION_ARG_NONE, &merges, "Add two inputs up instead of comparing them",
         NULL},
        COMMAND_LINE_OPTION_ENTRY(&has_command_line),
        {0},
    };
    if (!invocation_parse(invocation, entries, error))
        return false;
    const struct report_options options = {.title = title, .has_command_line = has_command_line};
    invocation->output.is_private = has_command_line;
    struct run_operands runs;
    run_operands_init(&runs, invocation);
    bool is_written = runs.count == 2 && !merges
                          ? write_comparison(invocation, &runs, options, error)
                          : write_sum(invocation, &runs, options, error);
    run_operands_finish(&runs);
    return is_written;
}

const struct verb report_verb = {
    .name = "report",
    .purpose = "Write one HTML page about a run, or about what changed between two",
    .examples = "  mmprof report -o report.html\n"
                "  mmprof report -o change.html mmrec.data.old mmrec.data\n",
    .operands = "[INPUT... | BEFORE AFTER]",
    .run = run,
};
