/* Writes each image's events, and says in its profile whatever keeps it from being the whole
 * truth. */
#include "tools/record/probes/profiles.h"

#include <stdio.h>
#include <unistd.h>

#include "bpf/pairing.h"
#include "decoder/base/error.h"
#include "tools/record/base/folder.h"
#include "tools/record/base/own_profiles.h"
#include "tools/record/base/program_title.h"
#include "tools/record/probes/diagnostics.h"
#include "tools/record/probes/scope_merge.h"

enum {
    LONGEST_MEMBER = 100000
};

struct output {
    const struct collector *collector;
    const struct image *image;
    const struct own_profile *own; /* or NULL */
    const int *status;             /* or NULL */
    struct builder *builder;
    uint64_t origin;                 /* the time that becomes 0 */
    struct scope_merge *scope_merge; /* or NULL */
};

static void take_event(void *context, const struct paired_event *paired)
{
    struct output *output = context;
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
    if (output->scope_merge)
        scope_merge_add(output->scope_merge, &event, paired->ends_at_jump);
    else
        timed_event_write(&event, builder);
}

/* A long list goes on in NAME_2, NAME_3 and so on. */
static void describe_names(struct output *output, const char *member, const GPtrArray *names)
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
static const char *explain_gap(const struct collector *collector, const struct image *image)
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

static void describe(struct output *output)
{
    const struct planner *planner = &output->collector->planner;
    const struct image *image = output->image;
    struct builder *builder = output->builder;
    builder_add_lost(builder, kernel_count_lost(planner->kernel, image->number) +
                                  spool_totals(output->collector->spool, image->number).lost);
    builder_describe(builder, "probes",
                     planner->choice.settings->uses_uretprobes ? "uretprobes" : "uprobes");
    g_autoptr(GPtrArray) dropped = findings_list_dropped(planner, image->modules);
    g_autoptr(GPtrArray) skipped = findings_list_skipped(image->modules, NULL);
    describe_names(output, "dropped", dropped);
    describe_names(output, "skipped", skipped);
    builder_add_doubt(builder, BUILDER_INCOMPLETE, explain_gap(output->collector, image));
    if (planner->kernel->state->counter_failures)
        builder_add_doubt(builder, BUILDER_INVALID, "a CPU's counter could not always be read");
    if (output->own && !output->scope_merge)
        builder_add_doubt(builder, BUILDER_WARNING,
                          "this process's own scopes are in another profile, so the two "
                          "count some of the same work");
    g_autofree char *status = output->status ? folder_spell_status(*output->status) : NULL;
    builder_describe(builder, MM_FACT_EXIT_STATUS, status);
}

static bool write_profile(struct output *output, const char *folder, GError **error)
{
    const struct collector *collector = output->collector;
    const struct probe_settings *settings = collector->planner.choice.settings;
    const struct image *image = output->image;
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
    int failure = builder_create(&output->builder, folder, &process);
    if (failure)
        return FAIL(error, -failure, "cannot create a profile in %s: %s", folder,
                    builder_explain(failure));
    g_autofree char *path = g_strdup(builder_path(output->builder));
    const struct own_profile *own = output->own;
    if (own && own->is_closed && own->is_in_wall_time && !settings->counter)
        output->scope_merge = scope_merge_start(own->path, folder, output->builder, output->origin);
    bool knows_end = !settings->counter && !spool_totals(collector->spool, image->number).failure;
    bool was_read = pairing_replay(collector->spool, &collector->planner, image,
                                   knows_end ? image->end : 0, take_event, output);
    describe(output);
    if (output->scope_merge && !scope_merge_finish(output->scope_merge, error)) {
        builder_close(output->builder);
        unlink(path);
        return false;
    }
    failure = builder_close(output->builder);
    if (!was_read)
        failure = -EIO;
    if (failure && !builder_is_full(failure))
        return FAIL(error, -failure, "cannot write %s: %s", path, builder_explain(failure));
    return !output->scope_merge || rename(path, output->own->path) == 0 ||
           FAIL(error, errno, "cannot replace %s: %s", output->own->path, g_strerror(errno));
}

static bool has_events(const struct collector *collector, const struct image *image)
{
    struct spool_totals totals = spool_totals(collector->spool, image->number);
    return !image->is_launcher && (totals.events || totals.lost ||
                                   kernel_count_lost(collector->planner.kernel, image->number));
}

/* The image that gets an empty profile, because no other would show that calls may be missing from
 * the recording. NULL if none has to. */
static const struct image *find_witness(const struct collector *collector)
{
    const struct image *witness = NULL;
    for (guint i = 0; i < collector->images->len; i++) {
        const struct image *image = collector->images->pdata[i];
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
    g_autoptr(GArray) own_profiles = own_profiles_find(folder, NULL);
    const struct image *witness = find_witness(collector);
    const struct image *command = collector->images->pdata[0];
    for (guint i = 0; i < collector->images->len; i++)
        if (((const struct image *)collector->images->pdata[i])->process == command->process)
            command = collector->images->pdata[i];

    for (guint i = 0; i < collector->images->len; i++) {
        const struct image *image = collector->images->pdata[i];
        if (!has_events(collector, image) && image != witness)
            continue;
        struct output output = {.collector = collector,
                                .image = image,
                                .own = own_profiles_match(own_profiles, (uint32_t)image->process,
                                                          image->start, image->end),
                                .status = image == command ? status : NULL};
        if (!write_profile(&output, folder, error))
            return false;
    }
    return true;
}
