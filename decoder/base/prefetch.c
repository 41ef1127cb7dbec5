/* Does numbered jobs on a second thread, ahead of the one that takes their results. */
#include "decoder/base/prefetch.h"

#include <glib.h>

#include "decoder/base/workers.h"

enum {
    LONGEST_REST = 256, /* in jobs */
};

struct ahead {
    ahead_job *job;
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
    struct ahead *ahead = context;
    pthread_mutex_lock(&ahead->lock);
    while (!ahead->is_stopping) {
        const uint64_t number = ahead->next;
        if (ahead->is_resting || number == ahead->end || number - ahead->taken >= AHEAD_SLOTS) {
            pthread_cond_wait(&ahead->change, &ahead->lock);
            continue;
        }
        pthread_mutex_unlock(&ahead->lock);
        const bool is_done = ahead->job(ahead->context, number);
        pthread_mutex_lock(&ahead->lock);
        ahead->next += is_done;
        ahead->is_resting = !is_done;
        if (number == ahead->taken)
            pthread_cond_signal(&ahead->change);
    }
    pthread_mutex_unlock(&ahead->lock);
    return NULL;
}

static void release(struct ahead *ahead)
{
    pthread_cond_destroy(&ahead->change);
    pthread_mutex_destroy(&ahead->lock);
    g_free(ahead);
}

struct ahead *ahead_create(ahead_job *job, void *context, uint64_t end)
{
    if (workers_count_cores() < 2)
        return NULL;
    struct ahead *ahead = g_new(struct ahead, 1);
    *ahead = (struct ahead){.job = job, .context = context, .end = end, .is_resting = true};
    pthread_mutex_init(&ahead->lock, NULL);
    pthread_cond_init(&ahead->change, NULL);
    if (worker_start(&ahead->worker, work, ahead))
        return ahead;
    release(ahead);
    return NULL;
}

void ahead_destroy(struct ahead *ahead)
{
    if (!ahead)
        return;
    pthread_mutex_lock(&ahead->lock);
    ahead->is_stopping = true;
    pthread_cond_signal(&ahead->change);
    pthread_mutex_unlock(&ahead->lock);
    pthread_join(ahead->worker, NULL);
    release(ahead);
}

bool ahead_take(struct ahead *ahead, uint64_t number)
{
    if (!ahead || number < ahead->resumes_at)
        return false;
    pthread_mutex_lock(&ahead->lock);
    ahead->taken = number;
    const bool resumes = ahead->is_resting && (ahead->next < number || ahead->rest == 0);
    if (resumes) {
        ahead->next = number;
        ahead->is_resting = false;
        ahead->rest = MAX(ahead->rest, 1);
    }
    if (resumes || ahead->next - number == AHEAD_SLOTS / 2)
        pthread_cond_signal(&ahead->change);
    while (ahead->next == number && !ahead->is_resting)
        pthread_cond_wait(&ahead->change, &ahead->lock);
    const bool is_done = ahead->next > number;
    pthread_mutex_unlock(&ahead->lock);
    if (!is_done) {
        const bool was_worth_it = number - ahead->resumes_at >= AHEAD_SLOTS;
        ahead->rest = was_worth_it ? 1 : MIN(2 * ahead->rest, LONGEST_REST);
        ahead->resumes_at = number + ahead->rest;
    }
    return is_done;
}
