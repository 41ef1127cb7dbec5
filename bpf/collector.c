/* Acts on the kernel's notices. A notice is sent before its thread stops for the tracer, so serving
 * all notices before resuming a thread is what puts probes in place in time. */
#include "bpf/collector.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/epoll.h>

#include "bpf/calibration.h"
#include "bpf/learned_probes.h"
#include "bpf/return_sites.h"
#include "counters/clock.h"
#include "decoder/base/error.h"

enum {
    /* In nanoseconds. See pairing_expire(). */
    LONGEST_DOUBT = 2000 * 1000 * 1000,
    /* The threads of a process that is killed may report their ends after it. */
    LINGER = 100 * 1000 * 1000,
    SWEEPING_PERIOD = 500 * 1000 * 1000,
};

bool collector_init(struct collector *collector, const struct probe_settings *settings,
                    GError **error)
{
    *collector = (struct collector){
        .images = g_ptr_array_new_with_free_func((GDestroyNotify)process_image_destroy),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .linker.planner = &collector->planner,
        .paired = g_hash_table_new(NULL, NULL),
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
    hit_queue_destroy(collector->hits);
    kernel_side_unload(collector->planner.kernel);
    g_ptr_array_unref(collector->images);
    g_hash_table_unref(collector->paired);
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

/* Images */

static bool is_learning(const struct collector *collector)
{
    return collector->planner.choice.is_learned;
}

struct process_image *collector_find_image(const struct collector *collector, pid_t process)
{
    return g_hash_table_lookup(collector->running, GINT_TO_POINTER(process));
}

static struct process_image *find_paired(const struct collector *collector, uint32_t number)
{
    return g_hash_table_lookup(collector->paired, GUINT_TO_POINTER(number));
}

static struct process_image *find_running(const struct collector *collector, uint32_t number)
{
    struct process_image *image = find_paired(collector, number);
    return image && !image->end ? image : NULL;
}

static struct process_image *begin_image(struct collector *collector, uint32_t number,
                                         pid_t process, uint64_t time)
{
    struct process_image *image = process_image_create(number, process, time);
    image->collector = collector;
    image->pairing = pairing_create(&collector->pairing, image);
    g_ptr_array_add(collector->images, image);
    g_hash_table_insert(collector->paired, GUINT_TO_POINTER(number), image);
    g_hash_table_insert(collector->running, GINT_TO_POINTER(process), image);
    return image;
}

static void end_image(struct collector *collector, struct process_image *image, uint64_t time,
                      uint64_t hits_sent)
{
    if (!image)
        return;
    image->end = time;
    image->hits_sent = hits_sent;
    linker_unlink(&collector->linker, image);
    if (collector_find_image(collector, image->process) == image) {
        g_hash_table_remove(collector->running, GINT_TO_POINTER(image->process));
        tracer_forget(&collector->tracer, image->process);
        image->is_last = true;
    }
}

static void close_image(struct collector *collector, struct process_image *image)
{
    const bool knows_end = !collector->planner.choice.settings->counter;
    pairing_finish(g_steal_pointer(&image->pairing), knows_end ? image->end : 0, image->runs_on);
    g_hash_table_remove(collector->paired, GUINT_TO_POINTER(image->number));
    collector->observer.end_image(collector->observer.context, image);
    const bool has_more_to_tell = image->uses_mmrec || image->failure || image->is_late ||
                                  image->is_leaderless ||
                                  kernel_side_count_lost(collector->planner.kernel, image->number);
    if (!collector->end && !has_more_to_tell)
        g_ptr_array_remove(collector->images, image);
}

static void add_key(void *key, void *value, void *set)
{
    (void)value;
    g_hash_table_add(set, key);
}

/* An open file keeps its space on the disk, and a build may run thousands of programs. */
static void close_unused_files(struct collector *collector, uint64_t now)
{
    if (!is_learning(collector) || now < collector->swept_at + SWEEPING_PERIOD)
        return;
    collector->swept_at = now;
    g_autoptr(GHashTable) used = g_hash_table_new(NULL, NULL);
    GHashTableIter images;
    g_hash_table_iter_init(&images, collector->paired);
    for (void *pointer; g_hash_table_iter_next(&images, NULL, &pointer);) {
        const struct process_image *image = pointer;
        g_hash_table_add(used, image->program);
        g_hash_table_foreach(image->mapped, add_key, used);
        for (guint i = 0; i < image->modules->len; i++)
            g_hash_table_add(used, image->modules->pdata[i]);
    }
    planner_close_unused(&collector->planner, used);
}

/* A process that is not held may load more before the loader's probe is in, so look twice. */
static void probe_modules(struct collector *collector, struct process_image *image, bool is_held)
{
    if (is_learning(collector)) {
        learned_probes_link(&collector->linker, image, NULL);
        return;
    }
    if (is_held)
        tracer_guard(&collector->tracer, image->process);
    for (int round = 0; round < (is_held ? 1 : 2); round++) {
        bool is_gone = !process_image_find_modules(image, &collector->planner);
        bool is_unknown = is_gone && !g_hash_table_size(image->mapped);
        bool has_new_probes = linker_link(&collector->linker, image);
        image->is_late |= !is_held && (has_new_probes || is_unknown);
    }
    return_sites_forget_unlinked(&collector->planner, image);
    if (image->uses_mmrec && collector->observer.merges_scopes)
        pairing_report_clocks(image->pairing);
}

/* Notices */

static void copy_identity(struct process_image *image, const struct process_image *from)
{
    image->arguments = g_strdupv(from->arguments);
    memcpy(image->name, from->name, sizeof image->name);
    image->program = from->program;
    image->uses_mmrec = from->uses_mmrec;
}

static void follow_fork(struct collector *collector, const struct notice *notice)
{
    struct process_image *image =
        begin_image(collector, notice->image, (pid_t)notice->process, notice->time);
    const struct process_image *parent = find_running(collector, notice->subject);
    if (parent)
        copy_identity(image, parent);
    /* A child of vfork does little but exec, and has done so by now unless it is held. */
    if (notice->type == NOTICE_FORK || notice->is_held)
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
    end_image(collector, earlier, notice->time, notice->hits_sent);
    memcpy(image->name, notice->name, sizeof image->name - 1);
    process_image_identify(image, &collector->planner);
    if (notice->is_held && image->program && image->program->uses_leak_checker) {
        process_image_foresee_modules(image, &collector->planner);
        tracer_release(&collector->tracer, (pid_t)notice->thread);
    }
    probe_modules(collector, image, notice->is_held);
}

static void follow_tail_call(struct collector *collector, struct process_image *image,
                             const struct notice *notice)
{
    uint64_t address = notice->return_address;
    if (is_learning(collector))
        learned_probes_review(&collector->linker, image);
    struct probed_module *module = process_image_locate(image, &address);
    const bool may_probe = !is_learning(collector) || learned_probes_suit(image, module);
    return_sites_place(&collector->linker, image, notice, may_probe ? module : NULL, address);
}

static void follow_hot_probe(struct collector *collector, const struct notice *notice)
{
    struct shard *shard = collector->planner.tally_shards->pdata[notice->subject];
    for (guint i = 0; i < shard->probes->len; i++) {
        struct probe *probe = shard->probes->pdata[i];
        if (probe->tally == notice->subject)
            probe->hot_from = notice->time;
    }
    g_hash_table_add(collector->stale_shards, shard);
}

static int take_notice(void *context, void *data, size_t size)
{
    (void)size;
    struct collector *collector = context;
    const struct notice *notice = data;
    struct process_image *image = find_running(collector, notice->image);
    if (notice->is_held && notice->signal)
        tracer_await(&collector->tracer, notice);
    if (collector->end)
        return 0;
    if (notice->type == NOTICE_FORK || notice->type == NOTICE_VFORK)
        follow_fork(collector, notice);
    else if (notice->type == NOTICE_EXEC)
        follow_exec(collector, notice);
    else if (notice->type == NOTICE_EXIT)
        end_image(collector, image, notice->time, notice->hits_sent);
    else if (notice->type == NOTICE_HOT)
        follow_hot_probe(collector, notice);
    else if (image && notice->type == NOTICE_LEADER_EXIT)
        image->is_leaderless = true;
    else if (image && notice->type == NOTICE_TAIL_CALL)
        follow_tail_call(collector, image, notice);
    else if (image)
        probe_modules(collector, image, notice->is_held);
    return 0;
}

static void remove_hot_probes(struct collector *collector)
{
    GHashTableIter shards, images;
    g_hash_table_iter_init(&shards, collector->stale_shards);
    for (void *shard; g_hash_table_iter_next(&shards, &shard, NULL);) {
        g_hash_table_iter_init(&images, collector->running);
        for (void *image; g_hash_table_iter_next(&images, NULL, &image);)
            if (g_hash_table_contains(((struct process_image *)image)->links, shard))
                linker_link_shard(&collector->linker, image, shard);
    }
    g_hash_table_remove_all(collector->stale_shards);
}

static void take_notices(struct collector *collector)
{
    ring_buffer__consume(collector->notices);
    remove_hot_probes(collector);
}

/* Hits */

static void pass_event_on(void *context, const struct paired_event *event)
{
    struct process_image *image = context;
    const struct collector_observer *observer = &image->collector->observer;
    if (!image->is_launcher)
        observer->take_event(observer->context, image, event);
}

static void list_sampled_calls(void *context, GArray *calls)
{
    const struct process_image *image = context;
    const struct collector_observer *observer = &image->collector->observer;
    observer->list_sampled_calls(observer->context, image, calls);
}

static void pair_hits(struct collector *collector, struct hit_batch *batch, uint64_t now)
{
    struct hit hit;
    for (const char *captured; (captured = hit_batch_next(batch, &hit));) {
        struct process_image *image = find_paired(collector, hit.image);
        if (!image)
            continue;
        if (hit.return_address && hit.roles & ROLE_EXIT &&
            !return_sites_are_at(image, hit.return_address))
            hit.return_address = 0;
        pairing_add(image->pairing, &hit, planner_find_site(&collector->planner, &hit), captured,
                    now);
        collector->paired_until = hit.time;
        collector->observer.end_hit(collector->observer.context, image);
    }
    collector->paired_until = now;
    g_autoptr(GList) images = g_hash_table_get_values(collector->paired);
    for (const GList *link = images; link; link = link->next) {
        struct process_image *image = link->data;
        pairing_expire(image->pairing, MAX(now, LONGEST_DOUBT) - LONGEST_DOUBT);
        if (image->end && now >= image->end + LINGER && batch->position >= image->hits_sent &&
            !(image->is_last && image->process == collector->root))
            close_image(collector, image);
    }
}

/* The notice of an image comes before its hits. */
void collector_serve(struct collector *collector)
{
    const uint64_t now = mmrec_monotonic_now();
    struct hit_batch batch = hit_queue_take(collector->hits);
    take_notices(collector);
    pair_hits(collector, &batch, now);
    close_unused_files(collector, now);
    g_byte_array_unref(batch.bytes);
}

/* A wait is reported when it is over, so until then its time is not known to be the call's own. */
void collector_report_progress(const struct collector *collector, const struct process_image *image)
{
    const struct probe_settings *settings = collector->planner.choice.settings;
    if (image->pairing && !settings->counter && !settings->records_waits)
        pairing_report_progress(image->pairing,
                                MIN(collector->paired_until, image->end ? image->end : UINT64_MAX));
}

/* The course of a recording */

bool collector_start(struct collector *collector, pid_t root,
                     const struct collector_observer *observer, GError **error)
{
    const struct kernel_side *kernel = collector->planner.kernel;
    collector->root = root;
    collector->observer = *observer;
    const bool has_times = !collector->planner.choice.settings->counter;
    collector->pairing = (struct pairing_setup){
        pass_event_on, is_learning(collector) && has_times ? list_sampled_calls : NULL,
        .results = rules_list_results(collector->planner.choice.rules)};
    if (!(collector->hits = hit_queue_create(kernel, error)))
        return false;
    collector->notices = ring_buffer__new(kernel->notices, take_notice, collector, NULL);
    if (!collector->notices ||
        epoll_ctl(collector_descriptor(collector), EPOLL_CTL_ADD,
                  hit_queue_descriptor(collector->hits), &(struct epoll_event){.events = EPOLLIN}))
        return FAIL(error, errno, "cannot map the collector's buffer: %s", strerror(errno));
    collector->linker.closer = linker_start_closer();
    /* Learned probes are on long calls, which must stay in step with the samples. */
    collector->is_calibrated =
        !is_learning(collector) &&
        calibration_measure(&collector->linker, collector->hits, collector->pairing.trap_costs);
    collector->start = mmrec_monotonic_now();
    return hit_queue_start(collector->hits, error);
}

static struct process_image *follow(struct collector *collector, pid_t process, uint64_t start,
                                    GError **error)
{
    uint32_t number = kernel_side_follow(collector->planner.kernel, process);
    if (number)
        return begin_image(collector, number, process, start);
    error_set(error, errno, "cannot follow process %d: %s", process, strerror(errno));
    return NULL;
}

bool collector_launch(struct collector *collector, const char *path, char **command, bool is_traced,
                      GError **error)
{
    struct process_image *image = follow(collector, collector->root, mmrec_monotonic_now(), error);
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

bool collector_attach(struct collector *collector, GError **error)
{
    struct process_image *image = follow(collector, collector->root, mmrec_monotonic_now(), error);
    if (!image)
        return false;
    process_image_identify(image, &collector->planner);
    if (!image->program)
        return FAIL(error, EPERM, "cannot read the program of process %d; run mmrec with sudo",
                    collector->root);
    probe_modules(collector, image, false);
    image->is_late = false; /* nobody expects calls from before the recording */
    return true;
}

void collector_adopt(struct collector *collector, pid_t process, uint64_t start)
{
    struct process_image *image = follow(collector, process, start, NULL);
    if (!image)
        return;
    process_image_identify(image, &collector->planner);
    if (image->program) {
        learned_probes_review(&collector->linker, image);
        learned_probes_link(&collector->linker, image, NULL);
    } else { /* it has ended, and another process may get its id */
        kernel_side_unfollow(collector->planner.kernel, process);
        end_image(collector, image, mmrec_monotonic_now(), 0);
    }
}

int collector_descriptor(const struct collector *collector)
{
    return ring_buffer__epoll_fd(collector->notices);
}

bool collector_resume(struct collector *collector, pid_t thread, int status)
{
    pthread_mutex_lock(&collector->lock);
    take_notices(collector);
    struct notice cause;
    const bool is_ours = tracer_take_cause(&collector->tracer, thread, status, &cause);
    if (is_ours && !collector->end && !collector->planner.choice.settings->counter)
        hit_queue_add(collector->hits, &(struct hit){.time = mmrec_monotonic_now(),
                                                     .wait_start = cause.time,
                                                     .image = cause.image,
                                                     .thread = cause.thread,
                                                     .roles = ROLE_PAUSED});
    const bool stays_stopped = tracer_resume(&collector->tracer, thread, status, is_ours);
    pthread_mutex_unlock(&collector->lock);
    return stays_stopped;
}

void collector_stop(struct collector *collector)
{
    if (collector->end || !collector->linker.closer)
        return;
    collector->planner.kernel->state->is_stopped = true;
    uint64_t end = mmrec_monotonic_now();
    collector_serve(collector);
    collector->end = end;
    collector->tracer.releases_all = true;
    for (guint i = 0; i < collector->images->len; i++) {
        struct process_image *image = collector->images->pdata[i];
        image->runs_on = !image->end;
        if (image->runs_on)
            end_image(collector, image, end, 0);
        if (image->pairing)
            close_image(collector, image);
    }
}
