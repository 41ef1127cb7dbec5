/* Scopes are stored in the order of their ends, so only a backward pass meets each before the
 * scopes inside it. The samples are far fewer, so they are the ones to wait on disk:
 *
 *     samples, forward -> `waiting` -> scopes, backward -> `placed` -> the new profile, forward
 */
#include "tools/record/sampler/under_scopes.h"

#include "analyzers/edit/provenance.h"
#include "analyzers/edit/stack_copier.h"
#include "tools/record/base/folder.h"
#include "tools/record/base/spill.h"

struct placed_sample {
    struct event event;
    uint64_t time; /* CLOCK_MONOTONIC; for a sum of waits, that of the event before */
    builder_stack scopes;
};

struct open_scope {
    uint64_t start;
    uint32_t label;
    builder_stack stack; /* 0 until a sample needs it */
};

/* A thread's samples come in the order of time, and so do its waits, but not the two together. */
enum {
    SAMPLE_QUEUE,
    WAIT_QUEUE,
    QUEUE_COUNT
};

struct sample_queue {
    struct spill_array waiting, placed; /* of struct placed_sample */
    GArray *open;                       /* of struct open_scope, the outermost first */
    uint64_t time;                      /* of the latest event that had one */
    uint32_t stack;                     /* likewise */
};

struct rewrite {
    const struct session *session;
    const char *scopes_path;
    struct builder *builder;
    struct spill_file spill;
    GHashTable *queues; /* a pair for each thread id */
};

static void destroy_queues(void *pointer)
{
    struct sample_queue *queues = pointer;
    for (size_t i = 0; i < QUEUE_COUNT; i++) {
        spill_array_finish(&queues[i].waiting);
        spill_array_finish(&queues[i].placed);
        g_array_unref(queues[i].open);
    }
    g_free(queues);
}

static struct sample_queue *find_queues(const struct rewrite *rewrite,
                                        const struct profile *profile, uint32_t thread)
{
    return g_hash_table_lookup(rewrite->queues,
                               GUINT_TO_POINTER(profile_thread(profile, thread)->id));
}

static void keep_sample(struct rewrite *rewrite, const struct profile *profile,
                        const struct event *event)
{
    struct sample_queue *queues = find_queues(rewrite, profile, event->thread);
    if (!queues) {
        queues = g_new0(struct sample_queue, QUEUE_COUNT);
        for (size_t i = 0; i < QUEUE_COUNT; i++) {
            spill_array_init(&queues[i].waiting, &rewrite->spill, sizeof(struct placed_sample));
            spill_array_init(&queues[i].placed, &rewrite->spill, sizeof(struct placed_sample));
            queues[i].open = g_array_new(FALSE, FALSE, sizeof(struct open_scope));
        }
        g_hash_table_insert(rewrite->queues,
                            GUINT_TO_POINTER(profile_thread(profile, event->thread)->id), queues);
    }
    /* A sum of waits goes with the wait or the sample whose stack it has taken. */
    const bool is_wait =
        event->is_untimed ? event->stack == queues[WAIT_QUEUE].stack : event->is_wait;
    struct sample_queue *queue = &queues[is_wait ? WAIT_QUEUE : SAMPLE_QUEUE];
    if (!event->is_untimed && (event->count || event->is_wait)) {
        queue->time = MAX(queue->time, profile->process.monotonic_start + event->start);
        queue->stack = event->stack;
    }
    spill_array_append(&queue->waiting, &(struct placed_sample){*event, .time = queue->time});
}

/* Going backward, a scope is over once the time is before its start. */
static void leave_scopes(struct sample_queue *queue, uint64_t time)
{
    GArray *open = queue->open;
    while (open->len && g_array_index(open, struct open_scope, open->len - 1).start > time)
        g_array_set_size(open, open->len - 1);
}

static builder_stack store_scopes(struct rewrite *rewrite, const struct profile *scopes,
                                  GArray *open)
{
    struct open_scope *all = (struct open_scope *)(void *)open->data;
    guint depth = open->len;
    while (depth && !all[depth - 1].stack)
        depth--;
    for (; depth < open->len; depth++)
        all[depth].stack = builder_push(
            rewrite->builder, depth ? all[depth - 1].stack : 0,
            builder_intern_frame(rewrite->builder,
                                 names_text(&scopes->catalog->labels, all[depth].label),
                                 CODE_OF_SCOPE));
    return depth ? all[depth - 1].stack : 0;
}

static void place_samples_from(struct rewrite *rewrite, const struct profile *scopes,
                               struct sample_queue *queue, uint64_t time)
{
    for (; queue->waiting.length; queue->waiting.length--) {
        struct placed_sample sample =
            *(const struct placed_sample *)spill_array_last(&queue->waiting);
        if (sample.time < time)
            return;
        leave_scopes(queue, sample.time);
        /* The time that no sample saw is a sum over many scopes. */
        if (sample.event.count || sample.event.is_wait)
            sample.scopes = store_scopes(rewrite, scopes, queue->open);
        spill_array_append(&queue->placed, &sample);
    }
}

static void take_scope(struct rewrite *rewrite, const struct profile *scopes,
                       const struct event *event)
{
    struct sample_queue *queues = find_queues(rewrite, scopes, event->thread);
    if (!queues || event->type != EVENT_INTERVAL ||
        strcmp(catalog_kind(scopes->catalog, event->kind)->name, MM_KIND_SCOPE) != 0)
        return;
    const uint64_t origin = scopes->process.monotonic_start;
    for (struct sample_queue *queue = queues; queue < queues + QUEUE_COUNT; queue++) {
        place_samples_from(rewrite, scopes, queue, origin + event->end);
        leave_scopes(queue, origin + event->start);
        g_array_append_vals(queue->open,
                            &(struct open_scope){origin + event->start, .label = event->label}, 1);
    }
}

static bool read_scopes(void *context, struct profile *scopes, GError **error)
{
    (void)error;
    struct rewrite *rewrite = context;
    profile_rewind(scopes, BACKWARD);
    for (struct batch batch; profile_read(scopes, &batch);)
        for (size_t i = batch.count; i--;)
            take_scope(rewrite, scopes, &batch.events[i]);
    GHashTableIter threads;
    g_hash_table_iter_init(&threads, rewrite->queues);
    for (void *queues; g_hash_table_iter_next(&threads, NULL, &queues);)
        for (size_t i = 0; i < QUEUE_COUNT; i++)
            place_samples_from(rewrite, scopes, (struct sample_queue *)queues + i, 0);
    /* Past the budget, later samples and other processes' are under no scopes at all. */
    if (scopes->lost || scopes->is_incomplete || scopes->sums || scopes->overwritten ||
        mmrec_budget_is_past_detail(rewrite->session->budget))
        builder_add_doubt(rewrite->builder, BUILDER_WARNING,
                          "some scopes are missing, so some samples are not under theirs");
    return !scopes->error;
}

static void write_samples(struct rewrite *rewrite, struct profile *samples)
{
    struct stack_copier *copier = stack_copier_create(rewrite->builder, samples, NULL);
    for (guint i = 0; i < samples->threads->len; i++) {
        const struct thread *thread = profile_thread(samples, i);
        struct sample_queue *queues = find_queues(rewrite, samples, i);
        if (thread->name)
            builder_name_thread(rewrite->builder, thread->id, 0, thread->name);
        for (size_t j = 0; queues && j < QUEUE_COUNT; j++) {
            for (struct spill_array *placed = &queues[j].placed; placed->length; placed->length--) {
                const struct placed_sample *sample = spill_array_last(placed);
                stack_copier_add_sample(copier, sample->scopes, &sample->event, thread->id);
            }
        }
    }
    stack_copier_destroy(copier);
    provenance_copy(samples, rewrite->builder);
}

static bool read_samples(void *context, struct profile *samples, GError **error)
{
    struct rewrite *rewrite = context;
    if (!folder_create_successor(&rewrite->builder, rewrite->session, samples, error))
        return false;
    profile_rewind(samples, FORWARD);
    for (struct batch batch; profile_read(samples, &batch);)
        for (size_t i = 0; i < batch.count; i++)
            if (event_is_counted_stack(&batch.events[i]))
                keep_sample(rewrite, samples, &batch.events[i]);
    if (samples->error || !folder_visit_profile(rewrite->scopes_path, read_scopes, rewrite, error))
        return false;
    write_samples(rewrite, samples);
    return true;
}

static bool rewrite_profile(const char *path, const char *scopes_path,
                            const struct session *session, GError **error)
{
    struct rewrite rewrite = {session, scopes_path,
                              .queues = g_hash_table_new_full(NULL, NULL, NULL, destroy_queues)};
    spill_file_init(&rewrite.spill, session->folder);
    bool is_done = folder_visit_profile(path, read_samples, &rewrite, error);
    g_hash_table_unref(rewrite.queues);
    is_done &= spill_file_finish(&rewrite.spill, error);
    return folder_close_successor(rewrite.builder, is_done, path, error);
}

bool under_scopes_rewrite(const GArray *profiles, const struct session *session, GError **error)
{
    g_autoptr(GHashTable) sampled = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < profiles->len; i++)
        g_hash_table_add(sampled, g_array_index(profiles, struct sampled_profile, i).path);
    g_autoptr(GArray) own_profiles = folder_find_own_profiles(session->folder, sampled);
    for (guint i = 0; i < profiles->len; i++) {
        const struct sampled_profile *profile = &g_array_index(profiles, struct sampled_profile, i);
        const struct own_profile *own =
            folder_match_own_profile(own_profiles, profile->process, profile->start, profile->end);
        if (own && own->is_in_wall_time &&
            !rewrite_profile(profile->path, own->path, session, error))
            return false;
    }
    return true;
}
