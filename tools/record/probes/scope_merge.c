/* Merges two streams of events for each thread, both in the order of their ends.
 *
 * Each stream nests, but a scope may begin inside a probed call and end outside it, or seem to by
 * the microsecond in which the two clocks can differ. Then the later interval's start is moved to
 * the nearer end of the one that it overlaps:
 *
 *      [ earlier ]                 [ earlier ]               [ earlier ]
 *        [ later    ]   becomes    [ later      ]   but             [ later ]   loses its head.
 */
#include "tools/record/probes/scope_merge.h"

#include "analyzers/edit/provenance.h"
#include "tools/record/base/own_profiles.h"
#include "tools/record/base/spill.h"

enum {
    CLOCK_TOLERANCE = 2000
};

struct span {
    uint64_t start, end;
};

struct thread_events {
    struct spill_array events; /* of struct timed_event */
    uint64_t next;
    struct spill_array roots; /* of struct span: the intervals written so far with no parent yet */
    char *name;
};

struct scope_merge {
    struct builder *builder;
    uint64_t origin;
    struct spill_file spill;
    GHashTable *thread_event_lists; /* by thread id */
};

void timed_event_write(const struct timed_event *timed, struct builder *builder)
{
    if (timed->type == EVENT_VALUE)
        builder_add_value(builder, &timed->event, timed->value,
                          timed->is_untimed ? BUILDER_NO_TIME : timed->start);
    else if (timed->type == EVENT_INSTANT)
        builder_add_instant(builder, &timed->event, timed->start);
    else
        builder_add_interval(builder, &timed->event, timed->start, timed->end,
                             timed->is_unfinished);
}

static void destroy_thread_events(void *pointer)
{
    struct thread_events *thread_events = pointer;
    spill_array_finish(&thread_events->events);
    spill_array_finish(&thread_events->roots);
    g_free(thread_events->name);
    g_free(thread_events);
}

static struct thread_events *find_thread_events(struct scope_merge *scope_merge, uint32_t thread)
{
    struct thread_events *thread_events =
        g_hash_table_lookup(scope_merge->thread_event_lists, GUINT_TO_POINTER(thread));
    if (!thread_events) {
        thread_events = g_new0(struct thread_events, 1);
        spill_array_init(&thread_events->events, &scope_merge->spill, sizeof(struct timed_event));
        spill_array_init(&thread_events->roots, &scope_merge->spill, sizeof(struct span));
        g_hash_table_insert(scope_merge->thread_event_lists, GUINT_TO_POINTER(thread),
                            thread_events);
    }
    return thread_events;
}

static uint64_t shift(const struct scope_merge *scope_merge, const struct profile *profile,
                      uint64_t time)
{
    return MAX(profile->process.monotonic_start + time, scope_merge->origin) - scope_merge->origin;
}

static void keep(struct scope_merge *scope_merge, struct profile *profile,
                 const struct event *event, GString *text)
{
    struct arguments arguments = profile_arguments(profile, event);
    g_string_assign(text, names_text(&profile->catalog->labels, event->label));
    for (const char *argument; (argument = arguments_next(&arguments));)
        g_string_append(g_string_append_c(text, MM_ARGUMENT_SEPARATOR), argument);
    const char *kind = catalog_kind(profile->catalog, event->kind)->name;
    const struct timed_event kept = {
        .event = {builder_intern(scope_merge->builder, kind),
                  builder_intern(scope_merge->builder, text->str),
                  profile_thread(profile, event->thread)->id},
        .start = shift(scope_merge, profile, event->start),
        .end = shift(scope_merge, profile, event_last_time(event)),
        .value = event->value,
        .type = event->type,
        .is_untimed = event->is_untimed,
        .is_unfinished = event->is_unfinished,
        .is_scope = strcmp(kind, MM_KIND_SCOPE) == 0,
    };
    spill_array_append(&find_thread_events(scope_merge, kept.event.thread)->events, &kept);
}

static bool load(void *context, struct profile *profile, GError **error)
{
    (void)error;
    struct scope_merge *scope_merge = context;
    g_autoptr(GString) text = g_string_new(NULL);
    profile_rewind(profile, FORWARD);
    for (struct batch batch; profile_read(profile, &batch);)
        for (size_t i = 0; i < batch.count; i++)
            keep(scope_merge, profile, &batch.events[i], text);
    if (profile->error)
        return false;
    for (guint i = 0; i < profile->threads->len; i++) {
        const struct thread *thread = profile_thread(profile, i);
        find_thread_events(scope_merge, thread->id)->name = g_strdup(thread->name);
    }
    provenance_copy(profile, scope_merge->builder);
    return true;
}

static bool destroy_scope_merge(struct scope_merge *scope_merge, GError **error)
{
    g_hash_table_unref(scope_merge->thread_event_lists);
    const bool is_whole = spill_file_finish(&scope_merge->spill, error);
    g_free(scope_merge);
    return is_whole;
}

struct scope_merge *scope_merge_start(const char *path, const char *folder, struct builder *builder,
                                      uint64_t origin)
{
    struct scope_merge *scope_merge = g_new(struct scope_merge, 1);
    *scope_merge = (struct scope_merge){
        builder, origin,
        .thread_event_lists = g_hash_table_new_full(NULL, NULL, NULL, destroy_thread_events)};
    spill_file_init(&scope_merge->spill, folder);
    if (own_profiles_visit(path, load, scope_merge, NULL))
        return scope_merge;
    destroy_scope_merge(scope_merge, NULL);
    return NULL;
}

static void nest(struct spill_array *roots, struct timed_event *event)
{
    for (; roots->length; roots->length--) {
        const struct span root = *(const struct span *)spill_array_last(roots);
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
    spill_array_append(roots, &(struct span){event->start, event->end});
}

static void write_nested(struct scope_merge *scope_merge, struct thread_events *thread_events,
                         struct timed_event event)
{
    if (event.type == EVENT_INTERVAL)
        nest(&thread_events->roots, &event);
    timed_event_write(&event, scope_merge->builder);
}

/* Returns the first own event that is left, or NULL. */
static const struct timed_event *write_own_until(struct scope_merge *scope_merge,
                                                 struct thread_events *thread_events, uint64_t end)
{
    const struct timed_event *own;
    for (; (own = spill_array_at(&thread_events->events, thread_events->next)) && own->end <= end;
         thread_events->next++)
        write_nested(scope_merge, thread_events, *own);
    return own;
}

void scope_merge_add(struct scope_merge *scope_merge, const struct timed_event *event,
                     bool ends_at_jump)
{
    struct thread_events *thread_events = find_thread_events(scope_merge, event->event.thread);
    const struct timed_event *next = write_own_until(scope_merge, thread_events, event->end);
    struct timed_event call = *event;
    /* A function that ends its scope by a tail call has left its probes behind, but it cannot
     * have returned before the scope ends. */
    if (ends_at_jump && next && !next->is_unfinished && next->is_scope &&
        next->start >= call.start && next->start < call.end) {
        call.end = next->end;
        call.is_unfinished = false;
        write_own_until(scope_merge, thread_events, call.end);
    }
    write_nested(scope_merge, thread_events, call);
}

bool scope_merge_finish(struct scope_merge *scope_merge, GError **error)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, scope_merge->thread_event_lists);
    for (void *thread, *pointer; g_hash_table_iter_next(&iterator, &thread, &pointer);) {
        struct thread_events *thread_events = pointer;
        write_own_until(scope_merge, thread_events, UINT64_MAX);
        if (thread_events->name)
            builder_name_thread(scope_merge->builder, GPOINTER_TO_UINT(thread), 0,
                                thread_events->name);
    }
    return destroy_scope_merge(scope_merge, error);
}
