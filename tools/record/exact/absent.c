/* Stands in for this folder in builds without the exact counter. */
#include "tools/record/exact/exact.h"

#include "tools/record/base/engine.h"

void exact_add_options(GOptionContext *context)
{
    (void)context;
}

bool exact_has_options(void)
{
    return false;
}

char *exact_find_obstacle(void)
{
    return g_strdup("this mmrec was built without it; build on Linux on x86-64, with "
                    "-Dexact=enabled");
}

static void *check(const struct record_request *request, GError **error)
{
    (void)request;
    g_autofree char *obstacle = exact_find_obstacle();
    error_set(error, ENOTSUP, "cannot count exact: %s", obstacle);
    return NULL;
}

const struct engine exact_engine = {.subject = "exact counts", .check = check};
