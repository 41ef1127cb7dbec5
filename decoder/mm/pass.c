/* The prefetch thread does numbered jobs, each the decoding of a batch, a few ahead of the main
 * thread, which takes their results in order.
 *
 * A prefetch job may only read what the two threads share. A job that would have to change
 * something gives up, and the prefetch thread pauses while the main thread does that job. So every
 * change is made by one thread and in one order, and the results are those of a run without
 * prefetching. */
#include "decoder/mm/pass.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "decoder/base/workers.h"

/* A job may reuse the memory of the one this many before it. */
enum {
    PREFETCH_SLOTS = 16
};

/* Returns false to give up. */
typedef bool prefetch_job(void *context, uint64_t number);

enum {
    LONGEST_REST = 256, /* in jobs */
};

struct prefetch {
    prefetch_job *job;
    void *context;
    uint64_t end;
    pthread_t worker;

    /* Only the main thread uses these two. Waking the worker costs more than a job, so each time
     * that the worker gives up soon after waking, its next pause is twice as long. */
    uint64_t rest; /* 0 until the first call */
    uint64_t resumes_at;

    pthread_mutex_t lock; /* guards the members below */
    pthread_cond_t change;
    uint64_t taken; /* the job whose result is in use */
    uint64_t next;  /* the worker's next job */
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
            number - prefetch->taken >= PREFETCH_SLOTS) {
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

/* For the jobs below `end`. NULL if there is no second core, or no thread to be had; the other
 * functions accept that. */
static struct prefetch *prefetch_create(prefetch_job *job, void *context, uint64_t end)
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

static void prefetch_destroy(struct prefetch *prefetch)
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

/* Takes consecutive job numbers, starting from any. True means that the job is done, and that its
 * result lasts until the next call. False means that the prefetch thread pauses until then. */
static bool prefetch_take(struct prefetch *prefetch, uint64_t number)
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
    if (resumes || prefetch->next - number == PREFETCH_SLOTS / 2)
        pthread_cond_signal(&prefetch->change);
    while (prefetch->next == number && !prefetch->is_resting)
        pthread_cond_wait(&prefetch->change, &prefetch->lock);
    const bool is_done = prefetch->next > number;
    pthread_mutex_unlock(&prefetch->lock);
    if (!is_done) {
        const bool was_worth_it = number - prefetch->resumes_at >= PREFETCH_SLOTS;
        prefetch->rest = was_worth_it ? 1 : MIN(2 * prefetch->rest, LONGEST_REST);
        prefetch->resumes_at = number + prefetch->rest;
    }
    return is_done;
}

enum {
    /* Prefetching pays only on a long pass, and not for a caller that just looks at the start. */
    FIRST_PREFETCHED_BATCH = 4,
    FEWEST_BATCHES_TO_PREFETCH = 64,
};

struct mm_prefetch_buffers {
    struct mm_records records;
    struct mm_batch batches[PREFETCH_SLOTS];
};

void mm_pass_begin(struct mm_pass *pass, struct mm_events *events, enum direction direction)
{
    mm_pass_end(pass);
    pass->events = events;
    pass->direction = direction;
    pass->next_batch = 0;
}

void mm_pass_end(struct mm_pass *pass)
{
    g_clear_pointer(&pass->prefetch, prefetch_destroy);
    g_clear_pointer(&pass->prefetch_buffers, g_free);
}

static struct mm_slice slice_of(const struct mm_pass *pass, uint64_t batch)
{
    const uint64_t passed = batch * MM_BATCH_SIZE;
    const uint64_t left = pass->events->total - passed;
    const uint64_t count = MIN(left, MM_BATCH_SIZE);
    const uint64_t first = pass->direction == FORWARD ? passed : left - count;
    return (struct mm_slice){first, first + count};
}

static bool prefetch_batch(void *context, uint64_t number)
{
    const struct mm_pass *pass = context;
    struct mm_prefetch_buffers *buffers = pass->prefetch_buffers;
    return mm_events_try_decode(pass->events, slice_of(pass, number), &buffers->records,
                                &buffers->batches[number % PREFETCH_SLOTS]);
}

bool mm_pass_read(struct mm_pass *pass, struct batch *batch)
{
    struct mm_events *events = pass->events;
    const uint64_t count = (events->total + MM_BATCH_SIZE - 1) / MM_BATCH_SIZE;
    const uint64_t number = pass->next_batch;
    if (number == count) {
        mm_pass_end(pass);
        return false;
    }
    if (number == FIRST_PREFETCHED_BATCH && count >= FEWEST_BATCHES_TO_PREFETCH) {
        pass->prefetch_buffers = g_new(struct mm_prefetch_buffers, 1);
        pass->prefetch = prefetch_create(prefetch_batch, pass, count);
    }
    pass->next_batch++;
    events->file->profile->pass_fraction = (double)pass->next_batch / (double)count;

    struct mm_batch *decoded = &pass->batch;
    if (prefetch_take(pass->prefetch, number)) {
        decoded = &pass->prefetch_buffers->batches[number % PREFETCH_SLOTS];
        mm_events_add_labels(events, decoded);
    } else if (!mm_events_decode(events, slice_of(pass, number), &pass->records, decoded)) {
        return false;
    }
    *batch = (struct batch){decoded->events, decoded->count};
    return true;
}
