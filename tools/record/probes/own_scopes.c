/* Merges two streams of events for each thread, both in the order of their ends.
 *
 * Each stream nests, but a scope may begin inside a probed call and end outside it, or seem to by
 * the microsecond in which the two clocks can differ. Then the later interval's start is moved to
 * the nearer end of the one that it overlaps:
 *
 *      [ earlier ]                 [ earlier ]               [ earlier ]
 *        [ later    ]   becomes    [ later      ]   but             [ later ]   loses its head.
 */
#include "tools/record/probes/own_scopes.h"

#include "bpf/pairing.h"
#include "decoder/inputs.h"
#include "recorder/format.h"
#include "recorder/salvage.h"
#include "tools/record/folder.h"

enum {
    CLOCK_TOLERANCE = 2000
};

struct span {
    uint64_t start, end;
};

struct strand {
    GArray *events; /* of struct timed_event */
    guint next;
    GArray *roots; /* of struct span: the intervals written so far that have no parent yet */
    const char *name;
};

struct weave {
    struct writer *writer;
    GHashTable *strands; /* by thread id */
    GStringChunk *texts;
    bool is_complete;
};

static bool visit_file(const char *path, profile_visitor *visitor, void *context, GError **error)
{
    struct inputs inputs;
    inputs_init(&inputs);
    bool was_read =
        inputs_add(&inputs, path, error) && inputs_visit(&inputs, visitor, context, error);
    inputs_finish(&inputs);
    return was_read;
}

static bool identify(void *context, struct profile *profile, GError **error)
{
    (void)error;
    struct own_profile *own = context;
    own->process = profile->process.id;
    own->start = profile->process.monotonic_start;
    own->can_be_woven &=
        profile->process.has_monotonic_start && strcmp(profile->unit.counter, "wall-time") == 0;
    return true;
}

static void clear_own_profile(void *own)
{
    g_free(((struct own_profile *)own)->path);
}

GArray *own_scopes_find(const char *folder)
{
    GArray *found = g_array_new(FALSE, FALSE, sizeof(struct own_profile));
    g_array_set_clear_func(found, clear_own_profile);
    g_autoptr(GPtrArray) paths = folder_list_profiles(folder, NULL);
    for (guint i = 0; paths && i < paths->len; i++) {
        int failure = mmrec_salvage_in_place(paths->pdata[i]);
        struct own_profile own = {.can_be_woven = !failure || failure == -ENOENT};
        if (visit_file(paths->pdata[i], identify, &own, NULL)) {
            own.path = g_strdup(paths->pdata[i]);
            g_array_append_val(found, own);
        }
    }
    return found;
}

static void destroy_strand(void *pointer)
{
    struct strand *strand = pointer;
    g_array_unref(strand->events);
    g_array_unref(strand->roots);
    g_free(strand);
}

static struct strand *find_strand(struct weave *weave, uint32_t thread)
{
    struct strand *strand = g_hash_table_lookup(weave->strands, GUINT_TO_POINTER(thread));
    if (!strand) {
        strand = g_new0(struct strand, 1);
        strand->events = g_array_new(FALSE, FALSE, sizeof(struct timed_event));
        strand->roots = g_array_new(FALSE, FALSE, sizeof(struct span));
        g_hash_table_insert(weave->strands, GUINT_TO_POINTER(thread), strand);
    }
    return strand;
}

static void keep(struct weave *weave, struct profile *profile, const struct event *event,
                 GString *text)
{
    struct arguments arguments = profile_arguments(profile, event);
    g_string_assign(text, names_text(&profile->catalog->labels, event->label));
    for (const char *argument; (argument = arguments_next(&arguments));)
        g_string_append(g_string_append(text, ARGUMENT_SEPARATOR), argument);
    uint64_t origin = profile->process.monotonic_start;
    struct timed_event kept = {
        .kind = g_intern_string(catalog_kind(profile->catalog, event->kind)->name),
        .text = g_string_chunk_insert_const(weave->texts, text->str),
        .start = origin + event->start,
        .end = origin + (event->type == EVENT_INTERVAL ? event->end : event->start),
        .value = event->value,
        .thread = profile_thread(profile, event->thread)->id,
        .type = event->type,
        .is_untimed = event->is_untimed,
        .is_unfinished = event->is_unfinished,
    };
    g_array_append_val(find_strand(weave, kept.thread)->events, kept);
}

static bool load(void *context, struct profile *profile, GError **error)
{
    (void)error;
    struct weave *weave = context;
    g_autoptr(GString) text = g_string_new(NULL);
    profile_rewind(profile, FORWARD);
    for (struct batch batch; profile_read(profile, &batch);)
        for (size_t i = 0; i < batch.count; i++)
            keep(weave, profile, &batch.events[i], text);
    if (profile->error)
        return false;
    for (guint i = 0; i < profile->threads->len; i++) {
        const struct thread *thread = profile_thread(profile, i);
        if (thread->name)
            find_strand(weave, thread->id)->name =
                g_string_chunk_insert(weave->texts, thread->name);
    }
    for (guint i = 0; i < profile->facts->len; i++) { /* the recorder refuses those of its own */
        const struct fact *fact = &g_array_index(profile->facts, struct fact, i);
        mmrec_profiler_describe(weave->writer->profiler, fact->key, fact->text);
    }
    mmrec_profiler_add_lost(weave->writer->profiler, profile->lost);
    weave->is_complete = !profile->is_incomplete;
    return true;
}

static void destroy_weave(struct weave *weave)
{
    g_hash_table_unref(weave->strands);
    g_string_chunk_free(weave->texts);
    g_free(weave);
}

struct weave *weave_start(const char *path, struct writer *writer, GError **error)
{
    struct weave *weave = g_new(struct weave, 1);
    *weave = (struct weave){writer, g_hash_table_new_full(NULL, NULL, NULL, destroy_strand),
                            g_string_chunk_new(1 << 16), false};
    if (visit_file(path, load, weave, error))
        return weave;
    destroy_weave(weave);
    return NULL;
}

static void nest(GArray *roots, struct timed_event *event)
{
    for (; roots->len; g_array_set_size(roots, roots->len - 1)) {
        struct span root = g_array_index(roots, struct span, roots->len - 1);
        event->end = MAX(event->end, root.end);
        if (root.start >= event->start)
            continue;
        if (root.end <= event->start)
            break;
        uint64_t before = event->start - root.start, after = root.end - event->start;
        event->is_unfinished |= MIN(before, after) > CLOCK_TOLERANCE;
        event->start = before < after ? root.start : root.end;
        if (before >= after)
            break;
    }
    g_array_append_vals(roots, &(struct span){event->start, event->end}, 1);
}

static void write_nested(struct weave *weave, struct strand *strand, struct timed_event event)
{
    if (event.type == EVENT_INTERVAL)
        nest(strand->roots, &event);
    writer_add(weave->writer, &event);
}

static void write_own_until(struct weave *weave, struct strand *strand, uint64_t end)
{
    for (; strand->next < strand->events->len; strand->next++) {
        const struct timed_event *own =
            &g_array_index(strand->events, struct timed_event, strand->next);
        if (own->end > end)
            return;
        write_nested(weave, strand, *own);
    }
}

void weave_add(struct weave *weave, const struct timed_event *event)
{
    struct strand *strand = find_strand(weave, event->thread);
    write_own_until(weave, strand, event->end);
    struct timed_event call = *event;
    const struct timed_event *next =
        strand->next < strand->events->len
            ? &g_array_index(strand->events, struct timed_event, strand->next)
            : NULL;
    /* A function that ends its scope by a tail call has left its probes behind, but it cannot
     * have returned before the scope ends. */
    if (call.ends_at_jump && next && !next->is_unfinished &&
        strcmp(next->kind, MM_KIND_SCOPE) == 0 && next->start >= call.start &&
        next->start < call.end) {
        call.end = next->end;
        call.is_unfinished = false;
        write_own_until(weave, strand, call.end);
    }
    write_nested(weave, strand, call);
}

bool weave_finish(struct weave *weave)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, weave->strands);
    for (void *thread, *pointer; g_hash_table_iter_next(&iterator, &thread, &pointer);) {
        struct strand *strand = pointer;
        write_own_until(weave, strand, UINT64_MAX);
        if (strand->name)
            mmrec_record_thread_name(weave->writer->profiler, GPOINTER_TO_UINT(thread),
                                     strand->name);
    }
    bool is_complete = weave->is_complete;
    destroy_weave(weave);
    return is_complete;
}
