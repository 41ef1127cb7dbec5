/* The engine that finds the processes whose scopes or calls are left out of a recording, as when
 * their parent gave them an environment of its own. Such a process cannot look for mmrec, since
 * libmmrec makes no system call while it is off. So a thread of mmrec's watches from outside:
 *
 *     following (perf events) or polling (/proc) -> census -> a note for each missing process
 */
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "recorder/api/hooks_link.h"
#include "tools/record/base/priority.h"
#include "tools/record/missing/mapping_events.h"

enum {
    /* In nanoseconds */
    SHORTEST_PAUSE =
        500 * 1000, /* after a wake-up by records, so that a flood is read in batches */
    LONGEST_PAUSE = 500 * 1000 * 1000,
};

struct watcher {
    struct expected_profiles *expected_profiles;
    struct polling *polling;
    struct following *following; /* or NULL */
    GThread *thread;
    int bell; /* an eventfd, which ends the thread */
};

/* The exact counter follows every process by itself, and -p sets no environment. */
static void *check(const struct request *request, GError **error)
{
    (void)error;
    if (request->process || counter_is_exact(request->counter))
        return NULL;
    struct expected_profiles *expected_profiles =
        expected_profiles_create(getenv(MMREC_HOOKS_VARIABLE) != NULL);
    struct polling *polling = polling_create(expected_profiles);
    const struct watcher watcher = {expected_profiles, polling,
                                    following_create(expected_profiles, polling), .bell = -1};
    return g_memdup2(&watcher, sizeof watcher);
}

static void *watch(void *state)
{
    struct watcher *watcher = state;
    struct pollfd sources[] = {
        {.fd = watcher->bell, .events = POLLIN},
        {.fd = watcher->following ? following_descriptor(watcher->following) : -1,
         .events = POLLIN}};
    priority_raise();
    while (!sources[0].revents) {
        if (watcher->following)
            following_read(watcher->following);
        const uint64_t pause = polling_poll(watcher->polling);
        if (sources[1].revents)
            ppoll(sources, 1, &(struct timespec){0, SHORTEST_PAUSE}, NULL);
        ppoll(sources, 2, &(struct timespec){0, (long)MIN(pause, LONGEST_PAUSE)}, NULL);
    }
    return NULL;
}

static bool attach(void *state, struct session *session, GError **error)
{
    struct watcher *watcher = state;
    if ((watcher->bell = eventfd(0, EFD_CLOEXEC)) < 0)
        return FAIL_WITH_ERRNO(error, "watch", "the command's processes");
    if (!following_start(watcher->following, session->process)) {
        g_clear_pointer(&watcher->following, following_destroy);
        polling_follow(watcher->polling, (uint32_t)session->process);
    }
    return (watcher->thread = g_thread_try_new("watcher", watch, watcher, error));
}

static void end_watch(struct watcher *watcher)
{
    if (watcher->thread) {
        eventfd_write(watcher->bell, 1);
        g_thread_join(g_steal_pointer(&watcher->thread));
    }
    if (watcher->following)
        following_read(watcher->following);
    g_clear_pointer(&watcher->following, following_destroy);
    g_clear_pointer(&watcher->polling, polling_destroy);
}

static bool finish(void *state, struct session *session, GError **error)
{
    struct watcher *watcher = state;
    end_watch(watcher);
    return expected_profiles_report(watcher->expected_profiles, session, error);
}

static void destroy(void *state)
{
    struct watcher *watcher = state;
    end_watch(watcher);
    expected_profiles_destroy(watcher->expected_profiles);
    if (watcher->bell >= 0)
        close(watcher->bell);
    g_free(watcher);
}

const struct engine watcher_engine = {
    .check = check,
    .attach = attach,
    .finish = finish,
    .destroy = destroy,
};
