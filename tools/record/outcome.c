/* Completes a recording, and sums it up. */
#include "tools/record/outcome.h"

#include <inttypes.h>
#include <unistd.h>

#include "decoder/input/inputs.h"
#include "recorder/format/format.h"
#include "recorder/lanes/options.h"
#include "recorder/offline/salvage.h"
#include "tools/record/base/folder.h"
#include "tools/record/base/message.h"

struct outcome {
    unsigned profiles;
    unsigned running;
    unsigned incomplete;
    unsigned with_events;
    uint64_t lost;
    uint64_t size;
};

static bool note_profile(void *context, struct profile *profile, GError **error)
{
    (void)error;
    struct outcome *outcome = context;
    outcome->lost += profile->lost;
    outcome->incomplete += profile->is_incomplete;
    struct batch batch;
    profile_rewind(profile, FORWARD);
    while (!profile->has_events && profile_read(profile, &batch))
        continue;
    outcome->with_events += profile->has_events;
    return !profile->error;
}

static void inspect(struct outcome *outcome, const char *path)
{
    g_autoptr(GError) error = NULL;
    struct inputs inputs;
    inputs_init(&inputs);
    inputs.is_skimmed = true;
    if (!inputs_add(&inputs, path, &error) || !inputs_visit(&inputs, note_profile, outcome, &error))
        say("%s", error->message);
    inputs_finish(&inputs);
}

static void complete(struct outcome *outcome, const char *path)
{
    int error = mmrec_salvage_in_place(path);
    struct stat status;
    if (stat(path, &status) != 0)
        return;
    /* A process that died while it was starting to record has nothing to keep. */
    if (error == -ENODATA || (error == -ENOENT && !status.st_size)) {
        g_autofree char *side = g_strconcat(path, MM_SIDE_SUFFIX, NULL);
        unlink(side);
        unlink(path);
        return;
    }
    outcome->profiles++;
    if (error == -EBUSY) {
        outcome->running++;
        return;
    }
    if (error && error != -ENOENT)
        say("cannot complete %s: %s; keep its side file with it", path,
            mmrec_salvage_explain(error));
    outcome->size += (uint64_t)status.st_size;
    inspect(outcome, path);
}

/* How to name the folder to mmprof in a shell, with a space before it. */
static char *as_argument(const char *name)
{
    if (strcmp(name, MMREC_DEFAULT_DIRECTORY) == 0)
        return g_strdup("");
    g_autofree char *path = g_strconcat(*name == '-' ? "./" : "", name, NULL);
    bool is_plain = !path[strspn(path, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-./+")];
    g_autofree char *quoted = is_plain ? g_strdup(path) : g_shell_quote(path);
    return g_strconcat(" ", quoted, NULL);
}

static void sum_up(const struct outcome *outcome, const char *name)
{
    g_autofree char *size = g_format_size(outcome->size), *argument = as_argument(name);
    g_autoptr(GString) details = g_string_new(size);
    if (outcome->incomplete)
        g_string_append_printf(details, ", %u incomplete", outcome->incomplete);
    if (outcome->running)
        g_string_append_printf(details, ", %u still being written", outcome->running);
    if (outcome->lost)
        g_string_append_printf(details, ", %" PRIu64 " event%s lost", outcome->lost,
                               outcome->lost == 1 ? "" : "s");
    else if (!outcome->with_events && !outcome->running)
        g_string_append(details, ", no events");
    say("wrote %u profile%s (%s) to %s; view with: mmprof summarize%s", outcome->profiles,
        outcome->profiles == 1 ? "" : "s", details->str, name, argument);
}

bool outcome_report(const char *folder, const char *name)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) paths = folder_list_profiles(folder, &error);
    if (!paths) {
        say("%s", error->message);
        return false;
    }
    struct outcome outcome = {0};
    for (guint i = 0; i < paths->len; i++)
        complete(&outcome, paths->pdata[i]);
    if (outcome.profiles)
        sum_up(&outcome, name);
    return outcome.profiles;
}
