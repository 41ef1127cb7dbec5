/* Stands in for this folder in builds without the collector. */
#include "tools/record/base/engine.h"
#include "tools/record/probes/listing.h"

#define ABSENCE                                                                             \
    "this mmrec was built without the collector, which needs x86-64, libbpf 1.0 or later, " \
    "Zydis 4 and clang; build with -Dcollector=enabled to see which is missing, or use "    \
    "--counter exact"

static void *check(const struct record_request *request, GError **error)
{
    (void)request;
    error_set(error, ENOTSUP, "cannot probe functions: " ABSENCE);
    return NULL;
}

static void *check_phases(const struct record_request *request, GError **error)
{
    return request->probe_option ? check(request, error) : NULL;
}

const struct engine probes_engine = {.subject = "probes", .check = check},
                    phases_engine = {.check = check_phases};

bool listing_print(const struct record_request *request, GError **error)
{
    (void)request;
    return FAIL(error, ENOTSUP, "cannot list functions: " ABSENCE);
}
