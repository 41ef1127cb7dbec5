/* Opens a process's profile, and describes how the process ended. */
#include "tools/record/exact/process.h"

#include <inttypes.h>
#include <sys/wait.h>

#include "counters/clock.h"
#include "counters/counter.h"
#include "recorder/naming.h"
#include "tools/record/folder.h"
#include "tools/record/message.h"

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
    char message[PATH_MAX];
    struct mmrec_options options = process->destination->options;
    options.size = sizeof options;
    options.counter = MMREC_EXACT;
    /* The thread that writes is already beside the program, and has nothing else to do. */
    options.flags = MMREC_GIVEN_TIMES | MMREC_NO_FLUSHER | MMREC_PLAIN_WRITES;
    options.error = message;
    options.error_size = sizeof message;
    options.program = process->program;
    options.command = process->command ? process->command : process->program;
    options.process_id = process->id;
    options.monotonic_start = process->started;

    int error = mmrec_profiler_open_in(&process->profiler, process->destination->folder, &options);
    if (error && !atomic_exchange(&process->destination->has_failed, true))
        say("%s", message);
}

static void describe(const struct process *process, const char *name, const char *value)
{
    if (value)
        mmrec_profiler_describe(process->profiler, name, value);
}

struct mmrec_profiler *process_profiler(struct process *process)
{
    if (G_UNLIKELY(!process->has_profile)) {
        process->has_profile = true;
        open_profile(process);
        describe(process, "cpu_features", process->cpu_features);
        describe(process, "counter_version", process->counter_version);
        describe(process, "pinned", process->destination->pinned);
    }
    return process->profiler;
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
    process_profiler(process);
    describe(process, "invalid", process->invalid);
}

void process_record_totals(struct process *process)
{
    struct mmrec_profiler *profiler = process_profiler(process);
    struct mmrec_event event = {.kind = mmrec_string_create(profiler, KIND_TOTAL),
                                .id = mmrec_string_create(profiler, process->program)};
    bool is_finished = process->ending == ENDING_EXIT || process->ending == ENDING_EXEC;
    for (guint i = 0; i < process->totals->len; i++) {
        const struct thread_total *total = &g_array_index(process->totals, struct thread_total, i);
        event.thread = total->thread;
        (is_finished ? mmrec_record_interval : mmrec_record_unfinished)(profiler, &event,
                                                                        total->start, total->end);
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
        describe(process, "exit_status", status);
    g_autofree char *startup = g_strdup_printf("%" PRIu64, process->startup);
    describe(process, "startup", startup);
    describe(process, "warning", process->warning);
    g_autofree char *explanation = explain_ending(process);
    describe(process, "incomplete", explanation);
    /* A signal is for whoever waits for the process to report. */
    if (explanation && process->ending != ENDING_SIGNAL)
        say("%s", explanation);
}

void process_destroy(struct process *process)
{
    if (process->profiler) {
        describe_ending(process);
        g_autofree char *path = g_strdup(mmrec_profiler_path(process->profiler));
        int error = mmrec_profiler_close(process->profiler);
        /* What went past --max-size is counted in the profile as lost. */
        if (error == -EFBIG) {
            say("%s is full; raise --max-size, or record less", path);
        } else if (error) {
            say("cannot write %s: %s", path, g_strerror(-error));
            process->destination->has_failed = true;
        }
    }
    g_array_unref(process->totals);
    g_free(process->program);
    g_free(process->command);
    g_free(process->cpu_features);
    g_free(process->counter_version);
    g_free(process->next_program);
    g_free(process->invalid);
    g_free(process);
}
