#include "tools/record/probes/profiles.h"

#include "counters/clock.h"
#include "recorder/lanes/profiler.h"
#include "recorder/store/control.h"
#include "tools/record/base/folder.h"
#include "tools/record/base/message.h"
#include "tools/record/base/program_title.h"
#include "tools/record/base/snapshot_requests.h"
#include "tools/record/ended/ended_profiles.h"
#include "tools/record/probes/call_writer.h"
#include "tools/record/probes/diagnostics.h"
#include "tools/record/probes/scope_merge.h"

enum {
    LONGEST_MEMBER = 100000,
    /* Past this share of a profile's time, the error in the probes' measured cost may show. */
    NOTABLE_PERCENT_OVERHEAD = 20,
    LEAST_NOTABLE_OVERHEAD = 1000 * 1000,
};

struct probed_output {
    const struct process_image *image;
    struct builder *builder; /* NULL if the profile could not be created, and once it is closed */
    struct call_writer *writer; /* likewise */
    char *path;
    bool is_late; /* as in struct ended_profile */
    uint64_t overhead;
    uint64_t lost;      /* as far as the profile has been told */
    GHashTable *clocks; /* for scope_merge(): a struct spill_array by thread id */
    /* Where its ring will have lost too much of what a trigger's snapshot is for, or 0. */
    uint64_t snapshot_position;
};

struct probed_profiles {
    struct collector *collector;
    const struct session *session;
    GHashTable *open;       /* the outputs that have a writer */
    GPtrArray *with_scopes; /* closed outputs */
    struct spill_file spill;
    uint64_t ring_size;        /* or 0 */
    uint64_t shortest_trigger; /* or MMREC_NO_TRIGGER */
    uint64_t snapshot_time;    /* of the hit at which a trigger's snapshot is due, or 0 */
    bool shows_gap;
    int limit; /* why a profile was full, or 0 */
    GError *failure;
};

static void destroy_array(void *array)
{
    spill_array_finish(array);
    g_free(array);
}

static void destroy_output(void *pointer)
{
    struct probed_output *output = pointer;
    g_hash_table_unref(output->clocks);
    g_free(output->path);
    g_free(output);
}

struct probed_profiles *profiles_create(struct collector *collector, const struct session *session)
{
    struct probed_profiles *profiles = g_new(struct probed_profiles, 1);
    const struct record_request *request = session->request;
    *profiles = (struct probed_profiles){
        collector,
        session,
        .open = g_hash_table_new(NULL, NULL),
        .with_scopes = g_ptr_array_new_with_free_func(destroy_output),
        .ring_size = request->keep_last ? request->keep_last : request_period_ring(request),
        .shortest_trigger = MMREC_NO_TRIGGER,
    };
    for (unsigned i = 0; i < request->triggers.count; i++)
        profiles->shortest_trigger =
            MIN(profiles->shortest_trigger, request->triggers.list[i].threshold);
    spill_file_init(&profiles->spill, session->folder);
    return profiles;
}

void profiles_destroy(struct probed_profiles *profiles)
{
    if (!profiles)
        return;
    g_hash_table_unref(profiles->open);
    g_ptr_array_unref(profiles->with_scopes);
    spill_file_finish(&profiles->spill, NULL);
    g_clear_error(&profiles->failure);
    g_free(profiles);
}

static bool are_learned(const struct probed_profiles *profiles)
{
    return profiles->collector->planner.choice.is_learned;
}

bool profiles_merge_scopes(const struct probed_profiles *profiles)
{
    return !profiles->ring_size && !profiles->collector->planner.choice.settings->counter;
}

static struct probed_output *find_output(struct process_image *image)
{
    if (image->output)
        return image->output;
    struct probed_output *output = image->output = g_new(struct probed_output, 1);
    *output = (struct probed_output){
        .image = image, .clocks = g_hash_table_new_full(NULL, NULL, NULL, destroy_array)};
    return output;
}

static void create_profile(struct probed_profiles *profiles, struct probed_output *output)
{
    if (output->path)
        return;
    const struct session *session = profiles->session;
    const struct process_image *image = output->image;
    const struct probe_settings *settings = profiles->collector->planner.choice.settings;
    const char *name = image->arguments ? image->arguments[0] : image->name;
    g_autofree char *program = program_name(*name ? name : "program", image->arguments);
    g_autofree char *command = image->arguments ? g_strjoinv(" ", image->arguments) : NULL;
    const struct builder_process process = {
        .program = program,
        .command = command,
        .counter = settings->counter,
        .id = (uint32_t)image->process,
        .monotonic_start = image->start,
        .budget = session->budget,
    };
    output->is_late = mmrec_budget_is_past_detail(session->budget);
    folder_create_profile(&output->builder, session->folder, &process, &profiles->failure);
    output->path = g_strdup(output->builder ? builder_path(output->builder) : "");
    if (!output->builder)
        return;
    const struct call_writer_options options = {settings->counter ? 0 : image->start,
                                                profiles->ring_size, session->request->period,
                                                are_learned(profiles), &profiles->spill};
    int failure;
    output->writer = call_writer_create(output->builder, &options, &failure);
    if (failure)
        error_set(&profiles->failure, -failure,
                  "cannot make room for the flight recorder in %s: %s", session->folder,
                  builder_explain(failure));
    g_hash_table_add(profiles->open, output);
    builder_describe(output->builder, FACT_PROBES,
                     settings->uses_uretprobes ? "uretprobes" : "uprobes");
    builder_describe(output->builder, MM_FACT_COSTS,
                     are_learned(profiles) ? MM_COSTS_PHASES : NULL);
}

/* Sums cannot be merged, so they need no readings. */
static void keep_clock(struct probed_profiles *profiles, const struct probed_output *output,
                       const struct paired_event *event)
{
    if (output->writer && call_writer_is_summing(output->writer))
        return;
    struct spill_array *array =
        g_hash_table_lookup(output->clocks, GUINT_TO_POINTER(event->thread));
    if (!array) {
        array = g_new(struct spill_array, 1);
        spill_array_init(array, &profiles->spill, sizeof(struct clock_reading));
        g_hash_table_insert(output->clocks, GUINT_TO_POINTER(event->thread), array);
    }
    spill_array_append(array, &(struct clock_reading){event->end, event->start});
}

/* Once the recording has stopped, the recording itself has what a snapshot would. */
static bool takes_triggers(const struct probed_profiles *profiles)
{
    return !profiles->collector->planner.kernel->state->is_stopped;
}

static void check_triggers(struct probed_profiles *profiles, struct probed_output *output,
                           const struct paired_event *event)
{
    const struct session *session = profiles->session;
    const uint64_t duration = event->end - event->start;
    if (duration < profiles->shortest_trigger || !takes_triggers(profiles) ||
        duration < mmrec_triggers_find(
                       &session->request->triggers, event->text,
                       (size_t)(strchrnul(event->text, MM_ARGUMENT_SEPARATOR) - event->text)) ||
        !snapshot_requests_add(session->snapshot_requests, true, MMREC_AFTERMATH))
        return;
    if (!profiles->snapshot_time)
        profiles->snapshot_time = event->end + event->lag + MMREC_AFTERMATH;
    if (!output->snapshot_position)
        output->snapshot_position =
            call_writer_ring_position(output->writer) + profiles->ring_size / 4;
}

void profiles_take_event(void *context, struct process_image *image,
                         const struct paired_event *event)
{
    struct probed_profiles *profiles = context;
    struct probed_output *output = find_output(image);
    if (event->type == PAIRED_CLOCK) {
        keep_clock(profiles, output, event);
        return;
    }
    struct paired_event stored = *event;
    if (event->type == PAIRED_OVERHEAD)
        output->overhead += event->end - event->start;
    else if (event->type != PAIRED_THREAD_END)
        create_profile(profiles, output);
    else if (event->thread == (uint32_t)image->process)
        stored.text = NULL;
    if (!output->writer)
        return;
    call_writer_take(output->writer, &stored);
    if (event->type == PAIRED_INTERVAL || event->type == PAIRED_ESTIMATE)
        check_triggers(profiles, output, event);
}

static void save_snapshot(struct probed_profiles *profiles)
{
    profiles->snapshot_time = 0;
    if (takes_triggers(profiles))
        profiles->session->save_snapshot(profiles->session->driver);
}

/* One batch of hits may fill the ring many times over, so a snapshot cannot wait for its end. */
void profiles_end_hit(void *context, struct process_image *image)
{
    struct probed_profiles *profiles = context;
    const struct probed_output *output = image->output;
    if (profiles->snapshot_time &&
        (profiles->collector->paired_until >= profiles->snapshot_time ||
         (output && output->snapshot_position &&
          call_writer_ring_position(output->writer) >= output->snapshot_position)))
        save_snapshot(profiles);
}

/* A long list goes on in NAME_2, NAME_3 and so on. */
static void describe_names(struct builder *builder, const char *member, const GPtrArray *names)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0, part = 1; i < names->len; i++) {
        g_string_append_printf(text, "%s%s", text->len ? "; " : "", (const char *)names->pdata[i]);
        if (text->len < LONGEST_MEMBER && i + 1 < names->len)
            continue;
        g_autofree char *name =
            part > 1 ? g_strdup_printf("%s_%u", member, part) : g_strdup(member);
        builder_describe(builder, name, text->str);
        g_string_truncate(text, 0);
        part++;
    }
}

/* Why some of an image's calls may not have been seen, or NULL. Learned probes promise only some.
 */
static const char *explain_gap(const struct probed_profiles *profiles,
                               const struct process_image *image)
{
    if (image->is_launcher || are_learned(profiles))
        return NULL;
    if (image->failure)
        return "some of its probes could not be attached";
    if (image->is_late)
        return "it was not traced, so it ran for a moment before all its probes were in place";
    if (image->is_leaderless)
        return "its main thread ended before the others, after which the kernel places no probes "
               "in it; make the main thread wait";
    if (image->runs_on && profiles->session->has_ended)
        return "it was still running after the command had ended; make the command wait for it";
    if (profiles->collector->planner.kernel->state->lost_notices)
        return "the collector lost track of some processes or libraries";
    return NULL;
}

static void describe_overhead(const struct probed_profiles *profiles,
                              const struct probed_output *output)
{
    const struct collector *collector = profiles->collector;
    const struct process_image *image = output->image;
    const uint64_t life = (image->end ? image->end : collector->paired_until) - image->start;
    if (!collector->is_calibrated && !are_learned(profiles))
        builder_add_doubt(output->builder, BUILDER_WARNING,
                          "the probes' own cost could not be measured, so it is in the functions'");
    else if (!collector->planner.choice.settings->counter &&
             output->overhead >= MAX(LEAST_NOTABLE_OVERHEAD, life / 100 * NOTABLE_PERCENT_OVERHEAD))
        builder_add_doubt(
            output->builder, BUILDER_WARNING,
            "the probes' own cost is taken out, but varies by a microsecond or so a "
            "call, so the times of calls that short, and of their callers, are rough");
}

/* Whether an image that uses libmmrec gets one profile. The scopes may have been added up wherever
 * the calls have, since both have the same limits. */
static bool will_merge(const struct probed_profiles *profiles, const struct probed_output *output)
{
    const struct process_image *image = output->image;
    return profiles_merge_scopes(profiles) && !call_writer_is_summing(output->writer) &&
           image->end - image->start < MMREC_LAST_DETAIL_TIME;
}

/* What snapshots and periods need too. It may be said again. */
static void describe_so_far(struct probed_profiles *profiles, struct probed_output *output)
{
    const struct kernel_side *kernel = profiles->collector->planner.kernel;
    const struct process_image *image = output->image;
    struct builder *builder = output->builder;
    const uint64_t lost = MAX(kernel_side_count_lost(kernel, image->number), output->lost);
    builder_add_lost(builder, lost - output->lost);
    output->lost = lost;
    const char *gap = explain_gap(profiles, image);
    builder_add_doubt(builder, BUILDER_INCOMPLETE, gap);
    profiles->shows_gap |= gap != NULL;
    if (kernel->state->counter_failures)
        builder_add_doubt(builder, BUILDER_INVALID, "a CPU's counter could not always be read");
    describe_overhead(profiles, output);
    if (image->uses_mmrec &&
        (!will_merge(profiles, output) ||
         (image->runs_on && (profiles->session->has_ended || profiles->session->request->process))))
        builder_add_doubt(builder, BUILDER_WARNING,
                          "this process's own scopes are in another profile, so the two "
                          "count some of the same work");
}

static void describe(struct probed_profiles *profiles, struct probed_output *output)
{
    const struct process_image *image = output->image;
    g_autoptr(GPtrArray) skipped = diagnostics_list_skipped(image->modules, NULL);
    describe_names(output->builder, "skipped", skipped);
    describe_so_far(profiles, output);
    const bool is_command = image->process == profiles->collector->root && image->is_last &&
                            profiles->session->has_ended;
    g_autofree char *status = is_command ? folder_spell_status(profiles->session->status) : NULL;
    builder_describe(output->builder, MM_FACT_EXIT_STATUS, status);
}

static void close_profile(struct probed_profiles *profiles, struct probed_output *output)
{
    g_hash_table_remove(profiles->open, output);
    g_clear_pointer(&output->writer, call_writer_destroy);
    const uint64_t charged =
        mmrec_frontier_file(builder_profiler(output->builder)->store.header->frontier);
    const int failure = builder_close(g_steal_pointer(&output->builder));
    if (builder_is_full(failure))
        profiles->limit = failure;
    else if (failure)
        error_set(&profiles->failure, -failure, "cannot write %s: %s", output->path,
                  builder_explain(failure));
    ended_profiles_add(profiles->session->ended,
                       (struct ended_profile){g_strdup(output->path),
                                              (uint32_t)output->image->process, charged,
                                              output->is_late});
}

void profiles_end_image(void *context, struct process_image *image)
{
    struct probed_profiles *profiles = context;
    if (!image->is_launcher &&
        kernel_side_count_lost(profiles->collector->planner.kernel, image->number))
        create_profile(profiles, find_output(image));
    struct probed_output *output = g_steal_pointer(&image->output);
    if (!output)
        return;
    if (output->snapshot_position)
        save_snapshot(profiles);
    const bool merges = output->builder && image->uses_mmrec && will_merge(profiles, output);
    if (output->builder) {
        describe(profiles, output);
        close_profile(profiles, output);
    }
    if (merges)
        g_ptr_array_add(profiles->with_scopes, output);
    else
        destroy_output(output);
}

bool profiles_save(struct probed_profiles *profiles, const char *folder, bool is_period,
                   GError **error)
{
    if (!profiles)
        return true;
    int failure = 0;
    GHashTableIter outputs;
    g_hash_table_iter_init(&outputs, profiles->open);
    for (void *pointer; g_hash_table_iter_next(&outputs, &pointer, NULL);) {
        struct probed_output *output = pointer;
        pthread_mutex_lock(&profiles->collector->lock);
        collector_report_progress(profiles->collector, output->image);
        describe_so_far(profiles, output);
        pthread_mutex_unlock(&profiles->collector->lock);
        const int result =
            call_writer_save(output->writer, folder, is_period, profiles->collector->paired_until);
        failure = failure ? failure : result;
        output->snapshot_position = is_period ? output->snapshot_position : 0;
    }
    profiles->snapshot_time = is_period ? profiles->snapshot_time : 0;
    return !failure ||
           FAIL(error, -failure, "cannot write a profile: %s", builder_explain(failure));
}

void profiles_stop(struct probed_profiles *profiles)
{
    const GPtrArray *images = profiles->collector->images;
    for (guint i = 0; i < images->len && !profiles->shows_gap; i++) {
        if (explain_gap(profiles, images->pdata[i])) {
            create_profile(profiles, find_output(images->pdata[i]));
            profiles_end_image(profiles, images->pdata[i]);
            break;
        }
    }
    if (profiles->limit)
        say("some probed calls could not be stored: %s; probe less",
            builder_explain(profiles->limit));
}

bool profiles_finish(struct probed_profiles *profiles, GError **error)
{
    if (profiles->failure) {
        g_propagate_error(error, g_steal_pointer(&profiles->failure));
        return false;
    }
    const struct session *session = profiles->session;
    g_autoptr(GArray) own_profiles =
        profiles->with_scopes->len ? folder_find_own_profiles(session->folder, NULL) : NULL;
    for (guint i = 0; i < profiles->with_scopes->len; i++) {
        const struct probed_output *output = profiles->with_scopes->pdata[i];
        const struct process_image *image = output->image;
        const struct own_profile *own = folder_match_own_profile(
            own_profiles, (uint32_t)image->process, image->start, image->end);
        if (own && own->has_sums)
            say("%s has scopes that were added up or overwritten, so it stays apart from the "
                "probes' profile, and the two count some of the same work",
                own->path);
        else if (own && own->is_closed && own->is_in_wall_time &&
                 !scope_merge(session, own->path, output->path, output->clocks, error))
            return false;
    }
    return !profiles->spill.failure ||
           FAIL(error, profiles->spill.failure, "cannot write to %s: %s", session->folder,
                strerror(profiles->spill.failure));
}
