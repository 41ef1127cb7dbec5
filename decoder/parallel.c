/* Reads a set of inputs on all cores. Workers take the files in order, and the calling thread
 * merges their parts in that order. */
#include "decoder/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>

#include "decoder/visit.h"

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

    GMutex lock; /* for the rest */
    GCond change;
    struct part **finished; /* by file */
    unsigned taken;
    unsigned merged;
    bool is_stopping;
};

static unsigned count_cores(void)
{
#ifdef CPU_COUNT
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return (unsigned)CPU_COUNT(&allowed);
#endif
    return g_get_num_processors();
}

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
    g_mutex_lock(&crew->lock);
    while (!crew->is_stopping && crew->taken < crew->file_count) {
        if (crew->taken - crew->merged >= crew->window) {
            g_cond_wait(&crew->change, &crew->lock);
            continue;
        }
        unsigned file = crew->taken++;
        g_mutex_unlock(&crew->lock);
        struct part *part = read_part(crew, file);
        g_mutex_lock(&crew->lock);
        crew->finished[file] = part;
        g_cond_broadcast(&crew->change);
    }
    g_mutex_unlock(&crew->lock);
    return NULL;
}

/* Returns how many started. They inherit a mask that leaves every signal to the host's threads. */
static unsigned start_workers(struct crew *crew, pthread_t *workers, unsigned wanted)
{
    /* GLib makes its C locale at the first use. A thread that waits for that may get an errno, and
     * then refuses a sound number. */
    g_ascii_strtoull("0", NULL, 10);
    sigset_t all, usual;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &usual);
    unsigned count = 0;
    while (count < wanted && pthread_create(&workers[count], NULL, work, crew) == 0)
        count++;
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    return count;
}

static struct part *await_part(struct crew *crew, unsigned file)
{
    g_mutex_lock(&crew->lock);
    while (!crew->finished[file])
        g_cond_wait(&crew->change, &crew->lock);
    struct part *part = g_steal_pointer(&crew->finished[file]);
    g_mutex_unlock(&crew->lock);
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
        g_mutex_lock(&crew->lock);
        crew->merged++;
        crew->is_stopping = !succeeded;
        g_cond_broadcast(&crew->change);
        g_mutex_unlock(&crew->lock);
    }
    return succeeded;
}

bool inputs_visit_in_parallel(struct inputs *inputs, const struct division *division, void *whole,
                              GError **error)
{
    const unsigned file_count = inputs->files->len;
    if (file_count < 2)
        return inputs_visit(inputs, division->visitor, whole, error);
    const unsigned cores = count_cores();
    const unsigned wanted = MIN(cores, MIN(file_count, WORKER_LIMIT));
    struct crew crew = {.division = division,
                        .file_count = file_count,
                        .window = wanted * PARTS_PER_WORKER,
                        .finished = g_new0(struct part *, file_count)};
    visit_init(&crew.visit, inputs, division->visitor, whole);
    g_mutex_init(&crew.lock);
    g_cond_init(&crew.change);

    pthread_t workers[WORKER_LIMIT];
    const unsigned worker_count = wanted > 1 ? start_workers(&crew, workers, wanted) : 0;
    bool succeeded = merge_all(&crew, worker_count > 0, error);
    for (unsigned i = 0; i < worker_count; i++)
        pthread_join(workers[i], NULL);

    for (unsigned file = 0; file < file_count; file++)
        destroy_part(&crew, crew.finished[file]);
    g_free(crew.finished);
    g_cond_clear(&crew.change);
    g_mutex_clear(&crew.lock);
    return visit_finish(&crew.visit, succeeded, error);
}
