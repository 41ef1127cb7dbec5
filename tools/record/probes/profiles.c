/* Writes each image's events, and says in its profile whatever keeps it from being the whole
 * truth. */
#include "tools/record/probes/profiles.h"

#include <stdio.h>

#include "bpf/pairing.h"
#include "decoder/error.h"
#include "tools/record/folder.h"
#include "tools/record/message.h"
#include "tools/record/probes/findings.h"
#include "tools/record/probes/own_scopes.h"

enum {
    LONGEST_MEMBER = 100000
};

struct output {
    const struct collector *collector;
    const struct image *image;
    const struct own_profile *own; /* or NULL */
    const int *status;             /* or NULL */
    struct writer writer;
    struct weave *weave; /* or NULL */
};

static void take_event(void *context, const struct paired_event *paired)
{
    struct output *output = context;
    struct timed_event event = {
        .kind = paired->kind,
        .text = paired->text,
        .start = paired->start,
        .end = paired->end,
        .thread = paired->thread,
        .type = paired->type == PAIRED_INSTANT ? EVENT_INSTANT : EVENT_INTERVAL,
        .is_unfinished = paired->is_unfinished,
        .ends_at_jump = paired->ends_at_jump,
    };
    if (paired->type != PAIRED_THREAD_NAME && output->weave)
        weave_add(output->weave, &event);
    else if (paired->type != PAIRED_THREAD_NAME)
        writer_add(&output->writer, &event);
    else if (paired->thread != (uint32_t)output->image->process)
        mmrec_record_thread_name(output->writer.profiler, paired->thread, paired->text);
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
        mmrec_profiler_describe(output->writer.profiler, name, text->str);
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

static void describe(struct output *output, bool are_scopes_complete)
{
    const struct planner *planner = &output->collector->planner;
    const struct image *image = output->image;
    struct mmrec_profiler *profiler = output->writer.profiler;
    mmrec_profiler_add_lost(profiler,
                            kernel_count_lost(planner->kernel, image->number) +
                                spool_totals(output->collector->spool, image->number).lost);
    mmrec_profiler_describe(profiler, "probes",
                            planner->choice.settings->uses_uretprobes ? "uretprobes" : "uprobes");
    g_autoptr(GPtrArray) dropped = findings_list_dropped(planner, image->modules);
    g_autoptr(GPtrArray) skipped = findings_list_skipped(image->modules, NULL);
    describe_names(output, "dropped", dropped);
    describe_names(output, "skipped", skipped);
    const char *gap = explain_gap(output->collector, image);
    if (gap || !are_scopes_complete)
        mmrec_profiler_describe(profiler, "incomplete",
                                gap ? gap : "its own recording was not closed");
    if (planner->kernel->state->counter_failures)
        mmrec_profiler_describe(profiler, "invalid", "a CPU's counter could not always be read");
    if (output->own && !output->weave)
        mmrec_profiler_describe(profiler, "warning",
                                "this process's own scopes are in another profile, so the two "
                                "count some of the same work");
    g_autofree char *status = output->status ? folder_spell_status(*output->status) : NULL;
    if (status)
        mmrec_profiler_describe(profiler, "exit_status", status);
}

static const char *name_of(const struct image *image)
{
    return image->name ? image->name : "program";
}

static bool write_profile(struct output *output, const char *folder, GError **error)
{
    const struct collector *collector = output->collector;
    const struct probe_settings *settings = collector->planner.choice.settings;
    const struct image *image = output->image;
    struct mmrec_options options = {
        .counter = settings->counter,
        .max_size = settings->max_size,
        .program = name_of(image),
        .command = image->command ? image->command : "",
        .process_id = (uint64_t)image->process,
        .monotonic_start = image->start,
    };
    int failure =
        writer_open(&output->writer, folder, options, settings->counter ? 0 : image->start);
    if (failure)
        return FAIL(error, -failure, "cannot create a profile in %s: %s", folder,
                    g_strerror(-failure));
    g_autofree char *path = g_strdup(mmrec_profiler_path(output->writer.profiler));
    if (output->own && output->own->can_be_woven && !settings->counter)
        output->weave = weave_start(output->own->path, &output->writer, NULL);
    bool knows_end = !settings->counter && !spool_totals(collector->spool, image->number).failure;
    bool was_read = pairing_replay(collector->spool, &collector->planner, image,
                                   knows_end ? image->end : 0, take_event, output);
    describe(output, !output->weave || weave_finish(output->weave));
    failure = writer_close(&output->writer);
    if (!was_read)
        failure = -EIO;
    /* What went past --max-size is counted in the profile as lost. */
    if (failure && failure != -EFBIG)
        return FAIL(error, -failure, "cannot write %s: %s", path, g_strerror(-failure));
    return !output->weave || rename(path, output->own->path) == 0 ||
           FAIL(error, errno, "cannot replace %s: %s", output->own->path, g_strerror(errno));
}

static const struct own_profile *find_own(const GArray *profiles, const struct image *image)
{
    for (guint i = 0; i < profiles->len; i++) {
        const struct own_profile *own = &g_array_index(profiles, struct own_profile, i);
        if (own->process == (uint32_t)image->process && own->start >= image->start &&
            own->start <= image->end)
            return own;
    }
    return NULL;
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

bool profiles_write(const struct collector *collector, const char *folder, const int *status)
{
    g_autoptr(GArray) own_profiles = own_scopes_find(folder);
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
                                .own = find_own(own_profiles, image),
                                .status = image == command ? status : NULL};
        g_autoptr(GError) error = NULL;
        if (!write_profile(&output, folder, &error)) {
            say("%s", error->message);
            return false;
        }
    }
    return true;
}
