#include "tools/record/exact/profile_writer.h"

#include <inttypes.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/record/exact/counts.h"

enum {
    /* Each holds a process's shared memory, so the processes wait once there are more. */
    MOST_JOBS = 32,
    /* The writer rests this many times as long as a checkpoint took, before it takes another. */
    CHECKPOINT_REST = 20,
};

struct profile_writer {
    struct destination *destination;
    uint32_t command_id;
    GThreadPool *thread;
    GMutex lock;
    GCond has_room;
    unsigned job_count;
    _Atomic gint64 resting_until;

    /* The thread's own. */
    struct code_names *names;
    struct counted_process *command; /* once it has ended, until its status is known */
    struct counted_process *marker;  /* see close_profile() */
    bool has_started;
};

enum job_type {
    JOB_FILE,
    JOB_CHECKPOINT,
    JOB_PROFILE,
};

struct job {
    enum job_type type;
    struct record_decoder *decoder;
    bool has_successor;
    int descriptor;
    uint32_t module, process;
};

static char *make_checkpoint_path(const struct counted_process *process)
{
    return g_strdup_printf("%s/so-far-%" PRIu32 "-%" PRIx64 MM_EXTENSION,
                           process->destination->folder, process->id, process->started);
}

static void write_checkpoint(struct profile_writer *writer, struct record_decoder *decoder)
{
    struct counted_process *process = record_decoder_process(decoder);
    g_autofree char *path = make_checkpoint_path(process);
    const gint64 started = g_get_monotonic_time();
    FILE *draft = counted_process_open_draft(process);
    struct ledgers *ledgers = record_decoder_finish(decoder);
    counts_write(process->builder, ledgers, writer->names, 0);
    ledgers_destroy(ledgers);
    counted_process_publish(process, draft, path);
    writer->resting_until =
        MAX(writer->resting_until, started) + (g_get_monotonic_time() - started) * CHECKPOINT_REST;
}

/* If mmrec is killed, the profiles that it has closed must not pass for the whole run. So an empty
 * profile stays open until the run ends. */
static void close_profile(struct profile_writer *writer, struct counted_process *process)
{
    if (!writer->marker) {
        writer->marker = counted_process_create(writer->destination, NULL);
        writer->marker->program = g_strdup("mmrec");
        writer->marker->id = (uint32_t)getpid();
        writer->marker->cpu_features = g_strdup(process->cpu_features);
        counted_process_builder(writer->marker);
    }
    counted_process_builder(process);
    counted_process_destroy(process);
}

static void write_profile(struct profile_writer *writer, struct record_decoder *decoder,
                          bool has_successor)
{
    struct counted_process *process = record_decoder_process(decoder);
    if (!process->id) { /* it died before its first instruction, or its fork failed */
        counted_process_destroy(process);
        return;
    }
    writer->has_started = true;
    g_autofree char *checkpoint = make_checkpoint_path(process);
    struct builder *builder = counted_process_builder(process);
    struct ledgers *ledgers = record_decoder_finish(decoder);
    unlink(checkpoint);
    if (builder_failure(builder))
        builder_add_doubt(builder, BUILDER_INCOMPLETE, "the counts of functions did not fit");
    else
        counts_write(builder, ledgers, writer->names, process->id);
    code_names_forget(writer->names, process->id);
    ledgers_destroy(ledgers);

    g_autoptr(GPtrArray) uncounted = record_decoder_list_uncounted(decoder, has_successor);
    for (guint i = 0; i < uncounted->len; i++)
        close_profile(writer, uncounted->pdata[i]);
    /* A process in another namespace may have the command's id too, and ends before it. */
    if (process->id == writer->command_id && process->ending != ENDING_EXEC) {
        struct counted_process *namesake = writer->command;
        writer->command = process;
        process = namesake;
    }
    if (process)
        close_profile(writer, process);
}

static void do_job(void *item, void *context)
{
    struct profile_writer *writer = context;
    g_autofree struct job *job = item;
    if (job->type == JOB_CHECKPOINT)
        write_checkpoint(writer, job->decoder);
    else if (job->type == JOB_PROFILE)
        write_profile(writer, job->decoder, job->has_successor);
    else if (job->module == EXACT_ANONYMOUS)
        code_names_add_other_file(writer->names, job->process, job->descriptor);
    else
        code_names_add_module(writer->names, job->module, job->descriptor);
    if (job->decoder)
        record_decoder_destroy(job->decoder);
    else
        close(job->descriptor);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&writer->lock);
    writer->job_count--;
    g_cond_signal(&writer->has_room);
}

struct profile_writer *profile_writer_create(struct destination *destination, uint32_t command_id)
{
    struct profile_writer *writer = g_new0(struct profile_writer, 1);
    writer->destination = destination;
    writer->command_id = command_id;
    writer->names = code_names_create();
    g_mutex_init(&writer->lock);
    g_cond_init(&writer->has_room);
    writer->thread = g_thread_pool_new(do_job, writer, 1, TRUE, NULL);
    return writer;
}

static void add_job(struct profile_writer *writer, struct job job)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&writer->lock);
    while (writer->job_count >= MOST_JOBS)
        g_cond_wait(&writer->has_room, &writer->lock);
    writer->job_count++;
    g_thread_pool_push(writer->thread, g_memdup2(&job, sizeof job), NULL);
}

void profile_writer_add_file(struct profile_writer *writer, int descriptor, uint32_t module,
                             uint32_t process)
{
    add_job(writer,
            (struct job){JOB_FILE, .descriptor = descriptor, .module = module, .process = process});
}

bool profile_writer_checkpoint(struct profile_writer *writer, const struct record_decoder *decoder)
{
    const bool is_due = record_decoder_process(decoder)->id &&
                        !g_thread_pool_unprocessed(writer->thread) &&
                        g_get_monotonic_time() >= writer->resting_until;
    if (is_due)
        add_job(writer, (struct job){JOB_CHECKPOINT, .decoder = record_decoder_copy(decoder)});
    return is_due;
}

void profile_writer_add(struct profile_writer *writer, struct record_decoder *decoder,
                        bool has_successor)
{
    add_job(writer, (struct job){JOB_PROFILE, decoder, .has_successor = has_successor});
}

bool profile_writer_finish(struct profile_writer *writer, int status)
{
    g_thread_pool_free(writer->thread, FALSE, TRUE);
    struct counted_process *command = writer->command;
    if (command) {
        command->is_command = true;
        if (command->ending == ENDING_UNSEEN && WIFSIGNALED(status)) {
            command->ending = ENDING_SIGNAL;
            command->status = WTERMSIG(status);
        }
        counted_process_destroy(command);
    }
    if (writer->marker)
        counted_process_discard(writer->marker);
    const bool has_started = writer->has_started;
    code_names_destroy(writer->names);
    g_cond_clear(&writer->has_room);
    g_mutex_clear(&writer->lock);
    g_free(writer);
    return has_started;
}
