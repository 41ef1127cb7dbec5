/* Looks often at new processes and seldom at old ones, within a small share of one CPU. */
#include "tools/record/missing/polling.h"

#include "counters/clock.h"
#include "tools/record/base/nanoseconds.h"
#include "tools/record/base/procfs.h"

enum {
    /* In nanoseconds. A pause is a part of the time since the latest change. */
    SHORTEST_PAUSE = 250 * 1000,
    LONGEST_PAUSE = 10 * MMREC_MILLISECOND,
    LONGEST_PAUSE_OF_PROCESS = 100 * MMREC_MILLISECOND,
    SWEEPING_PERIOD = 100 * MMREC_MILLISECOND,
    PARTS_OF_AGE = 8,
    /* Polls earn a tenth of the time that passes, and may save up this much for a burst. */
    PARTS_OF_TIME = 10,
    MOST_CREDIT = 20 * MMREC_MILLISECOND,
    MOST_NEW_IDS = 4096,
};

struct polled {
    struct program_run run;
    struct process_status status; /* at the latest look */
    uint64_t changed_at, due;
    bool was_read;   /* in this run */
    bool is_settled; /* nothing but an exec can matter */
};

struct polling {
    struct expected_profiles *expected;
    GHashTable *processes; /* struct polled, by id */
    uint32_t newest_id;    /* at the latest poll */
    uint32_t swept_ids[2]; /* the same at the latest two sweeps, the earlier first */
    uint64_t changed_at, polled_at, swept_at, due;
    int64_t own_time; /* of the thread on a CPU, with its wake-ups, at the latest poll */
    int64_t credit;
};

struct polling *polling_create(struct expected_profiles *expected)
{
    const struct polling polling = {expected,
                                    .processes = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return g_memdup2(&polling, sizeof polling);
}

void polling_destroy(struct polling *polling)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, polling->processes);
    for (void *process; g_hash_table_iter_next(&iterator, NULL, &process);)
        expected_profiles_end_run(polling->expected, &((struct polled *)process)->run, UINT64_MAX);
    g_hash_table_unref(polling->processes);
    g_free(polling);
}

static struct polled *find(const struct polling *polling, uint32_t id)
{
    return g_hash_table_lookup(polling->processes, GUINT_TO_POINTER(id));
}

static void add(struct polling *polling, uint32_t id, uint64_t now)
{
    polling->changed_at = now;
    const struct polled process = {expected_profiles_exec(NULL, id, 0), .changed_at = now};
    g_hash_table_insert(polling->processes, GUINT_TO_POINTER(id),
                        g_memdup2(&process, sizeof process));
}

void polling_follow(struct polling *polling, uint32_t process)
{
    if (find(polling, process))
        return;
    add(polling, process, mmrec_monotonic_now());
    polling->newest_id = process;
    if (!polling->swept_at)
        polling->swept_ids[0] = polling->swept_ids[1] = process;
}

static bool is_mmrec(uint32_t id)
{
    struct process_status status;
    return procfs_read_status(id, &status) && !status.is_forked && !strcmp(status.name, "mmrec");
}

/* Ids are given out in rising order, so a parent is met before its children. /proc shows a child
 * a moment after it has its id, so a sweep tries the recent ids again. */
static void discover(struct polling *polling, uint64_t now)
{
    const uint32_t newest = procfs_read_newest_id();
    uint32_t id = polling->newest_id;
    if (now - polling->swept_at > SWEEPING_PERIOD) {
        id = MIN(id, polling->swept_ids[0]);
        polling->swept_ids[0] = polling->swept_ids[1];
        polling->swept_ids[1] = newest;
        polling->swept_at = now;
    }
    id = MAX(newest < id ? 0 : id, MAX(newest, MOST_NEW_IDS) - MOST_NEW_IDS);
    for (struct process_status status; id++ < newest;)
        if (!find(polling, id) && procfs_read_status(id, &status) && !status.is_thread &&
            find(polling, status.parent) && !is_mmrec(status.parent))
            add(polling, id, now);
    polling->newest_id = newest;
}

static bool is_same_program(const struct process_status *left, const struct process_status *right)
{
    /* The kernel hides the stack of a process that is closed to mmrec. */
    return left->is_forked == right->is_forked &&
           (left->stack_start && right->stack_start ? left->stack_start == right->stack_start
                                                    : strcmp(left->name, right->name) == 0);
}

/* A process of another user, as under sudo, shows only its arguments. */
static void guess_program(struct polling *polling, struct polled *process, uint64_t now)
{
    g_autofree char *first = procfs_read(process->run.process, "cmdline", NULL);
    g_autofree char *path = first && *first ? g_find_program_in_path(first) : NULL;
    if (path && g_str_has_prefix(strrchr(path, '/') + 1, process->status.name))
        expected_profiles_add_code(polling->expected, &process->run, now,
                                   &(struct mapping){.path = path});
    process->is_settled = true;
}

static void read_mappings(struct polling *polling, struct program_run *run, uint64_t now,
                          const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", 0);
    for (char **line = lines; *line; line++) {
        struct mapping mapping = {0};
        const char *path = strchr(*line, '/');
        if (procfs_parse_code_mapping(*line, &mapping))
            expected_profiles_add_code(polling->expected, run, now, &mapping);
        else if (path)
            expected_profiles_add_data(run, path, 0);
    }
}

static void read_program(struct polling *polling, struct polled *process, uint64_t now)
{
    const uint32_t id = process->run.process;
    size_t size = 0;
    g_autofree char *environment = procfs_read(id, "environ", &size);
    struct program_run trial = process->run;
    const bool is_settled =
        expected_profiles_add_environment(polling->expected, &trial, environment, size);
    g_autofree char *maps = environment && !is_settled ? procfs_read(id, "maps", NULL) : NULL;
    /* Both files are empty during an exec or an exit. */
    struct process_status after;
    if (!procfs_read_status(id, &after) || after.is_exiting || !after.is_loaded ||
        !is_same_program(&process->status, &after))
        return;
    process->run = trial;
    process->is_settled = is_settled;
    if (maps)
        read_mappings(polling, &process->run, now, maps);
    else if (!environment && !process->was_read)
        guess_program(polling, process, now);
    process->was_read = true;
}

/* False once the process has ended. */
static bool look_at(struct polling *polling, struct polled *process, uint64_t now)
{
    struct process_status status;
    const uint32_t id = process->run.process;
    if (!procfs_read_status(id, &status) || (status.is_zombie && status.thread_count <= 1))
        return false;
    if (!status.is_loaded || status.is_exiting)
        return true;
    if (!is_same_program(&process->status, &status)) {
        expected_profiles_end_run(polling->expected, &process->run, mmrec_monotonic_now());
        *process = (struct polled){expected_profiles_exec(NULL, id, 0), .changed_at = now};
        polling->changed_at = now;
    }
    process->status = status;
    if (!status.is_forked && !process->is_settled)
        read_program(polling, process, now);
    process->due = now + MIN((now - process->changed_at) / PARTS_OF_AGE, LONGEST_PAUSE_OF_PROCESS);
    return true;
}

uint64_t polling_poll(struct polling *polling)
{
    const uint64_t now = mmrec_monotonic_now();
    if (now < polling->due)
        return polling->due - now;
    const int64_t time_before = polling->own_time;
    polling->own_time = nanoseconds_on_cpu();
    if (!g_hash_table_size(polling->processes))
        return UINT64_MAX;
    discover(polling, now);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, polling->processes);
    for (void *pointer; g_hash_table_iter_next(&iterator, NULL, &pointer);) {
        struct polled *process = pointer;
        if (now < process->due || look_at(polling, process, now))
            continue;
        expected_profiles_end_run(polling->expected, &process->run, mmrec_monotonic_now());
        g_hash_table_iter_remove(&iterator);
    }
    const int64_t earned = (int64_t)((now - polling->polled_at) / PARTS_OF_TIME);
    polling->credit =
        MIN(polling->credit + earned, MOST_CREDIT) - (polling->own_time - time_before);
    polling->polled_at = now;
    const uint64_t pause =
        CLAMP((now - polling->changed_at) / PARTS_OF_AGE, SHORTEST_PAUSE, LONGEST_PAUSE);
    polling->due = now + MAX(pause, (uint64_t)MAX(-polling->credit, 0) * PARTS_OF_TIME);
    return polling->due - now;
}
