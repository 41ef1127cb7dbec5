/* mmprof report: one HTML page about a run, or about two and what changed. */
#include "tools/mmprof/view/page_request.h"

#include "analyzers/compare/document.h"
#include "tools/mmprof/verbs.h"

static bool open_pair(struct run *before, struct run *after, GError **error)
{
    if (document_is_json(after->name))
        return FAIL(error, ERROR_UNSUPPORTED,
                    "%s is a saved summary, which has no stacks to draw; name a profile second, or "
                    "use mmprof diff",
                    after->name);
    return (document_is_json(before->name) ? run_read(before, error)
                                           : inputs_add(&before->inputs, before->name, error)) &&
           inputs_add(&after->inputs, after->name, error);
}

bool page_open_runs(struct run_operands *runs, const struct invocation *invocation,
                    const struct page_request *request, GError **error)
{
    run_operands_init(runs, invocation);
    struct run *sum = runs->runs;
    if (runs->count == 2 && !request->merges)
        return open_pair(&runs->runs[0], &runs->runs[1], error);
    for (size_t i = 0; i < runs->count; i++)
        if (!inputs_add(&sum->inputs, runs->runs[i].name, error))
            return false;
    g_autofree char *name = g_strdup_printf("%zu inputs", runs->count);
    if (runs->count > 1)
        sum->name = run_keep(sum, name);
    while (runs->count > 1)
        run_finish(&runs->runs[--runs->count]);
    return true;
}

static bool write_page(struct invocation *invocation, const struct page_request *request,
                       bool has_source, GError **error)
{
    const struct report_options options = {request->title, NULL, request->has_command_line,
                                           has_source, request->trusts_sources};
    invocation->output.is_private = request->has_command_line;
    struct run_operands runs;
    bool is_written =
        page_open_runs(&runs, invocation, request, error) && invocation_open(invocation, error);
    if (is_written) {
        struct report report;
        report_init(&report, runs.runs, (unsigned)runs.count, &options);
        is_written = report_make_page(&report, invocation->output.writer.text,
                                      invocation->inputs.warnings, error);
    }
    run_operands_finish(&runs);
    return is_written;
}

static bool run(struct invocation *invocation, GError **error)
{
    struct page_request request = {0};
    gboolean has_source = false;
    const GOptionEntry entries[] = {
        PAGE_OPTION_ENTRIES(&request),
        {"source", 0, 0, G_OPTION_ARG_NONE, &has_source,
         "Include the source of the hottest functions, with each line's cost", NULL},
        {0},
    };
    const bool is_written = invocation_parse(invocation, entries, error) &&
                            write_page(invocation, &request, has_source, error);
    g_free(request.title);
    return is_written;
}

const struct verb report_verb = {
    .name = "report",
    .purpose = "Write one HTML page about a run, or about what changed between two",
    .examples = "  mmprof report -o report.html\n"
                "  mmprof report --source -o change.html mmrec.data.old mmrec.data\n",
    .operands = "[INPUT... | BEFORE AFTER]",
    .run = run,
};
