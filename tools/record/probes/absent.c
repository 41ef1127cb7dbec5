/* Stands in for this folder in builds without the collector. */
#include "tools/record/probes/probing.h"

#include "tools/record/message.h"

#define ABSENCE                                                                               \
    "this mmrec was built without the collector; install libbpf-dev, libzydis-dev and clang " \
    "and build with -Dcollector=enabled, or use --counter exact"

struct probing {
    const char *command;
};

bool probing_prepare(const struct request *request, struct probing **probing)
{
    if (request->includes || request->excludes || request->probe_option) {
        say("cannot probe functions: " ABSENCE);
        return false;
    }
    *probing = g_memdup2(&(struct probing){request->command[0]}, sizeof **probing);
    return true;
}

void probing_destroy(struct probing *probing)
{
    g_free(probing);
}

bool probing_is_ready(const struct probing *probing)
{
    (void)probing;
    return false;
}

int probing_record(struct probing *probing, const char *folder, int *status)
{
    (void)probing;
    (void)folder;
    (void)status;
    return EXIT_OWN_FAILURE;
}

char *probing_explain_emptiness(const struct probing *probing)
{
    return g_strdup_printf("%s did not use libmmrec, and " ABSENCE, probing->command);
}

int probing_list(const struct request *request)
{
    (void)request;
    say("cannot list functions: " ABSENCE);
    return EXIT_OWN_FAILURE;
}
