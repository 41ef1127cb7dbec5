/* Totals are recorded only if no process of the run has scopes and there is no -f. Otherwise the
 * shell or the make around a benchmark would bring its own unsteady count into the result. */
#include "tools/record/exact/process_tree.h"

#include <inttypes.h>
#include <sys/wait.h>
#include <unistd.h>

#include "counters/clock.h"
#include "counters/counter.h"
#include "tools/record/base/folder.h"
#include "tools/record/base/message.h"

#define KIND_TOTAL "Process"

struct counted_process *counted_process_create(struct destination *destination)
{
    struct counted_process *process = g_new0(struct counted_process, 1);
    process->destination = destination;
    process->started = mmrec_monotonic_now();
    process->totals = g_array_new(FALSE, FALSE, sizeof(struct thread_total));
    return process;
}

static void open_profile(struct counted_process *process)
{
    struct destination *destination = process->destination;
    g_autofree char *command = process->arguments ? g_strjoinv(" ", process->arguments) : NULL;
    const struct builder_process described = {
        .program = process->program,
        .command = command ? command : process->program,
        .counter = MMREC_EXACT,
        .id = process->id,
        .monotonic_start = process->started,
        .max_size = destination->max_size,
    };
    g_autoptr(GError) error = NULL;
    if (!folder_create_profile(&process->builder, destination->folder, &described, &error) &&
        !atomic_exchange(&destination->has_failed, true))
        say("%s", error->message);
    builder_describe(process->builder, "cpu_features", process->cpu_features);
    builder_describe(process->builder, "counter_version", process->counter_version);
    builder_describe(process->builder, "pinned", destination->pinned);
}

struct builder *counted_process_builder(struct counted_process *process)
{
    if (G_UNLIKELY(!process->has_profile)) {
        process->has_profile = true;
        open_profile(process);
    }
    return process->builder;
}

void counted_process_invalidate(struct counted_process *process, const char *format, ...)
{
    if (process->invalid)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    process->invalid = g_strconcat(process->program, " ", reason, NULL);
    say("%s", process->invalid);
    builder_add_doubt(counted_process_builder(process), BUILDER_INVALID, process->invalid);
}

void counted_process_record_totals(struct counted_process *process)
{
    struct builder *builder = counted_process_builder(process);
    struct builder_event event = {.kind = builder_intern(builder, KIND_TOTAL),
                                  .text = builder_intern(builder, process->program)};
    bool is_finished = process->ending == ENDING_EXIT || process->ending == ENDING_EXEC;
    for (guint i = 0; i < process->totals->len; i++) {
        const struct thread_total *total = &g_array_index(process->totals, struct thread_total, i);
        event.thread = total->thread;
        builder_add_interval(builder, &event, total->start, total->end, !is_finished);
    }
}

/* Why the profile does not hold all that the program was going to do, or NULL. */
static char *explain_ending(const struct counted_process *process)
{
    switch (process->ending) {
    case ENDING_UNSEEN:
        return g_strdup_printf("%s was killed, or Valgrind failed", process->program);
    case ENDING_SIGNAL:
        return g_strdup_printf("%s was ended by signal %d", process->program, process->status);
    case ENDING_OUTLIVED:
        return g_strdup_printf("%s was still running after the command had ended; make the "
                               "command wait for it",
                               process->program);
    case ENDING_UNCOUNTED:
        return g_strdup_printf("%s was not counted: " PROCESS_LIMITS, process->program);
    default:
        return NULL;
    }
}

static void describe_ending(const struct counted_process *process)
{
    g_autofree char *status = folder_spell_status(
        process->ending == ENDING_EXIT ? W_EXITCODE(process->status, 0) : process->status);
    if (process->ending == ENDING_EXIT || process->ending == ENDING_SIGNAL)
        builder_describe(process->builder, MM_FACT_EXIT_STATUS, status);
    g_autofree char *startup = g_strdup_printf("%" PRIu64, process->startup);
    builder_describe(process->builder, "startup", startup);
    builder_add_doubt(process->builder, BUILDER_WARNING, process->warning);
    g_autofree char *explanation = explain_ending(process);
    builder_add_doubt(process->builder, BUILDER_INCOMPLETE, explanation);
    /* A signal is for whoever waits for the process to report. */
    if (explanation && process->ending != ENDING_SIGNAL)
        say("%s", explanation);
}

static void warn_of_arithmetic(const struct counted_process *process)
{
    g_autofree char *warning = g_strdup_printf(
        "%s used long double or a floating-point mode, which Valgrind only approximates; check "
        "its results against a run without --counter exact",
        process->program);
    builder_add_doubt(process->builder, BUILDER_WARNING, warning);
    if (!atomic_exchange(&process->destination->has_told_of_arithmetic, true))
        say("%s", warning);
}

void counted_process_destroy(struct counted_process *process)
{
    if (process->has_inexact_arithmetic)
        warn_of_arithmetic(process);
    if (process->builder) {
        describe_ending(process);
        g_autofree char *path = g_strdup(builder_path(process->builder));
        int error = builder_close(process->builder);
        if (builder_is_full(error)) {
            say("the rest of the run is missing from %s: %s", path, builder_explain(error));
        } else if (error) {
            say("cannot write %s: %s", path, builder_explain(error));
            process->destination->has_failed = true;
        }
    }
    g_array_unref(process->totals);
    g_free(process->program);
    g_strfreev(process->arguments);
    g_free(process->cpu_features);
    g_free(process->counter_version);
    g_free(process->next_program);
    g_free(process->invalid);
    g_free(process);
}

void counted_process_discard(struct counted_process *process)
{
    g_autofree char *path = g_strdup(builder_path(process->builder));
    builder_close(g_steal_pointer(&process->builder));
    if (path)
        unlink(path);
    counted_process_destroy(process);
}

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

void process_tree_init(struct process_tree *tree, uint32_t command_id)
{
    tree->command_id = command_id;
    g_mutex_init(&tree->lock);
    tree->undecided = g_ptr_array_new();
    tree->execs = g_hash_table_new_full(NULL, NULL, NULL, free_execs);
}

static void match_execs(struct process_tree *tree, const struct counted_process *process)
{
    void *key = GUINT_TO_POINTER(process->id);
    struct execs *execs = g_hash_table_lookup(tree->execs, key);
    if (!execs) {
        execs = g_new0(struct execs, 1);
        execs->unanswered = process->id == tree->command_id;
        g_hash_table_insert(tree->execs, key, execs);
    }
    execs->unanswered += (process->ending == ENDING_EXEC) - !process->is_forked;
    if (process->ending == ENDING_EXEC && process->started >= execs->latest) {
        execs->latest = process->started;
        g_free(execs->program);
        execs->program = g_strdelimit(g_path_get_basename(process->next_program), "/", '_');
    }
}

static bool is_the_command(const struct process_tree *tree, const struct counted_process *process)
{
    return process->id == tree->command_id && process->ending != ENDING_EXEC;
}

/* If mmrec is killed, the profiles that it has closed must not pass for the whole run. So an empty
 * profile stays open until the run ends. */
static void mark_as_running(struct process_tree *tree, const struct counted_process *first)
{
    tree->marker = counted_process_create(&tree->destination);
    tree->marker->program = g_strdup("mmrec");
    tree->marker->id = (uint32_t)getpid();
    tree->marker->cpu_features = g_strdup(first->cpu_features);
    tree->marker->counter_version = g_strdup(first->counter_version);
    counted_process_builder(tree->marker);
}

void process_tree_add(struct process_tree *tree, struct counted_process *process)
{
    if (!process->program) { /* the process died before its first instruction */
        counted_process_destroy(process);
        return;
    }
    bool is_decided = process->has_intervals && !is_the_command(tree, process);
    g_mutex_lock(&tree->lock);
    match_execs(tree, process);
    tree->has_started = true;
    tree->has_intervals |= process->has_intervals;
    tree->has_unseen_ending |= process->ending == ENDING_UNSEEN;
    if (!is_decided)
        g_ptr_array_add(tree->undecided, process);
    else if (!tree->marker)
        mark_as_running(tree, process);
    g_mutex_unlock(&tree->lock);
    if (is_decided)
        counted_process_destroy(process);
}

static void add_uncounted(void *id, void *value, void *context)
{
    const struct execs *execs = value;
    struct process_tree *tree = context;
    if (execs->unanswered <= 0 || !execs->program)
        return;
    struct counted_process *process = counted_process_create(&tree->destination);
    process->program = g_strdup(execs->program);
    process->id = GPOINTER_TO_UINT(id);
    process->ending = ENDING_UNCOUNTED;
    g_ptr_array_add(tree->undecided, process);
}

/* Without events a profile is still needed to tell of a failure, or to stand for an empty run. */
static bool has_news(const struct process_tree *tree, const struct counted_process *process)
{
    if (is_the_command(tree, process))
        return process->ending != ENDING_EXIT || process->status || !tree->has_intervals;
    return process->ending == ENDING_UNSEEN || process->ending == ENDING_OUTLIVED ||
           process->ending == ENDING_UNCOUNTED;
}

void process_tree_finish(struct process_tree *tree, int status)
{
    g_hash_table_foreach(tree->execs, add_uncounted, tree);
    for (guint i = 0; i < tree->undecided->len; i++) {
        struct counted_process *process = tree->undecided->pdata[i];
        if (is_the_command(tree, process) && process->ending == ENDING_UNSEEN &&
            WIFSIGNALED(status)) {
            process->ending = ENDING_SIGNAL;
            process->status = WTERMSIG(status);
        }
        if (!tree->has_intervals && !tree->function_filter)
            counted_process_record_totals(process);
        else if (has_news(tree, process))
            counted_process_builder(process);
        counted_process_destroy(process);
    }
    if (tree->marker)
        counted_process_discard(tree->marker);
    g_hash_table_unref(tree->execs);
    g_ptr_array_unref(tree->undecided);
    g_mutex_clear(&tree->lock);
}
