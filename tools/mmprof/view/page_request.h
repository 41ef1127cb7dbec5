/* What mmprof report and mmprof view share: some options, and how operands become runs. */
#ifndef TOOLS_MMPROF_VIEW_PAGE_REQUEST_H
#define TOOLS_MMPROF_VIEW_PAGE_REQUEST_H

#include "analyzers/report/report.h"
#include "tools/mmprof/cli/run_operands.h"

struct page_request {
    char *title;
    gboolean merges;
    gboolean has_command_line;
    gboolean trusts_sources;
};

/* clang-format off */
#define PAGE_OPTION_ENTRIES(request)                                             \
    {"title", 0, 0, G_OPTION_ARG_FILENAME, &(request)->title,                    \
     "Put TEXT at the top of the page", "TEXT"},                                 \
    {"merge", 0, 0, G_OPTION_ARG_NONE, &(request)->merges,                       \
     "Add two inputs up instead of comparing them", NULL},                       \
    {"trust-sources", 0, 0, G_OPTION_ARG_NONE, &(request)->trusts_sources,       \
     "Show a source even if it is newer than the recording or the binary", NULL}, \
    COMMAND_LINE_OPTION_ENTRY(&(request)->has_command_line)
/* clang-format on */

/* Two operands are two runs, unless they are merged. Any other number is added up into one. Call
 * run_operands_finish() even after a failure. */
bool page_open_runs(struct run_operands *runs, const struct invocation *invocation,
                    const struct page_request *request, GError **error);

#endif
