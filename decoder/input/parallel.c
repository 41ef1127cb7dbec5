/* Workers take the files in order, and the calling thread
 * merges their parts in that order. */
#include "decoder/input/parallel.h"

#include "decoder/base/workers.h"
#include "decoder/input/visit.h"

enum {
    WORKER_LIMIT = 64,
    /* How far the other workers may run ahead of a large file, whose part they have to wait for. */
    PARTS_PER_WORKER = 4,
};

struct file_part {
    struct inputs inputs;
    struct visit visit;
    bool succeeded;
    GError *error;
};

struct worker_pool {
    struct visit visit;
    const struct division *division;
    unsigned file_count;
    unsigned window;

    pthread_mutex_t lock; /* guards the members below */
    pthread_cond_t change;
    struct file_part **finished; /* by file */
    unsigned taken;
    unsigned merged;
    bool is_stopping;
};

static struct file_part *read_part(const struct worker_pool *pool, unsigned file)
{
    struct file_part *part = g_new0(struct file_part, 1);
    inputs_init(&part->inputs);
    visit_init_part(&part->visit, &pool->visit, &part->inputs);
    part->visit.context = pool->division->create_part(pool->visit.context, &part->inputs.catalog);
    part->succeeded = visit_file(&part->visit, inputs_file(pool->visit.inputs, file), &part->error);
    return part;
}

static void destroy_part(const struct worker_pool *pool, struct file_part *part)
{
    if (!part)
        return;
    pool->division->destroy_part(part->visit.context);
    visit_finish_part(&part->visit);
    inputs_finish(&part->inputs);
    g_clear_error(&part->error);
    g_free(part);
}

static void *work(void *context)
{
    struct worker_pool *pool = context;
    pthread_mutex_lock(&pool->lock);
    while (!pool->is_stopping && pool->taken < pool->file_count) {
        if (pool->taken - pool->merged >= pool->window) {
            pthread_cond_wait(&pool->change, &pool->lock);
            continue;
        }
        unsigned file = pool->taken++;
        pthread_mutex_unlock(&pool->lock);
        struct file_part *part = read_part(pool, file);
        pthread_mutex_lock(&pool->lock);
        pool->finished[file] = part;
        pthread_cond_broadcast(&pool->change);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

static struct file_part *await_part(struct worker_pool *pool, unsigned file)
{
    pthread_mutex_lock(&pool->lock);
    while (!pool->finished[file])
        pthread_cond_wait(&pool->change, &pool->lock);
    struct file_part *part = g_steal_pointer(&pool->finished[file]);
    pthread_mutex_unlock(&pool->lock);
    return part;
}

static bool merge(struct worker_pool *pool, struct file_part *part, GError **error)
{
    if (!visit_merge(&pool->visit, &part->visit, error))
        return false;
    if (!part->succeeded)
        return FAIL(error, part->error->code, "%s", part->error->message);
    return pool->division->merge_part(pool->visit.context, part->visit.context,
                                      part->visit.first_name, error);
}

static bool merge_all(struct worker_pool *pool, bool has_workers, GError **error)
{
    bool succeeded = true;
    for (unsigned file = 0; succeeded && file < pool->file_count; file++) {
        struct file_part *part = has_workers ? await_part(pool, file) : read_part(pool, file);
        succeeded = merge(pool, part, error);
        destroy_part(pool, part);
        pthread_mutex_lock(&pool->lock);
        pool->merged++;
        pool->is_stopping = !succeeded;
        pthread_cond_broadcast(&pool->change);
        pthread_mutex_unlock(&pool->lock);
    }
    return succeeded;
}

bool inputs_visit_in_parallel(struct inputs *inputs, const struct division *division, void *whole,
                              GError **error)
{
    const unsigned file_count = inputs->files->len;
    if (file_count < 2)
        return inputs_visit(inputs, division->visitor, whole, error);
    const unsigned cores = workers_count_cores();
    const unsigned wanted = MIN(cores, MIN(file_count, WORKER_LIMIT));
    struct worker_pool pool = {.division = division,
                               .file_count = file_count,
                               .window = wanted * PARTS_PER_WORKER,
                               .finished = g_new0(struct file_part *, file_count)};
    visit_init(&pool.visit, inputs, division->visitor, whole);
    pthread_mutex_init(&pool.lock, NULL);
    pthread_cond_init(&pool.change, NULL);

    pthread_t workers[WORKER_LIMIT];
    unsigned worker_count = 0;
    while (wanted > 1 && worker_count < wanted && worker_start(&workers[worker_count], work, &pool))
        worker_count++;
    bool succeeded = merge_all(&pool, worker_count > 0, error);
    for (unsigned i = 0; i < worker_count; i++)
        pthread_join(workers[i], NULL);

    for (unsigned file = 0; file < file_count; file++)
        destroy_part(&pool, pool.finished[file]);
    g_free(pool.finished);
    pthread_cond_destroy(&pool.change);
    pthread_mutex_destroy(&pool.lock);
    return visit_finish(&pool.visit, succeeded, error);
}
