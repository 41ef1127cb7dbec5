/* What mmprof view serves: the page, and the answers to its questions. The inputs are read again
 * for each answer. Once they have changed on disk, the old page gets no more answers, and a reload
 * shows the new recording. */
#ifndef TOOLS_MMPROF_VIEW_SITE_H
#define TOOLS_MMPROF_VIEW_SITE_H

#include "tools/mmprof/view/page_request.h"
#include "tools/mmprof/view/server.h"

struct site {
    const struct invocation *invocation;
    const struct page_request *request;
    /* All zero until the site is loaded. */
    struct run_operands runs;
    struct report report;
    char *stamp; /* of the inputs' files when they were opened */
    GString *page;
};

/* Opens the inputs afresh and makes the page, whose warnings are added to `warnings`. */
bool site_load(struct site *site, GPtrArray *warnings, GError **error);
void site_unload(struct site *site);

/* Its context is a site. */
request_handler site_respond;

#endif
