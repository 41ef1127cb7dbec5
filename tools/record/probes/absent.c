/* Stands in for this folder in builds without the collector. */
#include "tools/record/base/engine.h"
#include "tools/record/probes/probing.h"

#define ABSENCE                                                                               \
    "this mmrec was built without the collector; install libbpf-dev, libzydis-dev and clang " \
    "and build with -Dcollector=enabled, or use --counter exact"

static void *check(const struct record_request *request, GError **error)
{
    if (request->includes || request->excludes || request->probe_option || request->process)
        error_set(error, ENOTSUP, "cannot probe functions: " ABSENCE);
    return NULL;
}

const struct engine probes_engine = {.subject = "probes", .check = check};

bool probing_list(const struct record_request *request, GError **error)
{
    (void)request;
    return FAIL(error, ENOTSUP, "cannot list functions: " ABSENCE);
}
