/* Acts on the kernel's notices. A notice is sent before its thread stops for the tracer, so serving
 * all notices before resuming a thread is what puts probes in place in time. */
#include "bpf/collector.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <glib.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/ptrace.h>
#include <sys/types.h>
#include <sys/wait.h>

#include "counters/clock.h"
#include "decoder/base/error.h"

/* The tracer uses ptrace for one purpose: to hold a thread after a fork, an exec or a dlopen
 * until its probes are in place. If mmrec dies, the kernel lets every thread run on. */

static void tracer_init(struct tracer *tracer)
{
    *tracer = (struct tracer){g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL), false};
}

static void tracer_finish(struct tracer *tracer)
{
    g_hash_table_unref(tracer->awaited);
    g_hash_table_unref(tracer->released);
}

bool collector_seize(pid_t process)
{
    long options =
        PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC;
    return ptrace(PTRACE_SEIZE, process, NULL, options) == 0;
}

static void tracer_await(struct tracer *tracer, pid_t thread, int signal)
{
    g_hash_table_insert(tracer->awaited, GINT_TO_POINTER(thread), GINT_TO_POINTER(signal));
}

static void tracer_release(struct tracer *tracer, pid_t thread)
{
    g_hash_table_add(tracer->released, GINT_TO_POINTER(thread));
}

static bool is_our_signal(struct tracer *tracer, pid_t thread, int signal)
{
    siginfo_t information;
    return GPOINTER_TO_INT(g_hash_table_lookup(tracer->awaited, GINT_TO_POINTER(thread))) ==
               signal &&
           ptrace(PTRACE_GETSIGINFO, thread, NULL, &information) == 0 &&
           information.si_code == SI_KERNEL &&
           g_hash_table_remove(tracer->awaited, GINT_TO_POINTER(thread));
}

/* Lets a thread go on from the stop that waitpid reported, as it would have untraced. Returns
 * whether it stays stopped, for job control. */
static bool tracer_resume(struct tracer *tracer, pid_t thread, int status)
{
    int event = status >> 16, signal = WSTOPSIG(status);
    bool is_job_stop = event == PTRACE_EVENT_STOP && signal != SIGTRAP;
    long delivered = event || is_our_signal(tracer, thread, signal) ? 0 : signal;
    bool is_released =
        g_hash_table_remove(tracer->released, GINT_TO_POINTER(thread)) || tracer->releases_all;
    long failure = ptrace(is_released   ? PTRACE_DETACH
                          : is_job_stop ? PTRACE_LISTEN
                                        : PTRACE_CONT,
                          thread, NULL, delivered);
    /* A child that is not traced reports no other stops than those of job control. */
    return is_job_stop || (failure && !event);
}

/* The collector */

bool collector_init(struct collector *collector, const struct probe_settings *settings,
                    GError **error)
{
    *collector = (struct collector){
        .images = g_ptr_array_new_with_free_func((GDestroyNotify)process_image_destroy),
        .linker.planner = &collector->planner,
        .running = g_hash_table_new(NULL, NULL),
        .stale_shards = g_hash_table_new(NULL, NULL),
    };
    tracer_init(&collector->tracer);
    return planner_init(&collector->planner, settings, error);
}

void collector_finish(struct collector *collector)
{
    if (collector->linker.closer) {
        collector_stop(collector);
        linker_finish_closer(collector->linker.closer);
    }
    ring_buffer__free(collector->notices);
    hit_spool_destroy(collector->spool);
    kernel_side_unload(collector->planner.kernel);
    g_ptr_array_unref(collector->images);
    g_hash_table_unref(collector->running);
    g_hash_table_unref(collector->stale_shards);
    tracer_finish(&collector->tracer);
    planner_finish(&collector->planner);
}

bool collector_load(struct collector *collector, GError **error)
{
    collector->planner.kernel = kernel_side_load(collector->planner.choice.settings, error);
    return collector->planner.kernel;
}

static struct process_image *find_running(const struct collector *collector, uint32_t number)
{
    return g_hash_table_lookup(collector->running, GUINT_TO_POINTER(number));
}

static struct process_image *begin_image(struct collector *collector, uint32_t number,
                                         pid_t process, uint64_t time)
{
    struct process_image *image = process_image_create(number, process, time);
    g_ptr_array_add(collector->images, image);
    g_hash_table_insert(collector->running, GUINT_TO_POINTER(number), image);
    return image;
}

static void end_image(struct collector *collector, struct process_image *image, uint64_t time)
{
    if (!image)
        return;
    image->end = time;
    linker_unlink(&collector->linker, image);
    g_hash_table_remove(collector->running, GUINT_TO_POINTER(image->number));
}

/* A process that is not held may load more before the loader's probe is in, so look twice. */
static void probe_modules(struct collector *collector, struct process_image *image, bool is_held)
{
    for (int round = 0; round < (is_held ? 1 : 2); round++) {
        bool is_gone = !process_image_find_modules(image, &collector->planner);
        bool is_unknown = is_gone && !g_hash_table_size(image->mapped);
        bool has_new_probes = linker_link(&collector->linker, image);
        image->is_late |= !is_held && (has_new_probes || is_unknown);
    }
}

static void copy_identity(struct process_image *image, const struct process_image *from)
{
    image->arguments = g_strdupv(from->arguments);
    image->program = from->program;
}

static void follow_fork(struct collector *collector, const struct notice *notice)
{
    struct process_image *image =
        begin_image(collector, notice->image, (pid_t)notice->process, notice->time);
    const struct process_image *parent = find_running(collector, notice->subject);
    if (parent)
        copy_identity(image, parent);
    /* A child of vfork does little but exec, which is not worth thousands of probes. */
    if (notice->type == NOTICE_FORK || (notice->is_held && !collector->planner.choice.is_automatic))
        probe_modules(collector, image, notice->is_held);
}

#define SWAP(type, left, right) \
    do {                        \
        type kept = (left);     \
        (left) = (right);       \
        (right) = kept;         \
    } while (0)

static void follow_exec(struct collector *collector, const struct notice *notice)
{
    struct process_image *image =
        begin_image(collector, notice->image, (pid_t)notice->process, notice->time);
    struct process_image *earlier = find_running(collector, notice->subject);
    if (earlier && earlier->is_launcher) { /* its links were made for this program */
        copy_identity(image, earlier);
        image->failure = earlier->failure;
        SWAP(GHashTable *, image->links, earlier->links);
        SWAP(GHashTable *, image->mapped, earlier->mapped);
        SWAP(GPtrArray *, image->modules, earlier->modules);
    }
    end_image(collector, earlier, notice->time);
    process_image_identify(image, &collector->planner);
    if (notice->is_held && image->program && image->program->uses_leak_checker) {
        process_image_foresee_modules(image, &collector->planner);
        tracer_release(&collector->tracer, (pid_t)notice->thread);
    }
    probe_modules(collector, image, notice->is_held);
}

static int take_notice(void *context, void *data, size_t size)
{
    (void)size;
    struct collector *collector = context;
    const struct notice *notice = data;
    struct process_image *image = find_running(collector, notice->image);
    if (notice->type == NOTICE_LIBRARIES && notice->is_held)
        tracer_await(&collector->tracer, (pid_t)notice->thread, (int)notice->subject);
    if (collector->end)
        return 0;
    if (notice->type == NOTICE_FORK || notice->type == NOTICE_VFORK) {
        follow_fork(collector, notice);
    } else if (notice->type == NOTICE_EXEC) {
        follow_exec(collector, notice);
    } else if (notice->type == NOTICE_EXIT) {
        end_image(collector, image, notice->time);
    } else if (notice->type == NOTICE_HOT) {
        const GPtrArray *shards = collector->planner.tally_shards->pdata[notice->subject];
        for (guint i = 0; i < shards->len; i++)
            g_hash_table_add(collector->stale_shards, shards->pdata[i]);
    } else if (image && notice->type == NOTICE_LEADER_EXIT) {
        image->is_leaderless = true;
    } else if (image) {
        probe_modules(collector, image, notice->is_held);
    }
    return 0;
}

bool collector_start(struct collector *collector, const char *folder, GError **error)
{
    const struct kernel_side *kernel = collector->planner.kernel;
    collector->notices = ring_buffer__new(kernel->notices, take_notice, collector, NULL);
    if (!collector->notices)
        return FAIL(error, errno, "cannot map the collector's buffer: %s", strerror(errno));
    collector->spool =
        hit_spool_start(kernel, folder, collector->planner.choice.settings->max_size, error);
    if (!collector->spool)
        return false;
    collector->linker.closer = linker_start_closer();
    collector->start = mmrec_monotonic_now();
    return true;
}

static struct process_image *follow(struct collector *collector, pid_t process, GError **error)
{
    uint64_t start = mmrec_monotonic_now();
    uint32_t number = kernel_side_follow(collector->planner.kernel, process);
    if (number)
        return begin_image(collector, number, process, start);
    error_set(error, errno, "cannot follow process %d: %s", process, strerror(errno));
    return NULL;
}

bool collector_launch(struct collector *collector, pid_t child, const char *path, char **command,
                      bool is_traced, GError **error)
{
    struct process_image *image = follow(collector, child, error);
    if (!image)
        return false;
    image->is_launcher = true;
    image->arguments = g_strdupv(command);
    if (!is_traced) {
        image->program = planner_open_path(&collector->planner, path);
        process_image_foresee_modules(image, &collector->planner);
        linker_link(&collector->linker, image);
    }
    return true;
}

bool collector_attach(struct collector *collector, pid_t process, GError **error)
{
    struct process_image *image = follow(collector, process, error);
    if (!image)
        return false;
    process_image_identify(image, &collector->planner);
    if (!image->program)
        return FAIL(error, EPERM, "cannot read the program of process %d; run mmrec with sudo",
                    process);
    probe_modules(collector, image, false);
    image->is_late = false; /* nobody expects calls from before the recording */
    return true;
}

int collector_descriptor(const struct collector *collector)
{
    return ring_buffer__epoll_fd(collector->notices);
}

void collector_serve(struct collector *collector)
{
    ring_buffer__consume(collector->notices);
    GHashTableIter shards, images;
    g_hash_table_iter_init(&shards, collector->stale_shards);
    for (void *shard; g_hash_table_iter_next(&shards, &shard, NULL);) {
        g_hash_table_iter_init(&images, collector->running);
        for (void *image; g_hash_table_iter_next(&images, NULL, &image);)
            linker_relink(&collector->linker, image, shard);
    }
    g_hash_table_remove_all(collector->stale_shards);
}

bool collector_resume(struct collector *collector, pid_t thread, int status)
{
    collector_serve(collector);
    return tracer_resume(&collector->tracer, thread, status);
}

void collector_stop(struct collector *collector)
{
    if (collector->end)
        return;
    collector->planner.kernel->state->is_stopped = true;
    uint64_t end = mmrec_monotonic_now();
    collector_serve(collector);
    collector->end = end;
    collector->tracer.releases_all = true;
    for (guint i = 0; i < collector->images->len; i++) {
        struct process_image *image = collector->images->pdata[i];
        if (!image->end)
            end_image(collector, image, end);
    }
    hit_spool_stop(collector->spool);
}
