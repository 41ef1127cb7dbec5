/* Writes the inputs again as one profile. Events keep their stored order and are not nested here,
 * so reading the copy works out the same nesting, and mends the same faults. */
#include "analyzers/edit/edit.h"

#include <inttypes.h>

#include "analyzers/edit/cut.h"
#include "analyzers/edit/draft.h"
#include "analyzers/edit/provenance.h"
#include "analyzers/edit/roster.h"
#include "analyzers/export/exports.h"
#include "decoder/calls.h"
#include "decoder/formats.h"
#include "decoder/timeline.h"
#include "recorder/format.h"

#define MERGED_PROGRAM "merged"

struct copy {
    struct inputs *inputs;
    const struct edit *edit;
    struct timeline timeline;
    struct cut cut;
    struct roster roster;
    struct draft draft;
    struct provenance provenance;
    bool is_merging;
    uint64_t kept;
    uint64_t dropped_stacks;
    bool is_truncated;
};

static bool check_profile(void *context, struct profile *profile, GError **error)
{
    const struct edit *edit = ((const struct copy *)context)->edit;
    if (!profile_check_events(profile, error))
        return false;
    if (edit->is_in_place && strcmp(profile->format->extension, MM_EXTENSION) != 0)
        return FAIL(error, ERROR_UNSUPPORTED,
                    "%s is a %s file, and only " MM_EXTENSION " files can be written; use -o",
                    profile->name, profile->format->name);
    return profile->cost_source != COSTS_OF_SAMPLES ||
           FAIL(error, ERROR_UNSUPPORTED,
                "%s has samples, which a " MM_EXTENSION " file cannot hold; export --format "
                "firefox keeps them, and --intervals copies the rest without them",
                profile->name);
}

/* Before any other visit, which would complain of the samples' unit instead. */
static bool check_inputs(struct copy *copy, GError **error)
{
    struct inputs *inputs = copy->inputs;
    inputs->allows_mixed_units = true;
    const bool is_fit = inputs_visit(inputs, check_profile, copy, error);
    inputs->allows_mixed_units = false;
    copy->is_merging = inputs->files->len > 1 || inputs->coverage.profiles > 1;
    return is_fit;
}

static bool open_draft(struct copy *copy, const struct profile *first, GError **error)
{
    struct process process = first->process;
    if (copy->is_merging) {
        const struct timeline *timeline = &copy->timeline;
        process.program = timeline->has_one_program ? process.program : MERGED_PROGRAM;
        process.start_time = timeline->start_time;
        process.has_monotonic_start = timeline->is_monotonic;
        process.monotonic_start = timeline->origin;
    }
    /* A title comes from the command line. */
    if (copy->is_merging || copy->edit->drops_arguments)
        process.command = process.title = process.program;
    return draft_open(&copy->draft, &process, &first->unit, error);
}

/* False if the event no longer fits the format. */
static bool move_to_timeline(struct event *event, uint64_t offset)
{
    if (event->is_untimed)
        return true;
    if (offset > MM_LAST_TIME)
        return false;
    if (event->type == EVENT_INTERVAL) {
        event->start = MIN(event->start, event->end);
        event->end += offset;
    }
    event->start += offset;
    return event_last_time(event) <= MM_LAST_TIME;
}

static bool copy_events(struct copy *copy, struct profile *profile, GError **error)
{
    const struct edit *edit = copy->edit;
    const uint64_t offset = timeline_offset(&copy->timeline, profile);
    uint64_t room = edit->event_limit ? edit->event_limit : UINT64_MAX;
    struct batch batch;
    profile_rewind(profile, FORWARD);
    while (draft_check(&copy->draft, error) && profile_read(profile, &batch)) {
        for (struct event *event = batch.events; event < batch.events + batch.count; event++) {
            if (!move_to_timeline(event, offset))
                return FAIL(error, ERANGE,
                            "%s reaches past the 78 hours that one profile can span; merge "
                            "profiles that were recorded together",
                            profile->name);
            if (!cut_apply(&copy->cut, event))
                continue;
            if (room-- == 0) {
                copy->is_truncated = true;
                return true;
            }
            copy->kept++;
            copy->dropped_stacks += profile_stack(profile, event) != NO_STACK;
            draft_add_event(&copy->draft, event, roster_enrol(&copy->roster, profile, event),
                            edit->drops_arguments ? NULL : profile);
        }
    }
    return draft_check(&copy->draft, error);
}

static bool copy_profile(void *context, struct profile *profile, GError **error)
{
    struct copy *copy = context;
    if (copy->edit->has_range && !unit_is_clock(&profile->unit))
        return FAIL(error, EINVAL,
                    "%s counts %s on each thread by itself, so it has no time range to cut; cut by "
                    "thread or label",
                    profile->name, profile->unit.counter);
    if (!copy->draft.profiler && !open_draft(copy, profile, error))
        return false;
    const bool keeps_all_facts = !copy->is_merging && !copy->edit->drops_arguments;
    provenance_add_profile(&copy->provenance, profile, keeps_all_facts ? &copy->draft : NULL);
    draft_begin_profile(&copy->draft);
    if (copy->edit->event_limit)
        profile_meet_threads(profile);
    if (!copy_events(copy, profile, error))
        return false;
    roster_end_profile(&copy->roster, profile, copy->is_merging, &copy->draft);
    return true;
}

static void warn(const struct copy *copy)
{
    if (copy->cut.untimed)
        inputs_warn(copy->inputs,
                    "the range leaves out values and counts that have no time (%" PRIu64 ")",
                    copy->cut.untimed);
    if (copy->dropped_stacks)
        inputs_warn(copy->inputs,
                    "the format holds no stacks, so events are copied without theirs (%" PRIu64 ")",
                    copy->dropped_stacks);
    if (copy->kept == 0)
        inputs_warn(copy->inputs, "the new profile has no events");
}

static bool deliver(struct copy *copy, struct writer *writer, GError **error)
{
    if (copy->kept == 0 && copy->edit->is_in_place)
        return FAIL(error, ERROR_NOTHING_THERE,
                    "the edit keeps no event, so %s stays as it is; choose other labels or times",
                    inputs_file(copy->inputs, 0)->path);
    g_autofree char *edits = cut_describe(&copy->cut, copy->inputs);
    provenance_write(&copy->provenance, &copy->inputs->coverage, copy->is_truncated, edits,
                     &copy->draft);
    warn(copy);
    return draft_deliver(&copy->draft, writer, error);
}

bool edit_write(struct inputs *inputs, const struct edit *edit, struct writer *writer,
                GError **error)
{
    struct copy copy = {.inputs = inputs, .edit = edit};
    cut_init(&copy.cut, edit, &inputs->catalog);
    roster_init(&copy.roster, edit->drops_arguments);
    draft_init(&copy.draft, &inputs->catalog);
    provenance_init(&copy.provenance, inputs);
    bool is_written = check_inputs(&copy, error) && timeline_init(&copy.timeline, inputs, error) &&
                      inputs_visit(inputs, copy_profile, &copy, error) &&
                      deliver(&copy, writer, error);
    draft_finish(&copy.draft);
    roster_finish(&copy.roster);
    cut_finish(&copy.cut);
    provenance_finish(&copy.provenance);
    return is_written;
}

bool export_mm(struct inputs *inputs, const struct mmprof_export_options *options G_GNUC_UNUSED,
               struct writer *writer, GError **error)
{
    return edit_write(inputs, &(struct edit){0}, writer, error);
}
