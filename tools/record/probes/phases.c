/* The engine that runs beside the sampler where mmrec may probe. It learns from the samples which
 * functions run long, the phases of a program, and probes those:
 *
 *     sampler -> stack feed -> followed calls -> learned probes -> hits -> a profile of phases
 *
 * The collector is loaded only once there is something to probe, so a short run pays nothing. */
#include <sys/epoll.h>
#include <unistd.h>

#include "bpf/learned_probes.h"
#include "recorder/format/format.h"
#include "tools/record/base/message.h"
#include "tools/record/base/nanoseconds.h"
#include "tools/record/base/priority.h"
#include "tools/record/probes/diagnostics.h"
#include "tools/record/probes/profiles.h"
#include "tools/record/probes/sampled_calls.h"

enum {
    /* Loading and unloading the collector takes tens of milliseconds. */
    SHORTEST_RUN = 100 * MMREC_MILLISECOND
};

enum phases_state {
    PHASES_WAITING,
    PHASES_PROBING,
    PHASES_OVER
};

struct followed_process {
    uint64_t start;      /* of its program */
    GHashTable *threads; /* by id, arrays of struct followed_call */
    bool has_new_code;
};

struct phases {
    const struct record_request *request;
    struct session *session;
    enum phases_state state;
    struct stack_feed *feed;
    int events; /* an epoll descriptor, for the feed and the collector */
    uint64_t first_sample;
    GHashTable *processes; /* by id */
    struct collector collector;
    struct probed_profiles *profiles;
    GHashTable *labels; /* of the calls that were recorded */
};

static void destroy_process(void *process)
{
    g_hash_table_unref(((struct followed_process *)process)->threads);
    g_free(process);
}

static void destroy(void *state)
{
    struct phases *phases = state;
    collector_finish(&phases->collector);
    profiles_destroy(phases->profiles);
    stack_feed_destroy(phases->feed);
    g_hash_table_unref(phases->processes);
    g_hash_table_unref(phases->labels);
    close(phases->events);
    g_free(phases);
}

/* Samples alone are what most users get, so only one who has asked for probes hears why not. */
static void give_up(struct phases *phases, const GError *failure)
{
    phases->state = PHASES_OVER;
    if (phases->request->probe_option)
        say("cannot probe functions: %s. Only samples are recorded", failure->message);
}

static bool watch(const struct phases *phases, int descriptor, GError **error)
{
    return epoll_ctl(phases->events, EPOLL_CTL_ADD, descriptor,
                     &(struct epoll_event){.events = EPOLLIN}) == 0 ||
           FAIL_WITH_ERRNO(error, "wait for", "the samples");
}

static void *check(const struct record_request *request, GError **error)
{
    struct phases *phases = g_new0(struct phases, 1);
    phases->request = request;
    phases->events = epoll_create1(EPOLL_CLOEXEC);
    phases->feed = stack_feed_create();
    phases->processes = g_hash_table_new_full(NULL, NULL, NULL, destroy_process);
    phases->labels = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GError) failure = NULL;
    if (collector_init(&phases->collector, &request->probes, error) &&
        diagnostics_check_saving(request, error)) {
        if (kernel_side_check_privileges(&failure) &&
            watch(phases, phases->feed ? stack_feed_descriptor(phases->feed) : -1, &failure))
            return phases;
        give_up(phases, failure);
    }
    destroy(phases);
    return NULL;
}

static bool prepare(void *state, struct session *session, GError **error)
{
    (void)error;
    struct phases *phases = state;
    phases->session = session;
    session->feed = phases->feed;
    return true;
}

/* The collector's observer */

static struct followed_process *find_process(const struct phases *phases, pid_t id)
{
    return g_hash_table_lookup(phases->processes, GINT_TO_POINTER(id));
}

static void take_event(void *context, struct process_image *image, const struct paired_event *event)
{
    struct phases *phases = context;
    const struct followed_process *process = find_process(phases, image->process);
    if (event->type == PAIRED_THREAD_END && process)
        g_hash_table_remove(process->threads, GUINT_TO_POINTER(event->thread));
    if (g_strcmp0(event->kind, MM_KIND_FUNCTION) == 0 &&
        !g_hash_table_contains(phases->labels, event->text))
        g_hash_table_add(phases->labels, g_strdup(event->text));
    profiles_take_event(phases->profiles, image, event);
}

static void end_hit(void *context, struct process_image *image)
{
    profiles_end_hit(((struct phases *)context)->profiles, image);
}

static void end_image(void *context, struct process_image *image)
{
    profiles_end_image(((struct phases *)context)->profiles, image);
}

static void list_sampled_calls(void *context, const struct process_image *image, GArray *sampled)
{
    const struct phases *phases = context;
    const struct followed_process *process = find_process(phases, image->process);
    if (!process)
        return;
    GHashTableIter threads;
    g_hash_table_iter_init(&threads, process->threads);
    for (void *id, *calls; g_hash_table_iter_next(&threads, &id, &calls);) {
        for (guint i = 0; i < ((GArray *)calls)->len; i++) {
            const struct followed_call *call =
                &g_array_index((GArray *)calls, struct followed_call, i);
            const struct sampled_call found = {
                GPOINTER_TO_UINT(id),
                call->module ? learned_probes_find(&phases->collector.planner, image, call->module,
                                                   call->address)
                             : NULL,
                call->frame.place, call->first};
            if (found.probe)
                g_array_append_val(sampled, found);
        }
    }
}

/* Learning */

static void start_probing(struct phases *phases)
{
    struct collector *collector = &phases->collector;
    const struct collector_observer observer = {take_event, end_image, list_sampled_calls, phases,
                                                .end_hit = end_hit};
    g_autoptr(GError) failure = NULL;
    phases->profiles = profiles_create(collector, phases->session);
    if (!collector_load(collector, &failure) ||
        !collector_start(collector, phases->session->process, &observer, &failure) ||
        !watch(phases, collector_descriptor(collector), &failure)) {
        collector_stop(collector);
        give_up(phases, failure);
        return;
    }
    phases->state = PHASES_PROBING;
    phases->session->has_probes = true;
    priority_raise(); /* a new process gets its probes while its loader runs */
    GHashTableIter processes;
    g_hash_table_iter_init(&processes, phases->processes);
    for (void *id, *process; g_hash_table_iter_next(&processes, &id, &process);)
        collector_adopt(collector, GPOINTER_TO_INT(id),
                        ((struct followed_process *)process)->start);
}

/* Plans probes for a thread's long calls, and adds the shards that have changed to a set. */
static void learn(struct phases *phases, struct process_image *image, GArray *calls,
                  GHashTable *changed)
{
    for (guint i = 0; i < calls->len; i++) {
        struct followed_call *call = &g_array_index(calls, struct followed_call, i);
        if (!call->is_located) {
            call->address = call->frame.function;
            call->module = process_image_locate(image, &call->address);
            call->is_located = true;
        }
        if (call->is_offered || !followed_call_is_long(call))
            continue;
        call->is_offered = true;
        struct shard *shard =
            learned_probes_add(&phases->collector.planner, image, call->module, call->address);
        if (shard)
            g_hash_table_add(changed, shard);
    }
}

static void take_sample(struct phases *phases, struct followed_process *process,
                        const struct feed_item *sample, GHashTable *changed)
{
    GArray *calls = g_hash_table_lookup(process->threads, GUINT_TO_POINTER(sample->thread));
    if (!calls) {
        calls = g_array_new(FALSE, FALSE, sizeof(struct followed_call));
        g_hash_table_insert(process->threads, GUINT_TO_POINTER(sample->thread), calls);
    }
    sampled_calls_update(calls, sample);
    phases->first_sample = phases->first_sample ? phases->first_sample : sample->time;
    const uint64_t delay = phases->request->probe_option ? 0 : SHORTEST_RUN;
    if (phases->state == PHASES_WAITING && sample->time >= phases->first_sample + delay &&
        calls->len && followed_call_is_long(&g_array_index(calls, struct followed_call, 0)) &&
        !phases->session->has_ended)
        start_probing(phases);
    struct process_image *image = collector_find_image(&phases->collector, (pid_t)sample->process);
    if (!image || sample->time < image->start)
        return;
    if (process->has_new_code)
        learned_probes_review(&phases->collector.linker, image);
    process->has_new_code = false;
    learn(phases, image, calls, changed);
}

static void take_item(struct phases *phases, const struct feed_item *item, GHashTable *changed)
{
    const pid_t id = (pid_t)item->process;
    struct followed_process *process = find_process(phases, id);
    if (item->type == FEED_PROGRAM) {
        const struct followed_process added = {
            item->time, g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
            true};
        g_hash_table_insert(phases->processes, GINT_TO_POINTER(id),
                            g_memdup2(&added, sizeof added));
        /* Its parent may have forked it before the collector followed that. */
        if (phases->state == PHASES_PROBING && item->time < phases->collector.start + SHORTEST_RUN)
            collector_adopt(&phases->collector, id, item->time);
    } else if (item->type == FEED_PROCESS_END) {
        g_hash_table_remove(phases->processes, GINT_TO_POINTER(id));
    } else if (process && item->type == FEED_THREAD_END) {
        g_hash_table_remove(process->threads, GUINT_TO_POINTER(item->thread));
    } else if (process && item->type == FEED_MAPPING) {
        process->has_new_code = true;
    } else if (process) {
        take_sample(phases, process, item, changed);
    }
}

static int descriptor(void *state)
{
    return ((struct phases *)state)->events;
}

/* A call's exit must be paired while the samples still show the call, so hits come first. */
static void serve(void *state)
{
    struct phases *phases = state;
    struct collector *collector = &phases->collector;
    g_autoptr(GPtrArray) items = stack_feed_take(phases->feed);
    if (collector->start)
        collector_serve(collector);
    g_autoptr(GHashTable) changed = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < items->len && phases->state != PHASES_OVER; i++)
        take_item(phases, items->pdata[i], changed);

    g_autoptr(GList) images = g_hash_table_get_values(collector->running);
    g_autoptr(GList) shards = g_hash_table_get_keys(changed);
    for (const GList *link = images; link; link = link->next) {
        struct process_image *image = link->data;
        struct followed_process *process = find_process(phases, image->process);
        if (process && process->has_new_code && (shards || g_hash_table_size(image->links))) {
            learned_probes_review(&collector->linker, image);
            process->has_new_code = false;
        }
        for (const GList *shard = shards; shard; shard = shard->next)
            learned_probes_link(&collector->linker, image, shard->data);
    }
}

static bool snapshot(void *state, const struct session *session, const char *folder, GError **error)
{
    (void)session;
    return profiles_save(((struct phases *)state)->profiles, folder, false, error);
}

static bool close_period(void *state, const struct session *session, const char *folder,
                         GError **error)
{
    (void)session;
    return profiles_save(((struct phases *)state)->profiles, folder, true, error);
}

static void stop(void *state, const struct session *session)
{
    (void)session;
    struct phases *phases = state;
    collector_stop(&phases->collector);
    phases->state = PHASES_OVER;
}

static bool finish(void *state, struct session *session, GError **error)
{
    (void)session;
    struct phases *phases = state;
    const char *list = phases->request->saved_list;
    const guint count = g_hash_table_size(phases->labels);
    if (count)
        say("probed %u long-running function%s; mmprof summarize --intervals shows the calls",
            count, count == 1 ? "" : "s");
    return (!phases->profiles || profiles_finish(phases->profiles, error)) &&
           (!list || diagnostics_save_functions(&phases->collector, list, error));
}

const struct engine phases_engine = {
    .check = check,
    .prepare = prepare,
    .descriptor = descriptor,
    .serve = serve,
    .snapshot = snapshot,
    .close_period = close_period,
    .stop = stop,
    .finish = finish,
    .destroy = destroy,
};
