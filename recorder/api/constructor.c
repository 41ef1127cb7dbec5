/* Starts libmmrec with the process, if the environment asks for that, and stops it at exit. */
#include <dlfcn.h>

#include "recorder/api/exact_link.h"
#include "recorder/api/hooks_link.h"
#include "recorder/api/session.h"
#include "recorder/lanes/options.h"

const struct mmrec_hooks_link *mmrec_hooks_link;
int (*mmrec_hooks_snapshot)(void);

static const struct mmrec_hooks_link *find_hooks_link(void)
{
    if (!mmrec_environment(MMREC_HOOKS_VARIABLE))
        return NULL;
    __typeof__(mmrec_offer_host_1) *offer = dlsym(RTLD_DEFAULT, "mmrec_offer_host_1");
    __typeof__(mmrec_host_snapshot_1) *snapshot = dlsym(RTLD_DEFAULT, "mmrec_host_snapshot_1");
    if (!offer || !snapshot)
        dlerror(); /* not the program's error */
    const struct mmrec_hooks_link *link = offer ? offer() : NULL;
    mmrec_hooks_snapshot = link ? snapshot : NULL;
    return link;
}

/* start() and stop() run before and after the program's own constructors and destructors, so
 * that its static objects can record. */
MMREC_CONSTRUCTOR static void start(void)
{
    if (!mmrec_environment("MMREC_OUTPUT") && !mmrec_exact_hand_over())
        return;
    mmrec_hooks_link = find_hooks_link();
    mmrec_session_start_from_environment(mmrec_hooks_link);
}

MMREC_DESTRUCTOR static void stop(void)
{
    mmrec_session_stop_at_exit();
}
