#include "decoder/base/workers.h"

#include <glib.h>
#include <sched.h>
#include <signal.h>

struct worker_job {
    void *(*work)(void *context);
    void *context;
};

static _Thread_local bool is_worker;

unsigned workers_count_cores(void)
{
    if (is_worker)
        return 1;
#ifdef CPU_COUNT
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return (unsigned)CPU_COUNT(&allowed);
#endif
    return g_get_num_processors();
}

static void *run(void *given)
{
    const struct worker_job job = *(struct worker_job *)given;
    g_free(given);
    is_worker = true;
    return job.work(job.context);
}

bool worker_start(pthread_t *worker, void *(*work)(void *context), void *context)
{
    /* GLib makes its C locale at the first use. A thread that waits for that may get an errno, and
     * then refuses a sound number. */
    g_ascii_strtoull("0", NULL, 10);
    struct worker_job *job = g_memdup2(&(struct worker_job){work, context}, sizeof *job);
    sigset_t all, usual;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &usual);
    const bool has_started = pthread_create(worker, NULL, run, job) == 0;
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    if (!has_started)
        g_free(job);
    return has_started;
}
