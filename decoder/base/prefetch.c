/* Does numbered jobs on a second thread, ahead of the one that takes their results. */
#include "decoder/base/prefetch.h"

#include <glib.h>

#include "decoder/base/workers.h"

enum {
    LONGEST_REST = 256, /* in jobs */
};

struct prefetch {
    prefetch_job *job;
    void *context;
    uint64_t end;
    pthread_t worker;

    /* The taker's own. Waking the worker costs more than a job, so each time that it gives up
     * soon after, it gets a rest of twice the length. */
    uint64_t rest; /* 0 until the first call */
    uint64_t resumes_at;

    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t change;
    uint64_t taken; /* the job whose result is in use */
    uint64_t next;  /* the worker's */
    bool is_resting;
    bool is_stopping;
};

static void *work(void *context)
{
    struct prefetch *prefetch = context;
    pthread_mutex_lock(&prefetch->lock);
    while (!prefetch->is_stopping) {
        const uint64_t number = prefetch->next;
        if (prefetch->is_resting || number == prefetch->end ||
            number - prefetch->taken >= AHEAD_SLOTS) {
            pthread_cond_wait(&prefetch->change, &prefetch->lock);
            continue;
        }
        pthread_mutex_unlock(&prefetch->lock);
        const bool is_done = prefetch->job(prefetch->context, number);
        pthread_mutex_lock(&prefetch->lock);
        prefetch->next += is_done;
        prefetch->is_resting = !is_done;
        if (number == prefetch->taken)
            pthread_cond_signal(&prefetch->change);
    }
    pthread_mutex_unlock(&prefetch->lock);
    return NULL;
}

static void release(struct prefetch *prefetch)
{
    pthread_cond_destroy(&prefetch->change);
    pthread_mutex_destroy(&prefetch->lock);
    g_free(prefetch);
}

struct prefetch *prefetch_create(prefetch_job *job, void *context, uint64_t end)
{
    if (workers_count_cores() < 2)
        return NULL;
    struct prefetch *prefetch = g_new(struct prefetch, 1);
    *prefetch = (struct prefetch){.job = job, .context = context, .end = end, .is_resting = true};
    pthread_mutex_init(&prefetch->lock, NULL);
    pthread_cond_init(&prefetch->change, NULL);
    if (worker_start(&prefetch->worker, work, prefetch))
        return prefetch;
    release(prefetch);
    return NULL;
}

void prefetch_destroy(struct prefetch *prefetch)
{
    if (!prefetch)
        return;
    pthread_mutex_lock(&prefetch->lock);
    prefetch->is_stopping = true;
    pthread_cond_signal(&prefetch->change);
    pthread_mutex_unlock(&prefetch->lock);
    pthread_join(prefetch->worker, NULL);
    release(prefetch);
}

bool prefetch_take(struct prefetch *prefetch, uint64_t number)
{
    if (!prefetch || number < prefetch->resumes_at)
        return false;
    pthread_mutex_lock(&prefetch->lock);
    prefetch->taken = number;
    const bool resumes = prefetch->is_resting && (prefetch->next < number || prefetch->rest == 0);
    if (resumes) {
        prefetch->next = number;
        prefetch->is_resting = false;
        prefetch->rest = MAX(prefetch->rest, 1);
    }
    if (resumes || prefetch->next - number == AHEAD_SLOTS / 2)
        pthread_cond_signal(&prefetch->change);
    while (prefetch->next == number && !prefetch->is_resting)
        pthread_cond_wait(&prefetch->change, &prefetch->lock);
    const bool is_done = prefetch->next > number;
    pthread_mutex_unlock(&prefetch->lock);
    if (!is_done) {
        const bool was_worth_it = number - prefetch->resumes_at >= AHEAD_SLOTS;
        prefetch->rest = was_worth_it ? 1 : MIN(2 * prefetch->rest, LONGEST_REST);
        prefetch->resumes_at = number + prefetch->rest;
    }
    return is_done;
}
