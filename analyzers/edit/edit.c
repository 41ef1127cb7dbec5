/* Writes the inputs again as one profile. Events keep their stored order and are not nested here,
 * so reading the copy works out the same nesting, and mends the same faults. */
#include "analyzers/edit/edit.h"

#include <inttypes.h>

#include "analyzers/costs/command_line.h"
#include "analyzers/edit/cut.h"
#include "analyzers/edit/event_copier.h"
#include "analyzers/edit/provenance.h"
#include "analyzers/export/exports.h"
#include "decoder/input/formats.h"
#include "decoder/input/timeline.h"
#include "decoder/model/calls.h"
#include "recorder/format/format.h"

#define MERGED_PROGRAM "merged"
#define UNTIMED_STACKS_WARNING "the range leaves out costs that have no time, so totals are too low"

struct copy {
    struct inputs *inputs;
    const struct edit *edit;
    struct timeline timeline;
    struct cut cut;
    /* The builder cannot stream, so it fills a temporary file, which is then copied. */
    struct builder *builder;
    FILE *file;
    struct event_copier *copier;
    struct provenance provenance;
    bool is_merging;
    bool has_samples;
    uint64_t kept;
    uint64_t dropped_stacks;
    bool is_truncated;
};

static bool check_profile(void *context, struct profile *profile, GError **error)
{
    const struct edit *edit = ((const struct copy *)context)->edit;
    if (!profile_check_events(profile, error))
        return false;
    return !edit->is_in_place || strcmp(profile->format->extension, MM_EXTENSION) == 0 ||
           FAIL(error, ERROR_UNSUPPORTED,
                "%s is a %s file, and only " MM_EXTENSION " files can be written; use -o",
                profile->name, profile->format->name);
}

/* Before any other visit, which would complain of differing units instead. */
static bool check_inputs(struct copy *copy, GError **error)
{
    struct inputs *inputs = copy->inputs;
    inputs->allows_mixed_units = true;
    const bool is_fit = inputs_visit(inputs, check_profile, copy, error);
    inputs->allows_mixed_units = false;
    copy->is_merging = inputs->data_quality.profiles + inputs->data_quality.empty_files > 1;
    return is_fit;
}

static bool check_builder(int failure, GError **error)
{
    return !failure ||
           FAIL(error, -failure, "cannot write a temporary profile in %s: %s; set TMPDIR",
                g_get_tmp_dir(), g_strerror(-failure));
}

static bool create_builder(struct copy *copy, const struct profile *first, GError **error)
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
        process.command = process.pairing_name = process.program;
    if (copy->edit->drops_command_line)
        process.command = copy->edit->command_line ? copy->edit->command_line : process.program;
    /* The date serves as a start that lines up with other profiles whose start is their date. */
    const struct builder_process identity = {
        .program = process.program,
        .command = process.command,
        .counter = first->unit.counter,
        .id = process.id,
        .monotonic_start =
            process.has_monotonic_start ? process.monotonic_start : process.start_time,
        .start_time = process.start_time,
    };
    if (!check_builder(builder_create_nameless(&copy->builder, &identity, &copy->file), error))
        return false;
    if (strcmp(process.pairing_name, process.program) != 0)
        builder_describe(copy->builder, "title", process.pairing_name);
    provenance_write_costs(first, copy->builder);
    copy->has_samples = first->cost_source == COSTS_OF_SAMPLES;
    copy->copier =
        event_copier_create(copy->builder, !copy->edit->drops_arguments, &copy->cut.labels);
    return true;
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
    while (check_builder(builder_failure(copy->builder), error) && profile_read(profile, &batch)) {
        for (struct event *event = batch.events; event < batch.events + batch.count; event++) {
            if (!move_to_timeline(event, offset))
                return FAIL(error, ERANGE,
                            "%s reaches past the 78 hours that one profile can span; merge "
                            "profiles that were recorded together",
                            profile->name);
            if (!cut_apply(&copy->cut, profile, event))
                continue;
            if (room-- == 0) {
                copy->is_truncated = true;
                return true;
            }
            copy->kept++;
            copy->dropped_stacks +=
                !event_is_counted_stack(event) && profile_stack(profile, event) != NO_STACK;
            event_copier_add(copy->copier, event);
        }
    }
    return check_builder(builder_failure(copy->builder), error);
}

static bool copy_profile(void *context, struct profile *profile, GError **error)
{
    struct copy *copy = context;
    if (copy->edit->has_range && !unit_is_clock(&profile->unit))
        return FAIL(error, EINVAL,
                    "%s counts %s on each thread by itself, so it has no time range to cut; cut by "
                    "thread or label",
                    profile->name, profile->unit.counter);
    if (!copy->builder && !create_builder(copy, profile, error))
        return false;
    if (copy->has_samples != (profile->cost_source == COSTS_OF_SAMPLES))
        return FAIL(error, ERROR_NOT_COMPARABLE,
                    "one profile cannot have the costs of both samples and intervals; copy %s by "
                    "itself, or give --intervals",
                    profile->name);
    const bool keeps_all_facts = !copy->is_merging && !copy->edit->drops_arguments;
    provenance_add_profile(&copy->provenance, profile, keeps_all_facts, copy->builder);
    cut_begin_profile(&copy->cut);
    event_copier_begin_profile(copy->copier, profile);
    if (copy->edit->event_limit)
        profile_meet_threads(profile);
    if (!copy_events(copy, profile, error))
        return false;
    const char *title =
        copy->edit->drops_arguments ? profile->process.program : profile->process.title;
    event_copier_end_profile(copy->copier, copy->is_merging ? title : NULL);
    return true;
}

static void warn(const struct copy *copy)
{
    if (copy->cut.untimed)
        inputs_warn(copy->inputs,
                    "the range leaves out values and counts that have no time (%" PRIu64 ")",
                    copy->cut.untimed);
    if (copy->cut.untimed_stacks)
        inputs_warn(copy->inputs, "%s", UNTIMED_STACKS_WARNING);
    if (copy->inputs->data_quality.skipped && !copy->has_samples &&
        !copy->inputs->choice.uses_intervals)
        inputs_warn(copy->inputs,
                    "the new profile has the intervals only; copy the samples with --cpu");
    if (copy->dropped_stacks)
        inputs_warn(
            copy->inputs,
            "the format holds stacks only for samples, so other events lose theirs (%" PRIu64 ")",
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
    provenance_write(&copy->provenance, &copy->inputs->data_quality, copy->is_truncated, edits,
                     copy->builder);
    if (copy->cut.untimed_stacks)
        builder_add_doubt(copy->builder, BUILDER_WARNING, UNTIMED_STACKS_WARNING);
    warn(copy);
    return check_builder(builder_close(g_steal_pointer(&copy->builder)), error) &&
           (writer_add_file(writer, copy->file) ||
            FAIL_WITH_ERRNO(error, "read", "a temporary profile"));
}

bool edit_write(struct inputs *inputs, const struct edit *edit, struct writer *writer,
                GError **error)
{
    struct copy copy = {.inputs = inputs, .edit = edit};
    cut_init(&copy.cut, edit, &inputs->catalog);
    /* The copy has the waits anyway, and a range shortens them only if they come as intervals. */
    const struct cost_choice choice = inputs->choice;
    inputs->choice.uses_cpu |= choice.uses_waits;
    inputs->choice.uses_waits = false;
    provenance_init(&copy.provenance, inputs);
    copy.provenance.drops_command_line = edit->drops_command_line;
    bool is_written = check_inputs(&copy, error) && timeline_init(&copy.timeline, inputs, error) &&
                      inputs_visit(inputs, copy_profile, &copy, error) &&
                      deliver(&copy, writer, error);
    inputs->choice = choice;
    event_copier_destroy(copy.copier);
    builder_close(copy.builder);
    if (copy.file)
        fclose(copy.file);
    cut_finish(&copy.cut);
    provenance_finish(&copy.provenance);
    return is_written;
}

bool export_mm(struct inputs *inputs, const struct mmprof_export_options *options,
               struct writer *writer, GError **error)
{
    g_autofree char *command_line = NULL;
    return command_line_find(inputs, options->command_line, &command_line, error) &&
           edit_write(inputs,
                      &(struct edit){.drops_command_line = true, .command_line = command_line},
                      writer, error);
}
