/* Merges two streams of events for each thread, both in the order of their ends. The scopes' times
 * are first put on the clock of the calls. Each stream nests, but a scope may begin inside a probed
 * call and end outside it, or seem to by the microsecond in which the two clocks can differ. */
#include "tools/record/probes/scope_merge.h"

#include <stdio.h>
#include <unistd.h>

#include "analyzers/edit/provenance.h"
#include "tools/record/base/folder.h"
#include "tools/record/probes/nesting.h"

enum {
    CLOCK_TOLERANCE = 2000
};

/* An event whose times count from the start of the builder's profile. */
struct timed_event {
    struct builder_event event;
    struct span span; /* of no length, except for an interval */
    int64_t value;
    uint8_t type; /* of enum event_type */
    bool is_untimed, is_unfinished;
};

struct merged_thread {
    struct spill_array scopes; /* of struct timed_event */
    uint64_t next;
    struct spill_array roots;
    struct spill_array *clock; /* or NULL */
    uint64_t passed;           /* how many of its readings come before the latest scope's end */
    char *name;
};

struct scope_merge {
    const struct session *session;
    const char *scopes_path;
    GHashTable *clocks;
    struct builder *builder;
    uint64_t origin;
    struct spill_file spill;
    GHashTable *threads; /* by thread id */
    GString *text;
};

static void destroy_thread(void *pointer)
{
    struct merged_thread *thread = pointer;
    spill_array_finish(&thread->scopes);
    spill_array_finish(&thread->roots);
    g_free(thread->name);
    g_free(thread);
}

static struct merged_thread *find_thread(struct scope_merge *merge, uint32_t id)
{
    struct merged_thread *thread = g_hash_table_lookup(merge->threads, GUINT_TO_POINTER(id));
    if (!thread) {
        thread = g_new0(struct merged_thread, 1);
        spill_array_init(&thread->scopes, &merge->spill, sizeof(struct timed_event));
        spill_array_init(&thread->roots, &merge->spill, sizeof(struct span));
        thread->clock = g_hash_table_lookup(merge->clocks, GUINT_TO_POINTER(id));
        g_hash_table_insert(merge->threads, GUINT_TO_POINTER(id), thread);
    }
    return thread;
}

static struct clock_reading reading_at(struct spill_array *clock, uint64_t index)
{
    return *(const struct clock_reading *)spill_array_at(clock, index);
}

/* How many readings are not after a time, given that at most `most` are. Most scopes are short, so
 * the search starts at that end. */
static uint64_t count_readings(struct spill_array *clock, uint64_t time, uint64_t most)
{
    uint64_t least = most;
    for (uint64_t step = 1; least && reading_at(clock, least - 1).real > time; step *= 2) {
        most = least - 1;
        least -= MIN(step, least);
    }
    while (least < most) {
        const uint64_t middle = most - (most - least) / 2;
        if (reading_at(clock, middle - 1).real > time)
            most = middle - 1;
        else
            least = middle;
    }
    return least;
}

/* The clock is taken to run evenly between two readings. */
static uint64_t read_clock(struct merged_thread *thread, uint64_t time)
{
    struct spill_array *clock = thread->clock;
    if (!clock)
        return time;
    while (thread->passed < clock->length && reading_at(clock, thread->passed).real <= time)
        thread->passed++;
    const uint64_t count = count_readings(clock, time, thread->passed);
    if (!count || count == clock->length)
        return time;
    const struct clock_reading last = reading_at(clock, count - 1), next = reading_at(clock, count);
    const double speed = (double)(next.own - last.own) / (double)(next.real - last.real);
    return last.own + (uint64_t)((double)(time - last.real) * speed);
}

static struct timed_event copy_event(struct scope_merge *merge, struct profile *profile,
                                     const struct event *event)
{
    struct arguments arguments = profile_arguments(profile, event);
    GString *text =
        g_string_assign(merge->text, names_text(&profile->catalog->labels, event->label));
    for (const char *argument; (argument = arguments_next(&arguments));)
        g_string_append(g_string_append_c(text, MM_ARGUMENT_SEPARATOR), argument);
    const char *kind = catalog_kind(profile->catalog, event->kind)->name;
    return (struct timed_event){
        .event = {builder_intern(merge->builder, kind), builder_intern(merge->builder, text->str),
                  profile_thread(profile, event->thread)->id},
        .span = {event->start, event_last_time(event)},
        .value = event->value,
        .type = event->type,
        .is_untimed = event->is_untimed,
        .is_unfinished = event->is_unfinished,
    };
}

static void write_event(struct scope_merge *merge, struct merged_thread *thread,
                        struct timed_event timed)
{
    if (timed.type == EVENT_VALUE) {
        builder_add_value(merge->builder, &timed.event, timed.value,
                          timed.is_untimed ? BUILDER_NO_TIME : timed.span.start);
    } else if (timed.type == EVENT_INSTANT) {
        builder_add_instant(merge->builder, &timed.event, timed.span.start);
    } else {
        timed.is_unfinished |= nest(&thread->roots, &timed.span).moved > CLOCK_TOLERANCE;
        builder_add_interval(merge->builder, &timed.event, timed.span.start, timed.span.end,
                             timed.is_unfinished);
    }
}

static void write_scopes_until(struct scope_merge *merge, struct merged_thread *thread,
                               uint64_t end)
{
    for (const struct timed_event *scope;
         (scope = spill_array_at(&thread->scopes, thread->next)) && scope->span.end <= end;
         thread->next++)
        write_event(merge, thread, *scope);
}

static void keep_scope(struct scope_merge *merge, const struct profile *profile,
                       struct timed_event scope)
{
    struct merged_thread *thread = find_thread(merge, scope.event.thread);
    const uint64_t start = profile->process.monotonic_start, origin = merge->origin;
    scope.span = (struct span){MAX(read_clock(thread, start + scope.span.start), origin) - origin,
                               MAX(read_clock(thread, start + scope.span.end), origin) - origin};
    spill_array_append(&thread->scopes, &scope);
}

static void write_call(struct scope_merge *merge, const struct profile *profile,
                       struct timed_event call)
{
    (void)profile;
    struct merged_thread *thread = find_thread(merge, call.event.thread);
    write_scopes_until(merge, thread, call.span.end);
    write_event(merge, thread, call);
}

static bool read_events(struct scope_merge *merge, struct profile *profile,
                        void (*take)(struct scope_merge *, const struct profile *,
                                     struct timed_event))
{
    profile_rewind(profile, FORWARD);
    for (struct batch batch; profile_read(profile, &batch);)
        for (size_t i = 0; i < batch.count; i++)
            take(merge, profile, copy_event(merge, profile, &batch.events[i]));
    for (guint i = 0; i < profile->threads->len; i++) {
        const struct thread *named = profile_thread(profile, i);
        struct merged_thread *thread = find_thread(merge, named->id);
        if (!thread->name)
            thread->name = g_strdup(named->name);
    }
    provenance_copy(profile, merge->builder);
    return !profile->error;
}

static bool read_scopes(void *merge, struct profile *scopes, GError **error)
{
    (void)error;
    return read_events(merge, scopes, keep_scope);
}

static bool read_calls(void *context, struct profile *calls, GError **error)
{
    struct scope_merge *merge = context;
    merge->origin = calls->process.monotonic_start;
    if (!folder_create_successor(&merge->builder, merge->session, calls, error) ||
        !folder_visit_profile(merge->scopes_path, read_scopes, merge, error) ||
        !read_events(merge, calls, write_call))
        return false;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, merge->threads);
    for (void *id, *pointer; g_hash_table_iter_next(&iterator, &id, &pointer);) {
        struct merged_thread *thread = pointer;
        write_scopes_until(merge, thread, UINT64_MAX);
        if (thread->name)
            builder_name_thread(merge->builder, GPOINTER_TO_UINT(id), 0, thread->name);
    }
    builder_describe(merge->builder, FACT_WITH_SCOPES, "yes");
    return true;
}

bool scope_merge(const struct session *session, const char *scopes, const char *calls,
                 GHashTable *clocks, GError **error)
{
    struct scope_merge merge = {session, scopes, clocks,
                                .threads = g_hash_table_new_full(NULL, NULL, NULL, destroy_thread),
                                .text = g_string_new(NULL)};
    spill_file_init(&merge.spill, session->folder);
    bool is_done = folder_visit_profile(calls, read_calls, &merge, error);
    g_hash_table_unref(merge.threads);
    g_string_free(merge.text, TRUE);
    is_done &= spill_file_finish(&merge.spill, error);
    return folder_close_successor(merge.builder, is_done, scopes, error) &&
           (unlink(calls) == 0 || FAIL_WITH_ERRNO(error, "remove", calls));
}
