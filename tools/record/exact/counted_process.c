#include "tools/record/exact/counted_process.h"

#include <inttypes.h>
#include <sys/wait.h>
#include <unistd.h>

#include "counters/clock.h"
#include "counters/counter.h"
#include "counters/exact/records.h"
#include "tools/record/base/folder.h"
#include "tools/record/base/message.h"

#define KIND_TOTAL "Process"

struct counted_process *counted_process_create(struct destination *destination,
                                               const struct counted_process *like)
{
    struct counted_process *process = g_new0(struct counted_process, 1);
    process->destination = destination;
    process->started = mmrec_monotonic_now();
    process->totals = g_array_new(FALSE, FALSE, sizeof(struct thread_total));
    if (like) {
        process->program = g_strdup(like->program);
        process->command = g_strdup(like->command);
        memcpy(process->kernel_name, like->kernel_name, sizeof like->kernel_name);
        process->cpu_features = g_strdup(like->cpu_features);
    }
    return process;
}

static struct builder_process describe(const struct counted_process *process)
{
    return (struct builder_process){
        .program = process->program,
        .command = process->command ? process->command : process->program,
        .counter = MMREC_EXACT,
        .id = process->id,
        .monotonic_start = process->started,
        .max_size = process->destination->max_size,
    };
}

static void add_facts(struct counted_process *process)
{
    process->has_profile = true;
    builder_describe(process->builder, MM_FACT_COSTS, MM_COSTS_FUNCTIONS);
    builder_describe(process->builder, "cpu_features", process->cpu_features);
    builder_describe(process->builder, "counter_version", "rules " EXACT_RULES_VERSION);
    builder_describe(process->builder, "pinned", process->destination->pinned);
    const GPtrArray *facts = process->destination->facts;
    for (guint i = 0; facts && i < facts->len; i += 2)
        builder_describe(process->builder, facts->pdata[i], facts->pdata[i + 1]);
}

struct builder *counted_process_builder(struct counted_process *process)
{
    if (G_UNLIKELY(!process->has_profile)) {
        const struct builder_process described = describe(process);
        g_autoptr(GError) error = NULL;
        if (!folder_create_profile(&process->builder, process->destination->folder, &described,
                                   &error) &&
            !atomic_exchange(&process->destination->has_failed, true))
            say("%s", error->message);
        add_facts(process);
    }
    return process->builder;
}

FILE *counted_process_open_draft(struct counted_process *process)
{
    const struct builder_process described = describe(process);
    FILE *draft = NULL;
    builder_create_nameless(&process->builder, &described, &draft);
    add_facts(process);
    return draft;
}

void counted_process_begin_intervals(struct counted_process *process)
{
    process->has_intervals = true;
    builder_describe(counted_process_builder(process), MM_FACT_COSTS, "intervals");
}

void counted_process_doubt(struct counted_process *process, enum builder_doubt doubt,
                           const char *clause)
{
    if (process->is_invalid)
        return;
    g_autofree char *reason = g_strconcat(process->program, " ", clause, NULL);
    process->is_invalid = doubt == BUILDER_INVALID;
    say("%s", reason);
    builder_add_doubt(counted_process_builder(process), doubt, reason);
}

/* A process without intervals gets one for each thread, which timelines can show. */
static void record_totals(const struct counted_process *process)
{
    struct builder *builder = process->builder;
    const bool is_finished = process->ending == ENDING_EXIT || process->ending == ENDING_EXEC;
    for (guint i = 0; i < process->totals->len && !builder_failure(builder); i++) {
        const struct thread_total *total = &g_array_index(process->totals, struct thread_total, i);
        builder_add_thread_total(builder, total->thread, total->start, total->end);
        if (!process->has_intervals)
            builder_add_interval(builder,
                                 &(struct builder_event){builder_intern(builder, KIND_TOTAL),
                                                         builder_intern(builder, process->program),
                                                         total->thread},
                                 total->start, total->end, !is_finished && !total->has_ended);
    }
}

/* Why the profile does not hold all that the program was going to do, or NULL. */
static char *explain_ending(const struct counted_process *process)
{
    switch (process->ending) {
    case ENDING_UNSEEN:
        return process->is_invalid ? NULL : g_strdup_printf("%s was killed", process->program);
    case ENDING_SIGNAL: /* as SIGPIPE ends a part of a pipeline, with all its instructions counted
                         */
        return process->is_command || process->has_intervals
                   ? g_strdup_printf("%s was ended by signal %d", process->program, process->status)
                   : NULL;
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

static void describe_inputs(const struct counted_process *process)
{
    static const char *const names[EXACT_INPUT_COUNT] = {"clocks", "random", "threads"};
    g_autoptr(GString) list = g_string_new(NULL);
    for (size_t i = 0; i < EXACT_INPUT_COUNT; i++)
        if (process->inputs & 1U << i)
            g_string_append_printf(list, "%s%s", list->len ? "," : "", names[i]);
    builder_describe(process->builder, "unpinned_inputs", list->len ? list->str : NULL);
}

static void describe_ending(const struct counted_process *process)
{
    g_autofree char *status = folder_spell_status(
        process->ending == ENDING_EXIT ? W_EXITCODE(process->status, 0) : process->status);
    if (process->ending == ENDING_EXIT || process->ending == ENDING_SIGNAL)
        builder_describe(process->builder, MM_FACT_EXIT_STATUS, status);
    g_autofree char *startup = g_strdup_printf("%" PRIu64, process->startup);
    builder_describe(process->builder, "startup", startup);
    describe_inputs(process);
    g_autofree char *explanation = explain_ending(process);
    builder_add_doubt(process->builder, BUILDER_INCOMPLETE, explanation);
    /* A signal is for whoever waits for the process to report. */
    if (explanation && process->ending != ENDING_SIGNAL)
        say("%s", explanation);
}

void counted_process_destroy(struct counted_process *process)
{
    if (process->builder) {
        record_totals(process);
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
    g_free(process->command);
    g_free(process->cpu_features);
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

/* A checkpoint that cannot be written costs nothing unless mmrec is killed, so nothing is said. */
void counted_process_publish(struct counted_process *process, FILE *draft, const char *path)
{
    record_totals(process);
    builder_add_doubt(process->builder, BUILDER_INCOMPLETE,
                      "these are the counts so far of a process whose end mmrec has not seen");
    const bool is_whole = !builder_close(g_steal_pointer(&process->builder));
    g_autoptr(GMappedFile) bytes =
        draft && is_whole ? g_mapped_file_new_from_fd(fileno(draft), FALSE, NULL) : NULL;
    if (bytes)
        g_file_set_contents_full(
            path, g_mapped_file_get_contents(bytes), (gssize)g_mapped_file_get_length(bytes),
            G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING, 0666, NULL);
    if (draft)
        fclose(draft);
    counted_process_destroy(process);
}
