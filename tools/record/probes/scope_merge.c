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

struct strand {
    struct spill_array events; /* of struct timed_event */
    uint64_t next;
    struct spill_array roots; /* of struct span: the intervals written so far with no parent yet */
    char *name;
};

struct weave {
    struct builder *builder;
    uint64_t origin;
    struct spill_file spill;
    GHashTable *strands; /* by thread id */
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

static void destroy_strand(void *pointer)
{
    struct strand *strand = pointer;
    spill_array_finish(&strand->events);
    spill_array_finish(&strand->roots);
    g_free(strand->name);
    g_free(strand);
}

static struct strand *find_strand(struct weave *weave, uint32_t thread)
{
    struct strand *strand = g_hash_table_lookup(weave->strands, GUINT_TO_POINTER(thread));
    if (!strand) {
        strand = g_new0(struct strand, 1);
        spill_array_init(&strand->events, &weave->spill, sizeof(struct timed_event));
        spill_array_init(&strand->roots, &weave->spill, sizeof(struct span));
        g_hash_table_insert(weave->strands, GUINT_TO_POINTER(thread), strand);
    }
    return strand;
}

static uint64_t shift(const struct weave *weave, const struct profile *profile, uint64_t time)
{
    return MAX(profile->process.monotonic_start + time, weave->origin) - weave->origin;
}

static void keep(struct weave *weave, struct profile *profile, const struct event *event,
                 GString *text)
{
    struct arguments arguments = profile_arguments(profile, event);
    g_string_assign(text, names_text(&profile->catalog->labels, event->label));
    for (const char *argument; (argument = arguments_next(&arguments));)
        g_string_append(g_string_append_c(text, MM_ARGUMENT_SEPARATOR), argument);
    const char *kind = catalog_kind(profile->catalog, event->kind)->name;
    const struct timed_event kept = {
        .event = {builder_intern(weave->builder, kind), builder_intern(weave->builder, text->str),
                  profile_thread(profile, event->thread)->id},
        .start = shift(weave, profile, event->start),
        .end = shift(weave, profile, event_last_time(event)),
        .value = event->value,
        .type = event->type,
        .is_untimed = event->is_untimed,
        .is_unfinished = event->is_unfinished,
        .is_scope = strcmp(kind, MM_KIND_SCOPE) == 0,
    };
    spill_array_append(&find_strand(weave, kept.event.thread)->events, &kept);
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
        find_strand(weave, thread->id)->name = g_strdup(thread->name);
    }
    provenance_copy(profile, weave->builder);
    return true;
}

static bool destroy_weave(struct weave *weave, GError **error)
{
    g_hash_table_unref(weave->strands);
    const bool is_whole = spill_file_finish(&weave->spill, error);
    g_free(weave);
    return is_whole;
}

struct weave *weave_start(const char *path, const char *folder, struct builder *builder,
                          uint64_t origin)
{
    struct weave *weave = g_new(struct weave, 1);
    *weave = (struct weave){builder, origin,
                            .strands = g_hash_table_new_full(NULL, NULL, NULL, destroy_strand)};
    spill_file_init(&weave->spill, folder);
    if (own_profiles_visit(path, load, weave, NULL))
        return weave;
    destroy_weave(weave, NULL);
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

static void write_nested(struct weave *weave, struct strand *strand, struct timed_event event)
{
    if (event.type == EVENT_INTERVAL)
        nest(&strand->roots, &event);
    timed_event_write(&event, weave->builder);
}

/* Returns the first own event that is left, or NULL. */
static const struct timed_event *write_own_until(struct weave *weave, struct strand *strand,
                                                 uint64_t end)
{
    const struct timed_event *own;
    for (; (own = spill_array_at(&strand->events, strand->next)) && own->end <= end; strand->next++)
        write_nested(weave, strand, *own);
    return own;
}

void weave_add(struct weave *weave, const struct timed_event *event, bool ends_at_jump)
{
    struct strand *strand = find_strand(weave, event->event.thread);
    const struct timed_event *next = write_own_until(weave, strand, event->end);
    struct timed_event call = *event;
    /* A function that ends its scope by a tail call has left its probes behind, but it cannot
     * have returned before the scope ends. */
    if (ends_at_jump && next && !next->is_unfinished && next->is_scope &&
        next->start >= call.start && next->start < call.end) {
        call.end = next->end;
        call.is_unfinished = false;
        write_own_until(weave, strand, call.end);
    }
    write_nested(weave, strand, call);
}

bool weave_finish(struct weave *weave, GError **error)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, weave->strands);
    for (void *thread, *pointer; g_hash_table_iter_next(&iterator, &thread, &pointer);) {
        struct strand *strand = pointer;
        write_own_until(weave, strand, UINT64_MAX);
        if (strand->name)
            builder_name_thread(weave->builder, GPOINTER_TO_UINT(thread), 0, strand->name);
    }
    return destroy_weave(weave, error);
}
