/* Events keep their stored order and are not nested here, so reading the copy works out the same
 * nesting, and mends the same faults. */
#include "analyzers/edit/edit.h"

#include <inttypes.h>

#include "analyzers/costs/command_line.h"
#include "analyzers/costs/label_filter.h"
#include "analyzers/edit/event_copier.h"
#include "analyzers/edit/provenance.h"
#include "analyzers/export/exports.h"
#include "analyzers/text/text.h"
#include "decoder/input/formats.h"
#include "decoder/input/timeline.h"
#include "decoder/model/calls.h"
#include "decoder/model/source.h"
#include "decoder/model/sums.h"
#include "recorder/format/format.h"
#include "recorder/format/tags.h"

struct event_filter {
    const struct edit *edit;
    struct label_filter labels;
    struct label_filter exclusions; /* the same, without the labels to keep */
    GByteArray *stacks;             /* by stack entry: whether `labels` admits any of its frames */
};

static void event_filter_init(struct event_filter *filter, const struct edit *edit,
                              const struct catalog *catalog)
{
    *filter = (struct event_filter){.edit = edit, .stacks = g_byte_array_new()};
    label_filter_init(&filter->exclusions, &catalog->labels, NULL, edit->excluded_labels);
    label_filter_init(&filter->labels, &catalog->labels, edit->labels, edit->excluded_labels);
}

static void event_filter_finish(struct event_filter *filter)
{
    label_filter_finish(&filter->labels);
    label_filter_finish(&filter->exclusions);
    g_byte_array_unref(filter->stacks);
}

static void event_filter_begin_profile(struct event_filter *filter)
{
    g_byte_array_set_size(filter->stacks, 1);
    filter->stacks->data[NO_STACK] = false;
}

/* A sample or a wait is kept if `labels` admits any of its frames. */
static bool admits_labels(struct event_filter *filter, const struct profile *profile,
                          const struct event *event)
{
    if (!event_is_counted_stack(event) || !label_filter_is_active(&filter->labels))
        return label_filter_admits(&filter->labels, event->label);
    /* A merged stack may hide any function, so its cost stays in the total. */
    if (event_is_merged_stack(profile, event))
        return true;
    /* Without its innermost frame, a wait would pass for its caller's own work. */
    if (event->is_wait && !label_filter_admits(&filter->exclusions, event->label))
        return false;
    while (filter->stacks->len <= event->stack) {
        const struct stack_entry *entry = profile_stack_entry(profile, filter->stacks->len);
        const uint8_t is_admitted = filter->stacks->data[entry->caller] ||
                                    label_filter_admits(&filter->labels, entry->label);
        g_byte_array_append(filter->stacks, &is_admitted, 1);
    }
    return filter->stacks->data[event->stack];
}

static GString *next_item(GString *list)
{
    return g_string_append(list, list->len ? ", " : "");
}

/* The description leaves the patterns out, since they may spell out what was to be hidden. */
/* What the edit does, for the profile to say; or NULL if nothing. The caller frees it. */
static char *event_filter_describe(const struct event_filter *filter, const struct inputs *inputs,
                                   bool has_counts)
{
    const struct edit *edit = filter->edit;
    GString *list = g_string_new(NULL);
    if (inputs->data_quality.profiles > 1)
        g_string_append_printf(list, "merged from %u profiles", inputs->data_quality.profiles);
    if (edit->event_limit)
        g_string_append_printf(next_item(list), "first %" PRIu64 " event%s", edit->event_limit,
                               edit->event_limit == 1 ? "" : "s");
    if (time_range_is_set(inputs->range))
        g_string_append_printf(next_item(list), "from %" PRIu64 " ns", inputs->range.from);
    if (time_range_is_set(inputs->range) && inputs->range.to != END_OF_TIME)
        g_string_append_printf(list, " to %" PRIu64 " ns", inputs->range.to);
    if (inputs->thread_patterns->len)
        text_add(next_item(list), "chosen threads");
    if (label_filter_is_active(&filter->labels))
        text_add(next_item(list), "chosen labels");
    if (inputs->choice.uses_intervals)
        text_add(next_item(list), has_counts ? "no functions" : "no samples");
    if (inputs->choice.hides_inlined)
        text_add(next_item(list), "no inlined frames");
    if (edit->drops_arguments)
        text_add(next_item(list), "no arguments");
    return g_string_free(list, list->len == 0);
}

#define MERGED_PROGRAM "merged"

struct profile_copy {
    struct inputs *inputs;
    const struct edit *edit;
    struct timeline timeline;
    struct event_filter filter;
    /* The builder cannot stream, so it fills a temporary file, which is then copied. */
    struct builder *builder;
    FILE *file;
    struct event_copier *copier;
    struct provenance provenance;
    bool is_merging;
    bool has_samples;
    bool has_counts;
    bool has_intervals; /* other than those of whole threads */
    bool lacks_counts;  /* some profile with intervals does */
    uint64_t kept;
    uint64_t dropped_stacks;
    bool is_truncated;
    bool has_detail_end;     /* in sums that were copied */
    const char *why_no_sums; /* where they have costs that no event has; or NULL */
    bool lacks_late_costs;   /* those sums were of a run past its budget, not a flight recorder's */
};

static bool check_profile(void *context, struct profile *profile, GError **error)
{
    struct profile_copy *copy = context;
    const struct edit *edit = copy->edit;
    copy->has_counts |= profile->has_counts;
    copy->has_intervals |= profile->offer == OFFER_INTERVALS;
    copy->lacks_counts |= profile->offer == OFFER_INTERVALS && !profile->has_counts;
    if (!profile_check_events(profile, error))
        return false;
    return !edit->is_in_place || strcmp(profile->format->extension, MM_EXTENSION) == 0 ||
           FAIL(error, ERROR_UNSUPPORTED,
                "%s is a %s file, and only " MM_EXTENSION " files can be written; use -o",
                profile->name, profile->format->name);
}

/* This must be the first visit: any other would complain of differing units instead. */
static bool check_inputs(struct profile_copy *copy, GError **error)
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

static bool keeps_all_facts(const struct profile_copy *copy)
{
    return !copy->is_merging && !copy->edit->drops_arguments;
}

static bool create_builder(struct profile_copy *copy, const struct profile *first, GError **error)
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
    g_autoptr(GString) tags = g_string_new(NULL);
    for (unsigned i = 0; keeps_all_facts(copy) && i < first->tags->len; i++) {
        const struct fact *tag = &g_array_index(first->tags, struct fact, i);
        builder_list_tag(tags, tag->key, tag->text);
    }
    /* The date serves as a start that lines up with other profiles whose start is their date. */
    const struct builder_process identity = {
        .program = process.program,
        .command = process.command,
        .counter = first->unit.counter,
        .id = process.id,
        .monotonic_start =
            process.has_monotonic_start ? process.monotonic_start : process.start_time,
        .start_time = process.start_time,
        .tags = mmrec_tags_are_valid(tags->str) ? tags->str : NULL,
    };
    if (!check_builder(builder_create_nameless(&copy->builder, &identity, &copy->file), error))
        return false;
    if (strcmp(process.pairing_name, process.program) != 0)
        builder_describe(copy->builder, "title", process.pairing_name);
    provenance_write_costs(first, copy->builder);
    if (copy->has_counts && !copy->has_intervals && !copy->inputs->choice.uses_intervals)
        builder_describe(copy->builder, MM_FACT_COSTS, MM_COSTS_FUNCTIONS);
    copy->has_samples = first->cost_source == COSTS_OF_SAMPLES;
    copy->copier =
        event_copier_create(copy->builder, !copy->edit->drops_arguments, &copy->filter.labels);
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

/* A process without scopes adds only its counts to a copy that has some other's intervals. */
static bool keeps_intervals(const struct profile_copy *copy, const struct profile *profile)
{
    return profile->offer != OFFER_FUNCTIONS || !copy->has_intervals;
}

/* Why the edit cannot be applied to a profile's sums, or NULL. Sums have no times and no order, and
 * a cut stack has no known caller to hand its cost to. */
static const char *find_obstacle_to_sums(const struct profile_copy *copy,
                                         const struct profile *profile)
{
    if (profile->filter || copy->edit->event_limit)
        return "an edit by time or count leaves out the sums";
    if (profile->sums->has_cut_stacks && label_filter_is_active(&copy->filter.labels))
        return "an edit by label leaves out the sums, as some of their stacks are cut";
    return NULL;
}

static uint64_t count_summed(struct profile_copy *copy, const struct thread_sums *sums)
{
    uint64_t count = 0;
    for (unsigned i = 0; i < sums->stacks->len; i++) {
        const struct stack_sum *stack = &g_array_index(sums->stacks, struct stack_sum, i);
        count += (stack->calls || stack->total) &&
                 label_filter_admits(&copy->filter.labels, stack->label);
    }
    for (unsigned i = 0; i < sums->points->len; i++)
        count += label_filter_admits(&copy->filter.labels,
                                     g_array_index(sums->points, struct point_sum, i).label);
    return count;
}

static void copy_sums(struct profile_copy *copy, const struct profile *profile)
{
    const uint64_t offset = copy->is_merging ? timeline_offset(&copy->timeline, profile) : 0;
    event_copier_add_detail_starts(copy->copier, offset);
    if (!profile->sums)
        return;
    const char *obstacle = find_obstacle_to_sums(copy, profile);
    if (obstacle) {
        const struct range_filter *range = range_filter_of(profile);
        const bool is_late = (range ? range->own.to : END_OF_TIME) > profile_detail_end(profile);
        copy->lacks_late_costs |= is_late;
        if (is_late || profile->overwritten)
            copy->why_no_sums = obstacle;
        return;
    }
    event_copier_add_sums(copy->copier, offset);
    for (unsigned i = 0; i < profile->sums->threads->len; i++)
        copy->kept += count_summed(copy, profile_sums_thread(profile->sums, i));
    copy->has_detail_end |= !profile->sums->is_whole;
}

/* Exact counts do not grow with time, and a part of them would be wrong, so no limit cuts them. */
static bool copy_events(struct profile_copy *copy, struct profile *profile, GError **error)
{
    const struct edit *edit = copy->edit;
    const uint64_t offset = copy->is_merging ? timeline_offset(&copy->timeline, profile) : 0;
    uint64_t room = edit->event_limit ? edit->event_limit : UINT64_MAX;
    const bool keeps_sums = profile->sums && !find_obstacle_to_sums(copy, profile);
    bool is_cut = false;
    struct batch batch;
    profile_rewind(profile, FORWARD);
    while (check_builder(builder_failure(copy->builder), error) && profile_read(profile, &batch)) {
        for (struct event *event = batch.events; event < batch.events + batch.count; event++) {
            if (!move_to_timeline(event, offset))
                return FAIL(error, ERANGE,
                            "%s reaches past the 78 hours that one profile can span; merge "
                            "profiles that were recorded together",
                            profile->name);
            const bool is_count = profile->has_counts && event_is_counted_stack(event);
            if (!(is_count || keeps_intervals(copy, profile)) ||
                !admits_labels(&copy->filter, profile, event))
                continue;
            if (!is_count && room == 0) {
                copy->is_truncated = is_cut = true;
                if (profile->cost_source != COSTS_OF_FUNCTIONS)
                    return true;
                continue;
            }
            room -= !is_count;
            event->is_summed &= keeps_sums;
            copy->kept++;
            copy->dropped_stacks +=
                !event_is_counted_stack(event) && profile_stack(profile, event) != NO_STACK;
            event_copier_add(copy->copier, event);
        }
    }
    if (!is_cut && keeps_intervals(copy, profile))
        event_copier_add_thread_totals(copy->copier);
    return check_builder(builder_failure(copy->builder), error);
}

static bool copy_profile(void *context, struct profile *profile, GError **error)
{
    struct profile_copy *copy = context;
    if (!copy->builder && !create_builder(copy, profile, error))
        return false;
    if (copy->has_samples != (profile->cost_source == COSTS_OF_SAMPLES))
        return FAIL(error, ERROR_NOT_COMPARABLE,
                    "one profile cannot have the costs of both samples and intervals; copy %s by "
                    "itself, or give --intervals",
                    profile->name);
    provenance_add_profile(&copy->provenance, profile, keeps_all_facts(copy), copy->builder);
    event_filter_begin_profile(&copy->filter);
    event_copier_begin_profile(copy->copier, profile);
    if (copy->edit->event_limit)
        profile_meet_threads(profile);
    if (!copy_events(copy, profile, error))
        return false;
    copy_sums(copy, profile);
    const char *title =
        copy->edit->drops_arguments ? profile->process.program : profile->process.title;
    event_copier_end_profile(copy->copier, copy->is_merging ? title : NULL);
    return true;
}

static void warn(const struct profile_copy *copy)
{
    if (copy->inputs->data_quality.skipped && !copy->has_samples && !copy->has_counts &&
        !copy->inputs->choice.uses_intervals)
        inputs_warn(copy->inputs,
                    "the new profile has the intervals only; copy the samples with --cpu");
    if (copy->dropped_stacks)
        inputs_warn(
            copy->inputs,
            "the format holds stacks only for samples, so other events lose theirs (%" PRIu64 ")",
            copy->dropped_stacks);
    if (copy->why_no_sums)
        inputs_warn(copy->inputs, "the new profile %s: %s",
                    copy->lacks_late_costs ? "is incomplete" : "has only the events that were held",
                    copy->why_no_sums);
    if (copy->kept == 0)
        inputs_warn(copy->inputs, "the new profile has no events");
}

static bool deliver(struct profile_copy *copy, struct writer *writer, GError **error)
{
    if (copy->kept == 0 && copy->edit->is_in_place)
        return FAIL(error, ERROR_NOTHING_THERE,
                    "the edit keeps no event, so %s stays as it is; choose other labels or times",
                    inputs_file(copy->inputs, 0)->path);
    if (copy->why_no_sums && copy->edit->is_in_place)
        return FAIL(error, ERROR_UNSUPPORTED, "%s, so %s stays as it is; use -o", copy->why_no_sums,
                    inputs_file(copy->inputs, 0)->path);
    builder_add_doubt(copy->builder, BUILDER_INCOMPLETE,
                      copy->lacks_late_costs ? copy->why_no_sums : NULL);
    event_copier_describe_sums(copy->copier, !copy->has_detail_end);
    g_autofree char *edits = event_filter_describe(&copy->filter, copy->inputs, copy->has_counts);
    provenance_write(&copy->provenance, &copy->inputs->data_quality, copy->is_truncated, edits,
                     copy->builder);
    if (copy->has_counts && copy->lacks_counts)
        builder_add_doubt(copy->builder, BUILDER_WARNING,
                          "some of its processes have no exact counts of functions");
    if (copy->inputs->data_quality.range_tally.untimed_costs)
        builder_add_doubt(copy->builder, BUILDER_WARNING, UNTIMED_COSTS_WARNING);
    warn(copy);
    return check_builder(builder_close(g_steal_pointer(&copy->builder)), error) &&
           (writer_add_file(writer, copy->file) ||
            FAIL_WITH_ERRNO(error, "read", "a temporary profile"));
}

bool edit_write(struct inputs *inputs, const struct edit *edit, struct writer *writer,
                GError **error)
{
    struct profile_copy copy = {.inputs = inputs, .edit = edit};
    event_filter_init(&copy.filter, edit, &inputs->catalog);
    /* The copy has the waits whether or not they are costs. */
    const struct cost_choice choice = inputs->choice;
    inputs->choice.uses_cpu |= choice.uses_waits;
    inputs->choice.uses_waits = false;
    inputs->choice.copies_counts = true;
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
    event_filter_finish(&copy.filter);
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

struct recovery {
    struct writer *writer;
    bool is_copied;
};

static bool copy_with_overlay(void *context, struct profile *profile, GError **error)
{
    struct recovery *recovery = context;
    struct source *source = profile->source;
    struct batch batch;
    if (!source->overlay.size)
        return true;
    /* Read one event, so that inputs_visit() knows that there are some. */
    profile_rewind(profile, FORWARD);
    while (!profile->has_events && profile_read(profile, &batch))
        continue;
    recovery->is_copied = true;
    return writer_add_source(recovery->writer, source, 0, source->size, error);
}

bool edit_recover(struct inputs *inputs, struct writer *writer, GError **error)
{
    struct recovery recovery = {.writer = writer};
    if (inputs->files->len == 1 && !inputs_visit(inputs, copy_with_overlay, &recovery, error))
        return false;
    return recovery.is_copied || edit_write(inputs, &(struct edit){0}, writer, error);
}
