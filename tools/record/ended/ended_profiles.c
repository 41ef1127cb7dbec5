#include "tools/record/ended/ended_profiles.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <unistd.h>

#include "recorder/offline/salvage.h"
#include "tools/record/base/folder.h"
#include "tools/record/base/listener.h"
#include "tools/record/base/message.h"
#include "tools/record/base/replacement.h"
#include "tools/record/ended/interval_folding.h"

enum {
    LEAST_ROOM = 512 << 10, /* for the profiles that have yet to be added up */
    MOST_PROGRAMS = 64,
    MOST_BLANK_PROFILES = 16,
    LONGEST_BACKLOG = 256,
    LONGEST_WAIT_MILLISECONDS = 1000,
    PROCESS_ID_LIMIT = 1 << 22, /* the kernel's PID_MAX_LIMIT */
};

/* The profiles that may add up together. */
struct program {
    char *name, *counter, *tags;
    char *totals; /* a path, or NULL */
    uint64_t size;
    uint64_t start;    /* the earliest of its profiles', in CLOCK_MONOTONIC */
    GPtrArray *chosen; /* the paths that are about to be added up */
};

struct part {
    char *path;
    uint32_t process;
    uint64_t size;
    struct program *program; /* or NULL for one that stays as it is */
};

/* With neither a path nor a folder, it ends the thread. */
struct job {
    struct ended_profile profile;
    const char *folder; /* to move to. The caller waits for `done`, and owns the job. */
    GError **error;
    bool has_failed;
    sem_t done;
    GList link;
};

struct ended_profiles {
    const struct session *session;
    profile_completer *complete;
    const void *context;
    GThread *thread;

    pthread_mutex_t lock; /* guards `jobs`; ThreadSanitizer cannot see into a GAsyncQueue */
    pthread_cond_t has_job;
    GQueue jobs;

    GHashTable *programs; /* by all that tells them apart */
    GQueue parts;         /* the oldest first */
    GQueue others;        /* with --every: the parts without a program */
    uint64_t size_of_parts, size_of_totals, size_of_others;
    unsigned blank_profiles;
    bool cannot_fold;
    uint8_t *taken; /* a bit for each process id */
};

static void destroy_program(void *pointer)
{
    struct program *program = pointer;
    g_free(program->name);
    g_free(program->counter);
    g_free(program->tags);
    g_free(program->totals);
    g_ptr_array_unref(program->chosen);
    g_free(program);
}

static void destroy_part(void *part)
{
    g_free(((struct part *)part)->path);
    g_free(part);
}

static bool has_rings(const struct ended_profiles *ended)
{
    return ended->session->request->keep_last || ended->session->request->period;
}

static void note_taken(const struct ended_profiles *ended, uint32_t process)
{
    if (process < PROCESS_ID_LIMIT)
        ended->taken[process / CHAR_BIT] |= (uint8_t)(1U << process % CHAR_BIT);
}

bool ended_profiles_have_taken(const struct ended_profiles *ended, uint32_t process)
{
    return process < PROCESS_ID_LIMIT && ended->taken[process / CHAR_BIT] >> process % CHAR_BIT & 1;
}

/* Adding up */

static uint64_t find_room(const struct ended_profiles *ended)
{
    const struct record_request *request = ended->session->request;
    const uint64_t detail = mmrec_budget_for_detail(request->budget);
    const uint64_t room = request->period      ? request_period_share(request)
                          : request->keep_last ? detail - MIN(detail, request->keep_last)
                                               : mmrec_budget_for_sums(request->budget) / 32;
    return MAX(room, LEAST_ROOM);
}

static void fold_program(void *key, void *pointer, void *context)
{
    (void)key;
    struct ended_profiles *ended = context;
    struct program *program = pointer;
    if (!program->chosen->len || ended->cannot_fold)
        return;
    if (program->totals)
        g_ptr_array_insert(program->chosen, 0, g_strdup(program->totals));
    const struct builder_process process = {program->name, program->name, program->counter,
                                            .monotonic_start = program->start,
                                            .tags = program->tags};
    struct folding_rules rules = {program->start, has_rings(ended), ended->session->budget};
    g_autoptr(GError) error = NULL;
    char *totals = replacement_carry_out(
        &(struct replacement){ended->session->folder, "intervals", program->chosen, program->totals,
                              &process, interval_folding_fill, &rules},
        &error);
    g_ptr_array_set_size(program->chosen, 0);
    ended->cannot_fold = !totals;
    if (!totals) {
        say("cannot add up the profiles of %s, so those of ended processes stay as they are: %s",
            program->name, error->message);
        return;
    }
    g_free(program->totals);
    program->totals = totals;
    ended->size_of_totals -= program->size;
    ended->size_of_totals += program->size = folder_measure_file(totals);
}

/* The totals may be larger than the room, and writing them anew must not come to dominate. */
static void bound(struct ended_profiles *ended)
{
    const uint64_t room = find_room(ended);
    if (ended->cannot_fold || ended->size_of_parts <= sum_or_most(room, ended->size_of_totals / 4))
        return;
    while (ended->parts.length > 1 && ended->size_of_parts > room / 2) {
        struct part *part = g_queue_pop_head(&ended->parts);
        ended->size_of_parts -= part->size;
        note_taken(ended, part->process);
        g_ptr_array_add(part->program->chosen, g_steal_pointer(&part->path));
        destroy_part(part);
    }
    g_hash_table_foreach(ended->programs, fold_program, ended);
}

/* Taking a profile over */

struct sorting {
    struct ended_profiles *ended;
    struct program *program;
};

static char *spell_key(const struct profile *profile, const char *name, const char *tags)
{
    return g_strdup_printf("%d %d %s\n%s\n%s", profile->offer,
                           profile_find_fact(profile, FACT_PROBES) != NULL, profile->unit.counter,
                           name, tags ? tags : "");
}

static bool find_program(void *context, struct profile *profile, GError **error)
{
    (void)error;
    struct sorting *sorting = context;
    GHashTable *programs = sorting->ended->programs;
    if (profile->cost_source != COSTS_OF_INTERVALS)
        return true;
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < profile->tags->len; i++) {
        const struct fact *tag = &g_array_index(profile->tags, struct fact, i);
        builder_list_tag(list, tag->key, tag->text);
    }
    const char *name = profile->process.program, *tags = list->str;
    g_autofree char *key = spell_key(profile, name, tags);
    if (g_hash_table_size(programs) >= MOST_PROGRAMS && !g_hash_table_contains(programs, key)) {
        g_free(key);
        key = spell_key(profile, name = OTHER_PROCESSES, tags = NULL);
    }
    struct program *program = g_hash_table_lookup(programs, key);
    if (!program) {
        program = g_new(struct program, 1);
        *program =
            (struct program){g_strdup(name), g_strdup(profile->unit.counter), g_strdup(tags),
                             .start = UINT64_MAX, .chosen = g_ptr_array_new_with_free_func(g_free)};
        g_hash_table_insert(programs, g_steal_pointer(&key), program);
    }
    program->start = MIN(program->start, profile->process.monotonic_start);
    sorting->program = program;
    return true;
}

/* Without this, what thousands of processes have had would leave the next no room for its labels.
 * Where the detail has ended, it does not start again. */
static void refund(const struct ended_profiles *ended, uint64_t charged)
{
    struct mmrec_budget *budget = ended->session->budget;
    const uint64_t least = has_rings(ended) ? 0 : mmrec_budget_for_detail(budget->size);
    uint64_t spent = budget->spent;
    while (spent > least && !atomic_compare_exchange_weak(&budget->spent, &spent,
                                                          spent - MIN(charged, spent - least)))
        continue;
}

static void keep_apart(struct ended_profiles *ended, struct part *part, uint64_t charged)
{
    if (has_rings(ended))
        refund(ended, charged);
    else
        ended->session->budget->spent += part->size - charged;
    ended->size_of_others += part->size;
    if (ended->session->request->period)
        g_queue_push_tail(&ended->others, part);
    else
        destroy_part(part);
}

static void take_over(struct ended_profiles *ended, const struct ended_profile *profile)
{
    /* After any other failure, the end of the recording has another try, and reports the cause. */
    const int failure = mmrec_salvage_in_place(profile->path);
    if (failure && failure != -ENOENT)
        return;
    ended->complete(ended->context, profile->path);
    struct part *part = g_new(struct part, 1);
    *part = (struct part){g_strdup(profile->path), profile->process,
                          folder_measure_file(profile->path), NULL};
    const uint64_t charged = MIN(profile->charged, part->size);
    /* A process that cannot reach the shared budget has one of its own, and is never late. */
    const bool may_fold = profile->process != (uint32_t)ended->session->process &&
                          !ended->cannot_fold &&
                          (has_rings(ended) || profile->is_late ||
                           ended->size_of_others >= ended->session->request->budget);
    struct sorting sorting = {ended, NULL};
    g_autoptr(GError) error = NULL;
    if (may_fold)
        folder_visit_profile(part->path, find_program, &sorting, &error);
    if ((part->program = sorting.program)) {
        refund(ended, charged);
        g_queue_push_tail(&ended->parts, part);
        ended->size_of_parts += part->size;
        bound(ended);
    } else if (error && error->code == ERROR_NOTHING_THERE &&
               ended->blank_profiles++ >= MOST_BLANK_PROFILES) {
        /* It has no events, and the ones before it make the recording incomplete already. */
        refund(ended, charged);
        note_taken(ended, part->process);
        unlink(part->path);
        destroy_part(part);
    } else {
        keep_apart(ended, part, charged);
    }
}

/* Periods */

/* The period may also have the same process's profile from before it ended. */
static void move_file(const char *path, struct job *job)
{
    g_autofree char *target = folder_find_free_name(job->folder, path);
    if (rename(path, target) != 0 && errno != ENOENT)
        job->has_failed = !FAIL_WITH_ERRNO(job->error, "move", path);
}

static gboolean move_totals(void *key, void *pointer, void *job)
{
    (void)key;
    const struct program *program = pointer;
    if (program->totals)
        move_file(program->totals, job);
    return TRUE;
}

static void move_all(struct ended_profiles *ended, struct job *job)
{
    for (struct part *part;
         (part = g_queue_pop_head(&ended->others)) || (part = g_queue_pop_head(&ended->parts));) {
        note_taken(ended, part->process);
        move_file(part->path, job);
        destroy_part(part);
    }
    g_hash_table_foreach_remove(ended->programs, move_totals, job);
    ended->size_of_parts = ended->size_of_totals = ended->size_of_others = 0;
    ended->blank_profiles = 0;
}

/* The thread */

static void push_job(struct ended_profiles *ended, struct job *job)
{
    job->link.data = job;
    pthread_mutex_lock(&ended->lock);
    g_queue_push_tail_link(&ended->jobs, &job->link);
    pthread_cond_signal(&ended->has_job);
    pthread_mutex_unlock(&ended->lock);
}

static struct job *await_job(struct ended_profiles *ended)
{
    pthread_mutex_lock(&ended->lock);
    while (!ended->jobs.length)
        pthread_cond_wait(&ended->has_job, &ended->lock);
    struct job *job = g_queue_pop_head_link(&ended->jobs)->data;
    pthread_mutex_unlock(&ended->lock);
    return job;
}

static guint count_jobs(struct ended_profiles *ended)
{
    pthread_mutex_lock(&ended->lock);
    const guint count = ended->jobs.length;
    pthread_mutex_unlock(&ended->lock);
    return count;
}

static void *work(void *context)
{
    struct ended_profiles *ended = context;
    for (bool is_over = false; !is_over;) {
        struct job *job = await_job(ended);
        if (job->folder) {
            move_all(ended, job);
            sem_post(&job->done);
            continue;
        }
        is_over = !job->profile.path;
        if (!is_over)
            take_over(ended, &job->profile);
        g_free(job->profile.path);
        g_free(job);
    }
    return NULL;
}

struct ended_profiles *ended_profiles_create(const struct session *session,
                                             profile_completer *complete, const void *context,
                                             GError **error)
{
    struct ended_profiles *ended = g_new(struct ended_profiles, 1);
    *ended = (struct ended_profiles){
        session,
        complete,
        context,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .has_job = PTHREAD_COND_INITIALIZER,
        .programs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, destroy_program),
        .taken = g_malloc0(PROCESS_ID_LIMIT / CHAR_BIT)};
    if (!(ended->thread = listener_start_thread(work, ended, error)))
        g_clear_pointer(&ended, ended_profiles_destroy);
    return ended;
}

void ended_profiles_stop(struct ended_profiles *ended)
{
    ended_profiles_add(ended, (struct ended_profile){0});
    g_thread_join(ended->thread);
}

void ended_profiles_destroy(struct ended_profiles *ended)
{
    g_queue_clear_full(&ended->parts, destroy_part);
    g_queue_clear_full(&ended->others, destroy_part);
    g_hash_table_unref(ended->programs);
    g_free(ended->taken);
    g_free(ended);
}

void ended_profiles_add(struct ended_profiles *ended, struct ended_profile profile)
{
    push_job(ended, g_memdup2(&(struct job){.profile = profile}, sizeof(struct job)));
}

void ended_profiles_await_room(struct ended_profiles *ended)
{
    for (int waited = 0; waited < LONGEST_WAIT_MILLISECONDS && count_jobs(ended) > LONGEST_BACKLOG;
         waited++)
        g_usleep(G_TIME_SPAN_MILLISECOND);
}

bool ended_profiles_move(struct ended_profiles *ended, const char *folder, GError **error)
{
    struct job job = {.folder = folder, .error = error};
    sem_init(&job.done, 0, 0);
    push_job(ended, &job);
    while (sem_wait(&job.done) != 0)
        continue;
    sem_destroy(&job.done);
    return !job.has_failed;
}
