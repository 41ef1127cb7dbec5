#include "tools/record/probes/profiles.h"

#include "tools/record/base/folder.h"
#include "tools/record/base/message.h"
#include "tools/record/base/program_title.h"
#include "tools/record/probes/diagnostics.h"
#include "tools/record/probes/nesting.h"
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
    char *path;
    uint64_t origin; /* the time that becomes 0 */
    uint64_t overhead;
    /* Each has a struct spill_array by thread id. */
    GHashTable *roots;  /* for nest(), where calls are estimated */
    GHashTable *clocks; /* for scope_merge() */
};

struct probed_profiles {
    const struct collector *collector;
    const struct session *session;
    GPtrArray *with_scopes; /* closed outputs */
    struct spill_file spill;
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
    g_hash_table_unref(output->roots);
    g_hash_table_unref(output->clocks);
    g_free(output->path);
    g_free(output);
}

struct probed_profiles *profiles_create(const struct collector *collector,
                                        const struct session *session)
{
    struct probed_profiles *profiles = g_new(struct probed_profiles, 1);
    *profiles = (struct probed_profiles){
        collector, session, .with_scopes = g_ptr_array_new_with_free_func(destroy_output)};
    spill_file_init(&profiles->spill, session->folder);
    return profiles;
}

void profiles_destroy(struct probed_profiles *profiles)
{
    if (!profiles)
        return;
    g_ptr_array_unref(profiles->with_scopes);
    spill_file_finish(&profiles->spill, NULL);
    g_clear_error(&profiles->failure);
    g_free(profiles);
}

static bool are_learned(const struct probed_profiles *profiles)
{
    return profiles->collector->planner.choice.is_learned;
}

static struct probed_output *find_output(struct probed_profiles *profiles,
                                         struct process_image *image)
{
    if (image->output)
        return image->output;
    const struct probe_settings *settings = profiles->collector->planner.choice.settings;
    struct probed_output *output = image->output = g_new(struct probed_output, 1);
    *output = (struct probed_output){
        .image = image,
        .origin = settings->counter ? 0 : image->start,
        .roots = g_hash_table_new_full(NULL, NULL, NULL, destroy_array),
        .clocks = g_hash_table_new_full(NULL, NULL, NULL, destroy_array),
    };
    return output;
}

static struct builder *find_builder(struct probed_profiles *profiles, struct process_image *image)
{
    struct probed_output *output = find_output(profiles, image);
    if (output->path)
        return output->builder;
    const struct probe_settings *settings = profiles->collector->planner.choice.settings;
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
    folder_create_profile(&output->builder, profiles->session->folder, &process,
                          &profiles->failure);
    output->path = g_strdup(output->builder ? builder_path(output->builder) : "");
    builder_describe(output->builder, FACT_PROBES,
                     settings->uses_uretprobes ? "uretprobes" : "uprobes");
    builder_describe(output->builder, MM_FACT_COSTS,
                     are_learned(profiles) ? MM_COSTS_PHASES : NULL);
    return output->builder;
}

static struct spill_array *find_array(struct probed_profiles *profiles, GHashTable *arrays,
                                      uint32_t thread, size_t record_size)
{
    struct spill_array *array = g_hash_table_lookup(arrays, GUINT_TO_POINTER(thread));
    if (!array) {
        array = g_new(struct spill_array, 1);
        spill_array_init(array, &profiles->spill, record_size);
        g_hash_table_insert(arrays, GUINT_TO_POINTER(thread), array);
    }
    return array;
}

static void write_event(struct probed_profiles *profiles, struct process_image *image,
                        const struct paired_event *paired, struct span span)
{
    struct builder *builder = find_builder(profiles, image);
    /* No learned probe sees an exception, so an inferred end is no news. */
    const bool is_estimate =
        paired->type == PAIRED_ESTIMATE || (are_learned(profiles) && paired->is_unfinished);
    const struct builder_event event = {
        builder_intern(builder, is_estimate ? MM_KIND_ESTIMATED : paired->kind),
        builder_intern(builder, paired->text), paired->thread};
    if (paired->type == PAIRED_INSTANT) {
        builder_add_instant(builder, &event, span.start);
        return;
    }
    if (are_learned(profiles))
        nest(find_array(profiles, find_output(profiles, image)->roots, paired->thread, sizeof span),
             &span);
    builder_add_interval(builder, &event, span.start, span.end,
                         paired->is_unfinished && !is_estimate);
}

void profiles_take_event(void *context, struct process_image *image,
                         const struct paired_event *event)
{
    struct probed_profiles *profiles = context;
    struct probed_output *output = find_output(profiles, image);
    const struct span span = {MAX(event->start, output->origin) - output->origin,
                              MAX(event->end, output->origin) - output->origin};
    switch (event->type) {
    case PAIRED_CLOCK:
        spill_array_append(
            find_array(profiles, output->clocks, event->thread, sizeof(struct clock_reading)),
            &(struct clock_reading){event->end, event->start});
        break;
    case PAIRED_THREAD_END:
        g_hash_table_remove(output->roots, GUINT_TO_POINTER(event->thread));
        if (event->text && event->thread != (uint32_t)image->process)
            builder_name_thread(output->builder, event->thread, 0, event->text);
        break;
    case PAIRED_OVERHEAD:
        output->overhead += span.end - span.start;
        builder_add_overhead(output->builder, event->thread, span.start, span.end);
        break;
    default:
        write_event(profiles, image, event, span);
    }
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
    const uint64_t life = output->image->end - output->image->start;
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

static void describe(struct probed_profiles *profiles, const struct probed_output *output)
{
    const struct collector *collector = profiles->collector;
    const struct kernel_side *kernel = collector->planner.kernel;
    const struct process_image *image = output->image;
    struct builder *builder = output->builder;
    builder_add_lost(builder, kernel_side_count_lost(kernel, image->number));
    g_autoptr(GPtrArray) skipped = diagnostics_list_skipped(image->modules, NULL);
    describe_names(builder, "skipped", skipped);
    const char *gap = explain_gap(profiles, image);
    builder_add_doubt(builder, BUILDER_INCOMPLETE, gap);
    profiles->shows_gap |= gap != NULL;
    if (kernel->state->counter_failures)
        builder_add_doubt(builder, BUILDER_INVALID, "a CPU's counter could not always be read");
    describe_overhead(profiles, output);
    if (image->uses_mmrec &&
        (collector->planner.choice.settings->counter ||
         (image->runs_on && (profiles->session->has_ended || profiles->session->request->process))))
        builder_add_doubt(builder, BUILDER_WARNING,
                          "this process's own scopes are in another profile, so the two "
                          "count some of the same work");
    const bool is_command =
        image->process == collector->root && image->is_last && profiles->session->has_ended;
    g_autofree char *status = is_command ? folder_spell_status(profiles->session->status) : NULL;
    builder_describe(builder, MM_FACT_EXIT_STATUS, status);
}

void profiles_end_image(void *context, struct process_image *image)
{
    struct probed_profiles *profiles = context;
    if (!image->is_launcher &&
        kernel_side_count_lost(profiles->collector->planner.kernel, image->number))
        find_builder(profiles, image);
    struct probed_output *output = g_steal_pointer(&image->output);
    if (!output)
        return;
    const bool has_profile = output->builder;
    if (has_profile)
        describe(profiles, output);
    const int failure = builder_close(g_steal_pointer(&output->builder));
    if (builder_is_full(failure))
        profiles->limit = failure;
    else if (failure)
        error_set(&profiles->failure, -failure, "cannot write %s: %s", output->path,
                  builder_explain(failure));
    if (has_profile && image->uses_mmrec && !profiles->collector->planner.choice.settings->counter)
        g_ptr_array_add(profiles->with_scopes, output);
    else
        destroy_output(output);
}

void profiles_stop(struct probed_profiles *profiles)
{
    const GPtrArray *images = profiles->collector->images;
    for (guint i = 0; i < images->len && !profiles->shows_gap; i++) {
        if (explain_gap(profiles, images->pdata[i])) {
            find_builder(profiles, images->pdata[i]);
            profiles_end_image(profiles, images->pdata[i]);
            break;
        }
    }
    if (profiles->limit)
        say("some probed calls could not be stored: %s; %sprobe less",
            builder_explain(profiles->limit),
            profiles->limit == -EFBIG ? "raise --max-size, or " : "");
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
