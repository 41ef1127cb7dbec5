/* mmprof report: one HTML page about a run, or about two and what changed. */
#include "tools/mmprof/verbs.h"
#include "tools/mmprof/view/page_request.h"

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
