/* Reads a set of inputs on all cores. Workers take the files in order, and the calling thread
 * merges their parts in that order. */
#include "decoder/input/parallel.h"

#include "decoder/base/workers.h"
#include "decoder/input/visit.h"

enum {
    WORKER_LIMIT = 64,
    /* How far the others may run ahead of a large file, whose part they have to wait for. */
    PARTS_PER_WORKER = 4,
};

struct part {
    struct inputs inputs;
    struct visit visit;
    bool succeeded;
    GError *error;
};

struct crew {
    struct visit visit;
    const struct division *division;
    unsigned file_count;
    unsigned window;

    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t change;
    struct part **finished; /* by file */
    unsigned taken;
    unsigned merged;
    bool is_stopping;
};

static struct part *read_part(const struct crew *crew, unsigned file)
{
    struct part *part = g_new0(struct part, 1);
    inputs_init(&part->inputs);
    visit_init_part(&part->visit, &crew->visit, &part->inputs);
    part->visit.context = crew->division->create_part(crew->visit.context, &part->inputs.catalog);
    part->succeeded = visit_file(&part->visit, inputs_file(crew->visit.inputs, file), &part->error);
    return part;
}

static void destroy_part(const struct crew *crew, struct part *part)
{
    if (!part)
        return;
    crew->division->destroy_part(part->visit.context);
    visit_finish_part(&part->visit);
    inputs_finish(&part->inputs);
    g_clear_error(&part->error);
    g_free(part);
}

static void *work(void *context)
{
    struct crew *crew = context;
    pthread_mutex_lock(&crew->lock);
    while (!crew->is_stopping && crew->taken < crew->file_count) {
        if (crew->taken - crew->merged >= crew->window) {
            pthread_cond_wait(&crew->change, &crew->lock);
            continue;
        }
        unsigned file = crew->taken++;
        pthread_mutex_unlock(&crew->lock);
        struct part *part = read_part(crew, file);
        pthread_mutex_lock(&crew->lock);
        crew->finished[file] = part;
        pthread_cond_broadcast(&crew->change);
    }
    pthread_mutex_unlock(&crew->lock);
    return NULL;
}

static struct part *await_part(struct crew *crew, unsigned file)
{
    pthread_mutex_lock(&crew->lock);
    while (!crew->finished[file])
        pthread_cond_wait(&crew->change, &crew->lock);
    struct part *part = g_steal_pointer(&crew->finished[file]);
    pthread_mutex_unlock(&crew->lock);
    return part;
}

static bool merge(struct crew *crew, struct part *part, GError **error)
{
    if (!visit_merge(&crew->visit, &part->visit, error))
        return false;
    if (!part->succeeded)
        return FAIL(error, part->error->code, "%s", part->error->message);
    return crew->division->merge_part(crew->visit.context, part->visit.context,
                                      part->visit.first_name, error);
}

static bool merge_all(struct crew *crew, bool has_workers, GError **error)
{
    bool succeeded = true;
    for (unsigned file = 0; succeeded && file < crew->file_count; file++) {
        struct part *part = has_workers ? await_part(crew, file) : read_part(crew, file);
        succeeded = merge(crew, part, error);
        destroy_part(crew, part);
        pthread_mutex_lock(&crew->lock);
        crew->merged++;
        crew->is_stopping = !succeeded;
        pthread_cond_broadcast(&crew->change);
        pthread_mutex_unlock(&crew->lock);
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
    struct crew crew = {.division = division,
                        .file_count = file_count,
                        .window = wanted * PARTS_PER_WORKER,
                        .finished = g_new0(struct part *, file_count)};
    visit_init(&crew.visit, inputs, division->visitor, whole);
    pthread_mutex_init(&crew.lock, NULL);
    pthread_cond_init(&crew.change, NULL);

    pthread_t workers[WORKER_LIMIT];
    unsigned worker_count = 0;
    while (wanted > 1 && worker_count < wanted && worker_start(&workers[worker_count], work, &crew))
        worker_count++;
    bool succeeded = merge_all(&crew, worker_count > 0, error);
    for (unsigned i = 0; i < worker_count; i++)
        pthread_join(workers[i], NULL);

    for (unsigned file = 0; file < file_count; file++)
        destroy_part(&crew, crew.finished[file]);
    g_free(crew.finished);
    pthread_cond_destroy(&crew.change);
    pthread_mutex_destroy(&crew.lock);
    return visit_finish(&crew.visit, succeeded, error);
}
