#include "tools/record/probes/profiles.h"

#include <stdio.h>
#include <unistd.h>

#include "analyzers/edit/provenance.h"
#include "bpf/pairing.h"
#include "decoder/base/error.h"
#include "decoder/model/model.h"
#include "recorder/offline/builder.h"
#include "tools/record/base/folder.h"
#include "tools/record/base/program_title.h"
#include "tools/record/base/spill.h"
#include "tools/record/probes/diagnostics.h"

/* The scope merge combines a process's probed calls with what it has recorded through libmmrec.
 *
 * Merges two streams of events for each thread, both in the order of their ends.
 *
 * Each stream nests, but a scope may begin inside a probed call and end outside it, or seem to by
 * the microsecond in which the two clocks can differ. Then the later interval's start is moved to
 * the nearer end of the one that it overlaps:
 *
 *      [ earlier ]                 [ earlier ]               [ earlier ]
 *        [ later    ]   becomes    [ later      ]   but             [ later ]   loses its head.
 */

/* An event whose times count from the start of the builder's profile. */
struct timed_event {
    struct builder_event event;
    uint64_t start;
    uint64_t end; /* equal to `start`, except for an interval */
    int64_t value;
    uint8_t type; /* of enum event_type */
    bool is_untimed, is_unfinished, is_scope;
};

enum {
    CLOCK_TOLERANCE = 2000
};

struct root_interval {
    uint64_t start, end;
};

struct merged_thread {
    struct spill_array events; /* of struct timed_event */
    uint64_t next;
    struct spill_array
        roots; /* of struct root_interval: the intervals written so far with no parent yet */
    char *name;
};

struct scope_merge {
    struct builder *builder;
    uint64_t origin;
    struct spill_file spill;
    GHashTable *threads; /* by thread id */
};

static void timed_event_write(const struct timed_event *timed, struct builder *builder)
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

static void destroy_merged_thread(void *pointer)
{
    struct merged_thread *merged = pointer;
    spill_array_finish(&merged->events);
    spill_array_finish(&merged->roots);
    g_free(merged->name);
    g_free(merged);
}

static struct merged_thread *find_merged_thread(struct scope_merge *merge, uint32_t thread)
{
    struct merged_thread *merged = g_hash_table_lookup(merge->threads, GUINT_TO_POINTER(thread));
    if (!merged) {
        merged = g_new0(struct merged_thread, 1);
        spill_array_init(&merged->events, &merge->spill, sizeof(struct timed_event));
        spill_array_init(&merged->roots, &merge->spill, sizeof(struct root_interval));
        g_hash_table_insert(merge->threads, GUINT_TO_POINTER(thread), merged);
    }
    return merged;
}

static uint64_t shift(const struct scope_merge *merge, const struct profile *profile, uint64_t time)
{
    return MAX(profile->process.monotonic_start + time, merge->origin) - merge->origin;
}

static void keep(struct scope_merge *merge, struct profile *profile, const struct event *event,
                 GString *text)
{
    struct arguments arguments = profile_arguments(profile, event);
    g_string_assign(text, names_text(&profile->catalog->labels, event->label));
    for (const char *argument; (argument = arguments_next(&arguments));)
        g_string_append(g_string_append_c(text, MM_ARGUMENT_SEPARATOR), argument);
    const char *kind = catalog_kind(profile->catalog, event->kind)->name;
    const struct timed_event kept = {
        .event = {builder_intern(merge->builder, kind), builder_intern(merge->builder, text->str),
                  profile_thread(profile, event->thread)->id},
        .start = shift(merge, profile, event->start),
        .end = shift(merge, profile, event_last_time(event)),
        .value = event->value,
        .type = event->type,
        .is_untimed = event->is_untimed,
        .is_unfinished = event->is_unfinished,
        .is_scope = strcmp(kind, MM_KIND_SCOPE) == 0,
    };
    spill_array_append(&find_merged_thread(merge, kept.event.thread)->events, &kept);
}

static bool load(void *context, struct profile *profile, GError **error)
{
    (void)error;
    struct scope_merge *merge = context;
    g_autoptr(GString) text = g_string_new(NULL);
    profile_rewind(profile, FORWARD);
    for (struct batch batch; profile_read(profile, &batch);)
        for (size_t i = 0; i < batch.count; i++)
            keep(merge, profile, &batch.events[i], text);
    if (profile->error)
        return false;
    for (guint i = 0; i < profile->threads->len; i++) {
        const struct thread *thread = profile_thread(profile, i);
        find_merged_thread(merge, thread->id)->name = g_strdup(thread->name);
    }
    provenance_copy(profile, merge->builder);
    return true;
}

static bool destroy_scope_merge(struct scope_merge *merge, GError **error)
{
    g_hash_table_unref(merge->threads);
    const bool is_whole = spill_file_finish(&merge->spill, error);
    g_free(merge);
    return is_whole;
}

/* Reads a whole profile, and passes its losses and doubts on to the builder, whose time 0 is
 * `origin` on CLOCK_MONOTONIC. What does not fit in memory waits in `folder`. NULL on failure. */
static struct scope_merge *scope_merge_start(const char *path, const char *folder,
                                             struct builder *builder, uint64_t origin)
{
    struct scope_merge *merge = g_new(struct scope_merge, 1);
    *merge = (struct scope_merge){
        builder, origin, .threads = g_hash_table_new_full(NULL, NULL, NULL, destroy_merged_thread)};
    spill_file_init(&merge->spill, folder);
    if (folder_visit_profile(path, load, merge, NULL))
        return merge;
    destroy_scope_merge(merge, NULL);
    return NULL;
}

static void nest(struct spill_array *roots, struct timed_event *event)
{
    for (; roots->length; roots->length--) {
        const struct root_interval root = *(const struct root_interval *)spill_array_last(roots);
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
    spill_array_append(roots, &(struct root_interval){event->start, event->end});
}

static void write_nested(struct scope_merge *merge, struct merged_thread *merged,
                         struct timed_event event)
{
    if (event.type == EVENT_INTERVAL)
        nest(&merged->roots, &event);
    timed_event_write(&event, merge->builder);
}

/* Returns the first own event that is left, or NULL. */
static const struct timed_event *write_own_until(struct scope_merge *merge,
                                                 struct merged_thread *merged, uint64_t end)
{
    const struct timed_event *own;
    for (; (own = spill_array_at(&merged->events, merged->next)) && own->end <= end; merged->next++)
        write_nested(merge, merged, *own);
    return own;
}

/* Writes a probed event, after the own events of its thread that end before it. `ends_at_jump` is
 * as in struct paired_event. */
static void scope_merge_add(struct scope_merge *merge, const struct timed_event *event,
                            bool ends_at_jump)
{
    struct merged_thread *merged = find_merged_thread(merge, event->event.thread);
    const struct timed_event *next = write_own_until(merge, merged, event->end);
    struct timed_event call = *event;
    /* A function that ends its scope by a tail call has left its probes behind, but it cannot
     * have returned before the scope ends. */
    if (ends_at_jump && next && !next->is_unfinished && next->is_scope &&
        next->start >= call.start && next->start < call.end) {
        call.end = next->end;
        call.is_unfinished = false;
        write_own_until(merge, merged, call.end);
    }
    write_nested(merge, merged, call);
}

/* Writes the own events that are left, and frees the merge. False if any were lost on the way. */
static bool scope_merge_finish(struct scope_merge *merge, GError **error)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, merge->threads);
    for (void *thread, *pointer; g_hash_table_iter_next(&iterator, &thread, &pointer);) {
        struct merged_thread *merged = pointer;
        write_own_until(merge, merged, UINT64_MAX);
        if (merged->name)
            builder_name_thread(merge->builder, GPOINTER_TO_UINT(thread), 0, merged->name);
    }
    return destroy_scope_merge(merge, error);
}

/* The profiles */

enum {
    LONGEST_MEMBER = 100000
};

struct probed_output {
    const struct collector *collector;
    const struct process_image *image;
    const struct own_profile *own; /* or NULL */
    const int *status;             /* or NULL */
    struct builder *builder;
    uint64_t origin;           /* the time that becomes 0 */
    struct scope_merge *merge; /* or NULL */
};

static void take_event(void *context, const struct paired_event *paired)
{
    struct probed_output *output = context;
    struct builder *builder = output->builder;
    if (paired->type == PAIRED_THREAD_NAME) {
        if (paired->thread != (uint32_t)output->image->process)
            builder_name_thread(builder, paired->thread, 0, paired->text);
        return;
    }
    const struct timed_event event = {
        .event = {builder_intern(builder, paired->kind), builder_intern(builder, paired->text),
                  paired->thread},
        .start = MAX(paired->start, output->origin) - output->origin,
        .end = MAX(paired->end, output->origin) - output->origin,
        .type = paired->type == PAIRED_INSTANT ? EVENT_INSTANT : EVENT_INTERVAL,
        .is_unfinished = paired->is_unfinished,
    };
    if (output->merge)
        scope_merge_add(output->merge, &event, paired->ends_at_jump);
    else
        timed_event_write(&event, builder);
}

/* A long list goes on in NAME_2, NAME_3 and so on. */
static void describe_names(struct probed_output *output, const char *member, const GPtrArray *names)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0, part = 1; i < names->len; i++) {
        g_string_append_printf(text, "%s%s", text->len ? "; " : "", (const char *)names->pdata[i]);
        if (text->len < LONGEST_MEMBER && i + 1 < names->len)
            continue;
        g_autofree char *name =
            part > 1 ? g_strdup_printf("%s_%u", member, part) : g_strdup(member);
        builder_describe(output->builder, name, text->str);
        g_string_truncate(text, 0);
        part++;
    }
}

/* Why some of an image's calls may not have been seen, or NULL. */
static const char *explain_gap(const struct collector *collector, const struct process_image *image)
{
    if (image->failure)
        return "some of its probes could not be attached";
    if (image->is_late)
        return "it was not traced, so it ran for a moment before all its probes were in place";
    if (image->is_leaderless)
        return "its main thread ended before the others, after which the kernel places no probes "
               "in it; make the main thread wait";
    if (collector->planner.kernel->state->lost_notices)
        return "the collector lost track of some processes or libraries";
    return NULL;
}

static void describe(struct probed_output *output)
{
    const struct planner *planner = &output->collector->planner;
    const struct process_image *image = output->image;
    struct builder *builder = output->builder;
    builder_add_lost(builder, kernel_side_count_lost(planner->kernel, image->number) +
                                  hit_spool_totals(output->collector->spool, image->number).lost);
    builder_describe(builder, "probes",
                     planner->choice.settings->uses_uretprobes ? "uretprobes" : "uprobes");
    g_autoptr(GPtrArray) dropped = diagnostics_list_dropped(planner, image->modules);
    g_autoptr(GPtrArray) skipped = diagnostics_list_skipped(image->modules, NULL);
    describe_names(output, "dropped", dropped);
    describe_names(output, "skipped", skipped);
    builder_add_doubt(builder, BUILDER_INCOMPLETE, explain_gap(output->collector, image));
    if (planner->kernel->state->counter_failures)
        builder_add_doubt(builder, BUILDER_INVALID, "a CPU's counter could not always be read");
    if (output->own && !output->merge)
        builder_add_doubt(builder, BUILDER_WARNING,
                          "this process's own scopes are in another profile, so the two "
                          "count some of the same work");
    g_autofree char *status = output->status ? folder_spell_status(*output->status) : NULL;
    builder_describe(builder, MM_FACT_EXIT_STATUS, status);
}

static bool write_profile(struct probed_output *output, const char *folder, GError **error)
{
    const struct collector *collector = output->collector;
    const struct probe_settings *settings = collector->planner.choice.settings;
    const struct process_image *image = output->image;
    g_autofree char *program =
        program_name(image->arguments ? image->arguments[0] : "program", image->arguments);
    g_autofree char *command = image->arguments ? g_strjoinv(" ", image->arguments) : NULL;
    const struct builder_process process = {
        .program = program,
        .command = command,
        .counter = settings->counter,
        .id = (uint32_t)image->process,
        .monotonic_start = image->start,
        .max_size = settings->max_size,
    };
    output->origin = settings->counter ? 0 : image->start;
    if (!folder_create_profile(&output->builder, folder, &process, error))
        return false;
    g_autofree char *path = g_strdup(builder_path(output->builder));
    const struct own_profile *own = output->own;
    if (own && own->is_closed && own->is_in_wall_time && !settings->counter)
        output->merge = scope_merge_start(own->path, folder, output->builder, output->origin);
    bool knows_end =
        !settings->counter && !hit_spool_totals(collector->spool, image->number).failure;
    bool was_read = pairing_replay(collector->spool, &collector->planner, image,
                                   knows_end ? image->end : 0, take_event, output);
    describe(output);
    if (output->merge && !scope_merge_finish(output->merge, error)) {
        builder_close(output->builder);
        unlink(path);
        return false;
    }
    int failure = builder_close(output->builder);
    if (!was_read)
        failure = -EIO;
    if (failure && !builder_is_full(failure))
        return FAIL(error, -failure, "cannot write %s: %s", path, builder_explain(failure));
    return !output->merge || rename(path, output->own->path) == 0 ||
           FAIL(error, errno, "cannot replace %s: %s", output->own->path, strerror(errno));
}

static bool has_events(const struct collector *collector, const struct process_image *image)
{
    struct hit_spool_totals totals = hit_spool_totals(collector->spool, image->number);
    return !image->is_launcher &&
           (totals.events || totals.lost ||
            kernel_side_count_lost(collector->planner.kernel, image->number));
}

/* The image that gets an empty profile, because no other would show that calls may be missing from
 * the recording. NULL if none has to. */
static const struct process_image *find_witness(const struct collector *collector)
{
    const struct process_image *witness = NULL;
    for (guint i = 0; i < collector->images->len; i++) {
        const struct process_image *image = collector->images->pdata[i];
        if (image->is_launcher || image->has_own_scopes || !explain_gap(collector, image))
            continue;
        if (has_events(collector, image))
            return NULL;
        witness = witness ? witness : image;
    }
    return witness;
}

bool profiles_write(const struct collector *collector, const char *folder, const int *status,
                    GError **error)
{
    g_autoptr(GArray) own_profiles = folder_find_own_profiles(folder, NULL);
    const struct process_image *witness = find_witness(collector);
    const struct process_image *command = collector->images->pdata[0];
    for (guint i = 0; i < collector->images->len; i++)
        if (((const struct process_image *)collector->images->pdata[i])->process ==
            command->process)
            command = collector->images->pdata[i];

    for (guint i = 0; i < collector->images->len; i++) {
        const struct process_image *image = collector->images->pdata[i];
        if (!has_events(collector, image) && image != witness)
            continue;
        struct probed_output output = {.collector = collector,
                                       .image = image,
                                       .own = folder_match_own_profile(own_profiles,
                                                                       (uint32_t)image->process,
                                                                       image->start, image->end),
                                       .status = image == command ? status : NULL};
        if (!write_profile(&output, folder, error))
            return false;
    }
    return true;
}
