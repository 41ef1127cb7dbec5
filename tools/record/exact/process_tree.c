/* Totals are recorded only if no process of the run has scopes and there is no -f. Otherwise the
 * shell or the make around a benchmark would bring its own unsteady count into the result. */
#include "tools/record/exact/process_tree.h"

#include <sys/wait.h>
#include <unistd.h>

/* A program that is exec'd and never reports ran outside the tool. Processes end in any order. */
struct execs {
    int unanswered;
    uint64_t latest; /* when the process that asked for program started */
    char *program;
};

static void free_execs(void *execs)
{
    g_free(((struct execs *)execs)->program);
    g_free(execs);
}

void run_init(struct run *run, uint32_t command_id)
{
    run->command_id = command_id;
    g_mutex_init(&run->lock);
    run->undecided = g_ptr_array_new();
    run->execs = g_hash_table_new_full(NULL, NULL, NULL, free_execs);
}

static void match_execs(struct run *run, const struct process *process)
{
    void *key = GUINT_TO_POINTER(process->id);
    struct execs *execs = g_hash_table_lookup(run->execs, key);
    if (!execs) {
        execs = g_new0(struct execs, 1);
        execs->unanswered = process->id == run->command_id;
        g_hash_table_insert(run->execs, key, execs);
    }
    execs->unanswered += (process->ending == ENDING_EXEC) - !process->is_forked;
    if (process->ending == ENDING_EXEC && process->started >= execs->latest) {
        execs->latest = process->started;
        g_free(execs->program);
        execs->program = g_strdelimit(g_path_get_basename(process->next_program), "/", '_');
    }
}

static bool is_the_command(const struct run *run, const struct process *process)
{
    return process->id == run->command_id && process->ending != ENDING_EXEC;
}

/* If mmrec is killed, the profiles that it has closed must not pass for the whole run. So an empty
 * profile stays open until the run ends. */
static void mark_as_running(struct run *run, const struct process *first)
{
    run->marker = process_create(&run->destination);
    run->marker->program = g_strdup("mmrec");
    run->marker->id = (uint32_t)getpid();
    run->marker->cpu_features = g_strdup(first->cpu_features);
    run->marker->counter_version = g_strdup(first->counter_version);
    process_builder(run->marker);
}

void run_add(struct run *run, struct process *process)
{
    if (!process->program) { /* it died before its first instruction */
        process_destroy(process);
        return;
    }
    bool is_decided = process->has_intervals && !is_the_command(run, process);
    g_mutex_lock(&run->lock);
    match_execs(run, process);
    run->has_started = true;
    run->has_intervals |= process->has_intervals;
    run->has_unseen_ending |= process->ending == ENDING_UNSEEN;
    if (!is_decided)
        g_ptr_array_add(run->undecided, process);
    else if (!run->marker)
        mark_as_running(run, process);
    g_mutex_unlock(&run->lock);
    if (is_decided)
        process_destroy(process);
}

static void add_uncounted(void *id, void *value, void *context)
{
    const struct execs *execs = value;
    struct run *run = context;
    if (execs->unanswered <= 0 || !execs->program)
        return;
    struct process *process = process_create(&run->destination);
    process->program = g_strdup(execs->program);
    process->id = GPOINTER_TO_UINT(id);
    process->ending = ENDING_UNCOUNTED;
    g_ptr_array_add(run->undecided, process);
}

/* Without events a profile is still needed to tell of a failure, or to stand for an empty run. */
static bool has_news(const struct run *run, const struct process *process)
{
    if (is_the_command(run, process))
        return process->ending != ENDING_EXIT || process->status || !run->has_intervals;
    return process->ending == ENDING_UNSEEN || process->ending == ENDING_OUTLIVED ||
           process->ending == ENDING_UNCOUNTED;
}

void run_finish(struct run *run, int status)
{
    g_hash_table_foreach(run->execs, add_uncounted, run);
    for (guint i = 0; i < run->undecided->len; i++) {
        struct process *process = run->undecided->pdata[i];
        if (is_the_command(run, process) && process->ending == ENDING_UNSEEN &&
            WIFSIGNALED(status)) {
            process->ending = ENDING_SIGNAL;
            process->status = WTERMSIG(status);
        }
        if (!run->has_intervals && !run->function_filter)
            process_record_totals(process);
        else if (has_news(run, process))
            process_builder(process);
        process_destroy(process);
    }
    if (run->marker)
        process_discard(run->marker);
    g_hash_table_unref(run->execs);
    g_ptr_array_unref(run->undecided);
    g_mutex_clear(&run->lock);
}
