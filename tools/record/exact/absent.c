/* Stands in for this folder in builds without the exact counter. */
#include "tools/record/exact/exact.h"

#include "tools/record/message.h"

void exact_add_options(GOptionContext *context)
{
    (void)context;
}

bool exact_is_unpinned(void)
{
    return false;
}

char *exact_find_obstacle(void)
{
    return g_strdup("this mmrec was built without it; install valgrind and build with "
                    "-Dexact=enabled");
}

int exact_record(const struct request *request, const char *folder, int *status)
{
    (void)request;
    (void)folder;
    (void)status;
    return EXIT_OWN_FAILURE;
}
