/* Opens a process's profile, and describes how the process ended. */
#include "tools/record/exact/counted_process.h"

#include <inttypes.h>
#include <sys/wait.h>
#include <unistd.h>

#include "counters/clock.h"
#include "counters/counter.h"
#include "tools/record/base/folder.h"
#include "tools/record/base/message.h"

#define KIND_TOTAL "Process"

struct process *process_create(struct destination *destination)
{
    struct process *process = g_new0(struct process, 1);
    process->destination = destination;
    process->started = mmrec_monotonic_now();
    process->totals = g_array_new(FALSE, FALSE, sizeof(struct thread_total));
    return process;
}

static void open_profile(struct process *process)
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
    const int failure = builder_create(&process->builder, destination->folder, &described);
    if (failure && !atomic_exchange(&destination->has_failed, true))
        say("cannot create a profile in %s: %s", destination->folder, builder_explain(failure));
    builder_describe(process->builder, "cpu_features", process->cpu_features);
    builder_describe(process->builder, "counter_version", process->counter_version);
    builder_describe(process->builder, "pinned", destination->pinned);
}

struct builder *process_builder(struct process *process)
{
    if (G_UNLIKELY(!process->has_profile)) {
        process->has_profile = true;
        open_profile(process);
    }
    return process->builder;
}

void process_invalidate(struct process *process, const char *format, ...)
{
    if (process->invalid)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    process->invalid = g_strconcat(process->program, " ", reason, NULL);
    say("%s", process->invalid);
    builder_add_doubt(process_builder(process), BUILDER_INVALID, process->invalid);
}

void process_record_totals(struct process *process)
{
    struct builder *builder = process_builder(process);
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
static char *explain_ending(const struct process *process)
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

static void describe_ending(const struct process *process)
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

static void warn_of_arithmetic(const struct process *process)
{
    g_autofree char *warning = g_strdup_printf(
        "%s used long double or a floating-point mode, which Valgrind only approximates; check "
        "its results against a run without --counter exact",
        process->program);
    builder_add_doubt(process->builder, BUILDER_WARNING, warning);
    if (!atomic_exchange(&process->destination->has_told_of_arithmetic, true))
        say("%s", warning);
}

void process_destroy(struct process *process)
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

void process_discard(struct process *process)
{
    g_autofree char *path = g_strdup(builder_path(process->builder));
    builder_close(g_steal_pointer(&process->builder));
    if (path)
        unlink(path);
    process_destroy(process);
}
