/* A visit opens each chosen profile, and gathers the data quality and the warnings. */
#include "decoder/input/visit.h"

#include <inttypes.h>

#include "decoder/input/choice.h"
#include "decoder/input/formats.h"
#include "decoder/input/inputs.h"
#include "decoder/model/progress.h"
#include "decoder/model/source.h"
#include "recorder/format/format.h"

enum {
    /* Each holds a descriptor and its events. Any further ones are loaded again by each visit. */
    KEPT_BUNDLE_LIMIT = 64
};

bool visit_thread_matches(const struct thread *thread, const char *pattern)
{
    char id[sizeof "4294967295"];
    snprintf(id, sizeof id, "%" PRIu32, thread->id);
    return strcmp(id, pattern) == 0 ||
           (thread->name && g_pattern_match_simple(pattern, thread->name));
}

static void exclude_threads(struct visit *visit, struct profile *profile)
{
    const GPtrArray *patterns = visit->whole->thread_patterns;
    profile_meet_threads(profile);
    for (uint32_t number = 0; number < profile->threads->len; number++) {
        struct thread *thread = profile_thread(profile, number);
        thread->is_excluded = true;
        for (unsigned i = 0; i < patterns->len; i++) {
            if (visit_thread_matches(thread, patterns->pdata[i]) ||
                visit_thread_matches(profile_thread(profile, thread->owner), patterns->pdata[i])) {
                thread->is_excluded = false;
                visit->matched_patterns[i] = true;
            }
        }
    }
    profile->has_excluded_threads = true;
}

static bool check_unit(struct visit *visit, const char *name, const struct unit *found,
                       GError **error)
{
    struct inputs *inputs = visit->inputs;
    struct unit *unit = &inputs->data_quality.unit;
    if (!visit->first_name) {
        visit->first_name = g_string_chunk_insert_const(inputs->texts, name);
        unit->counter = g_string_chunk_insert_const(inputs->texts, found->counter);
        unit->name = g_string_chunk_insert_const(inputs->texts, found->name);
    }
    if (inputs->option_in_time && !unit_is_time(found))
        return FAIL(error, EINVAL, "%s is a time, but %s counts %s; give it as a plain number",
                    inputs->option_in_time, name, found->name);
    if (inputs->allows_mixed_units ||
        (strcmp(unit->counter, found->counter) == 0 && strcmp(unit->name, found->name) == 0))
        return true;
    return FAIL(error, ERROR_NOT_COMPARABLE,
                "%s counts %s (%s) but %s counts %s (%s); read them separately", visit->first_name,
                unit->name, unit->counter, name, found->name, found->counter);
}

static void add_findings(struct visit *visit, const struct data_quality *found, bool has_events,
                         const GPtrArray *warnings)
{
    data_quality_merge(&visit->inputs->data_quality, found);
    visit->has_events |= has_events;
    for (unsigned i = 0; i < warnings->len; i++)
        inputs_warn(visit->inputs, "%s", (const char *)warnings->pdata[i]);
}

static void note_part(struct visit *visit, const struct profile *profile)
{
    char *process = profile_identify_whole(profile);
    if (!process) {
        visit->other_threads += profile->threads->len;
        return;
    }
    for (guint i = 0; i < profile->threads->len; i++)
        g_hash_table_add(
            visit->parted_threads,
            g_strdup_printf("%" PRIu32 " %s", profile_thread(profile, i)->id, process));
    g_hash_table_add(visit->parted_processes, process);
    visit->parts++;
}

static void take_stock(struct visit *visit, struct profile *profile)
{
    note_part(visit, profile);
    if (profile->lost)
        profile_warn(profile, "%" PRIu64 " %s lost while recording, and left out of every figure",
                     profile->lost, profile->lost == 1 ? "event was" : "events were");
    struct data_quality data_quality = data_quality_of(profile);
    if (choice_is_beside_intervals(visit->whole, profile)) {
        data_quality.lacks_samples = data_quality.is_incomplete || data_quality.lost;
        data_quality.is_incomplete = false;
        data_quality.lost = 0;
    }
    const struct range_filter *filter = range_filter_of(profile);
    if (filter) {
        data_quality.range = filter->range;
        data_quality.range_tally = filter->tally;
    }
    add_findings(visit, &data_quality, profile->has_events, profile->warnings);
}

static void note_skipped(struct visit *visit, const char *name)
{
    if (name && !visit->first_skipped_name)
        visit->first_skipped_name = g_string_chunk_insert_const(visit->inputs->texts, name);
}

/* One process that died at birth does not spoil the recording of a whole build. */
static void note_empty_file(struct visit *visit, const char *name)
{
    visit->inputs->data_quality.is_incomplete = true;
    visit->inputs->data_quality.empty_files++;
    inputs_warn(visit->inputs, "%s is empty, so the recording is incomplete", name);
}

static struct profile *open_member(const struct visit *visit, struct source *source,
                                   unsigned member, GError **error)
{
    const struct input_format *format = format_of_source(source, error);
    return format ? profile_open(format, source, member, &visit->inputs->catalog,
                                 &visit->whole->choice, error)
                  : NULL;
}

static bool list_member(struct visit *visit, struct source *source, unsigned member, GError **error)
{
    struct profile *profile = open_member(visit, source, member, error);
    if (!profile)
        return false;
    const bool is_extra = source->bundle && member >= source->bundle->member_count;
    visit->lister(visit->context, profile,
                  choice_takes(visit->whole, profile) &&
                      (!is_extra || visit->whole->is_for_timeline));
    profile_close(profile);
    return true;
}

static bool visit_member(struct visit *visit, struct source *source, unsigned member,
                         struct progress_share *share, GError **error)
{
    struct profile *profile = open_member(visit, source, member, error);
    if (!profile)
        return false;
    if (!choice_takes(visit->whole, profile)) {
        if (profile->offer == OFFER_NOTHING) {
            note_empty_file(visit, profile->name);
        } else if (choice_misses(visit->whole, profile)) {
            add_findings(visit, &(struct data_quality){.is_incomplete = true}, false,
                         profile->warnings);
        } else {
            const struct data_quality flaws = {.flawed_skips = 1,
                                               .is_incomplete = profile->is_incomplete,
                                               .is_invalid = profile->is_invalid};
            if (choice_shares_flaws(visit->whole, profile))
                add_findings(visit, &flaws, false, profile->warnings);
            visit->inputs->data_quality.skipped++;
            note_skipped(visit, profile->name);
        }
        profile_close(profile);
        return true;
    }
    profile->progress = share;
    if (visit->whole->thread_patterns->len)
        exclude_threads(visit, profile);
    const struct unit *unit = visit->whole->is_for_timeline ? &profile->unit : &profile->cost_unit;
    struct range_filter filter;
    bool succeeded = choice_check_profile(profile, error) &&
                     (!time_range_is_set(visit->whole->range) ||
                      range_filter_attach(&filter, profile, visit->whole->range,
                                          &visit->whole->timeline, error)) &&
                     check_unit(visit, profile->name, unit, error) &&
                     visit->visitor(visit->context, profile, error);
    if (profile->error)
        succeeded = FAIL(error, profile->error->code, "%s", profile->error->message);
    take_stock(visit, profile);
    profile_close(profile);
    return succeeded;
}

static bool load_bundle(const struct inputs *inputs, struct source *source,
                        struct progress_share *share, GError **error)
{
    if (source->bundle)
        return true;
    const struct input_format *format = format_of_source(source, error);
    if (!format || !format->load)
        return format != NULL;
    source->bundle = format->load(source, &inputs->choice, share, error);
    return source->bundle != NULL;
}

static unsigned count_members(const struct input_file *file, bool counts_extras)
{
    const struct bundle *bundle = file->source->bundle;
    if (!bundle || file->is_one_member)
        return 1;
    return bundle->member_count + (counts_extras ? bundle->extra_count : 0);
}

static bool visit_members(struct visit *visit, const struct input_file *file,
                          struct progress_share *share, GError **error)
{
    if (visit->whole->is_skimmed)
        source_skim(file->source);
    if (!load_bundle(visit->whole, file->source, share, error))
        return false;
    /* Nearly all of a bundle's time goes into loading it. */
    if (file->source->bundle)
        share = NULL;
    const unsigned count = count_members(file, visit->whole->is_for_timeline || visit->lister);
    for (unsigned i = 0; i < count; i++)
        if ((visit->lister && !list_member(visit, file->source, file->member + i, error)) ||
            (visit->visitor && !visit_member(visit, file->source, file->member + i, share, error)))
            return false;
    return true;
}

static bool is_worth_keeping(const struct inputs *inputs, const struct input_file *file)
{
    return file->source->is_single_shot ||
           (file->source->bundle &&
            (file->is_one_member || file - inputs_file(inputs, 0) < KEPT_BUNDLE_LIMIT));
}

bool visit_file(struct visit *visit, struct input_file *file, GError **error)
{
    if (!input_file_open(file))
        return FAIL(error, file->failure->code, "%s", file->failure->message);
    struct progress_share share = {.size = progress_size_of(file->path)};
    bool succeeded = true;
    if (file->is_from_folder && file->source->size == 0)
        note_empty_file(visit, file->path);
    else
        succeeded = visit_members(visit, file, &share, error);
    progress_reach(&share, 1);
    if (!is_worth_keeping(visit->whole, file))
        source_close(g_steal_pointer(&file->source));
    return succeeded;
}

static bool only_file_has_several(struct inputs *inputs, bool counts_extras)
{
    struct input_file *file = inputs_file(inputs, 0);
    if (!input_file_open(file))
        return false;
    struct progress_share share = {.size = progress_size_of(file->path)};
    progress_begin_pass(share.size);
    return load_bundle(inputs, file->source, &share, NULL) &&
           count_members(file, counts_extras) > 1;
}

bool inputs_have_several_profiles(struct inputs *inputs)
{
    choice_survey(inputs);
    return inputs->files->len == 1 ? only_file_has_several(inputs, inputs->is_for_timeline)
                                   : choice_count_files(inputs) > 1;
}

bool inputs_hold_several_profiles(struct inputs *inputs)
{
    return inputs->files->len == 1 ? only_file_has_several(inputs, true) : inputs->files->len > 1;
}

static bool check_range_findings(const struct visit *visit, const char *name, GError **error)
{
    struct inputs *inputs = visit->inputs;
    const struct range_tally *tally = &inputs->data_quality.range_tally;
    if (!tally->timed && (tally->untimed_costs || tally->untimed_values))
        return FAIL(error, ERROR_UNSUPPORTED,
                    "no event in %s has a time, so there is no time range to choose; leave out "
                    "--from and --to",
                    name);
    if (tally->untimed_values)
        inputs_warn(inputs,
                    "the range leaves out values and counts that have no time (%" PRIu64 ")",
                    tally->untimed_values);
    if (tally->untimed_costs)
        inputs_warn(inputs, UNTIMED_COSTS_WARNING);
    return true;
}

static void warn_of_no_events(struct inputs *inputs, const char *name)
{
    g_autoptr(GString) range = g_string_new(NULL);
    if (time_range_is_set(inputs->range))
        time_range_describe(g_string_append_c(range, ' '), inputs->range);
    inputs_warn(inputs, "there are no events in %s%s", name, range->str);
}

static bool check_findings(const struct visit *visit, GError **error)
{
    struct inputs *inputs = visit->inputs;
    if (inputs->data_quality.profiles == 0 && inputs->data_quality.skipped)
        return choice_explain_lack(inputs, visit->first_skipped_name, error);
    if (inputs->data_quality.profiles == 0)
        return FAIL(error, ERROR_NOTHING_THERE,
                    "there is no profile to read; record one with mmrec -- COMMAND");
    for (unsigned i = 0; i < inputs->thread_patterns->len; i++)
        if (!visit->matched_patterns[i])
            return FAIL(error, ERROR_NOTHING_THERE,
                        "no thread has the id or name '%s'; mmprof info lists the threads",
                        (const char *)inputs->thread_patterns->pdata[i]);
    choice_warn_of_skipped(inputs);
    if (inputs->data_quality.dropped)
        inputs_warn(inputs, "some functions were too hot to probe, so their cost counts as their "
                            "callers' own; mmrec -- COMMAND samples every function");
    const char *name = inputs->data_quality.profiles == 1 ? visit->first_name : "these profiles";
    if (!check_range_findings(visit, name, error))
        return false;
    if (!visit->has_events)
        warn_of_no_events(inputs, name);
    return true;
}

static void begin(struct visit *visit)
{
    visit->matched_patterns = g_new0(bool, visit->whole->thread_patterns->len + 1);
    visit->parted_processes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    visit->parted_threads = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    visit->inputs->data_quality = (struct data_quality){0};
    g_ptr_array_set_size(visit->inputs->warnings, 0);
    visit->inputs->data_quality.lacks_periods = visit->inputs->lacks_periods;
    if (visit->inputs->lacks_periods)
        inputs_warn(visit->inputs, "the oldest periods were removed, so the figures are only of "
                                   "the others; keep more with mmrec --max-periods");
    if (visit->inputs->standing_warning)
        inputs_warn(visit->inputs, "%s", visit->inputs->standing_warning);
}

static void begin_whole(struct visit *visit)
{
    struct inputs *inputs = visit->inputs;
    choice_survey(inputs);
    begin(visit);
    uint64_t size = 0;
    for (unsigned i = 0; i < inputs->files->len; i++)
        size += progress_size_of(inputs_file(inputs, i)->path);
    progress_begin_pass(size);
}

void visit_init(struct visit *visit, struct inputs *inputs, profile_visitor *visitor, void *context)
{
    /* If the timeline cannot be made, the visit meets the same failure and reports it. */
    if (time_range_is_set(inputs->range) && inputs->placed_files != inputs->files->len &&
        timeline_init(&inputs->timeline, inputs, NULL))
        inputs->placed_files = inputs->files->len;
    *visit = (struct visit){inputs, inputs, visitor, .context = context};
    begin_whole(visit);
}

bool visit_finish(struct visit *visit, bool succeeded, GError **error)
{
    succeeded = succeeded && check_findings(visit, error);
    struct data_quality *data_quality = &visit->inputs->data_quality;
    data_quality->repeated_processes = visit->parts - g_hash_table_size(visit->parted_processes);
    if (data_quality->repeated_processes)
        data_quality->most_threads =
            visit->other_threads + g_hash_table_size(visit->parted_threads);
    visit_finish_part(visit);
    return succeeded;
}

void visit_init_part(struct visit *part, const struct visit *whole, struct inputs *inputs)
{
    *part = (struct visit){inputs, whole->inputs, .visitor = whole->visitor};
    begin(part);
}

void visit_finish_part(struct visit *part)
{
    g_free(part->matched_patterns);
    g_hash_table_unref(part->parted_processes);
    g_hash_table_unref(part->parted_threads);
}

static void add_copy(void *text, void *value, void *set)
{
    (void)value;
    g_hash_table_add(set, g_strdup(text));
}

bool visit_merge(struct visit *whole, const struct visit *part, GError **error)
{
    const struct data_quality *found = &part->inputs->data_quality;
    for (unsigned i = 0; i < whole->inputs->thread_patterns->len; i++)
        whole->matched_patterns[i] |= part->matched_patterns[i];
    note_skipped(whole, part->first_skipped_name);
    g_hash_table_foreach(part->parted_processes, add_copy, whole->parted_processes);
    g_hash_table_foreach(part->parted_threads, add_copy, whole->parted_threads);
    whole->parts += part->parts;
    whole->other_threads += part->other_threads;
    add_findings(whole, found, part->has_events, part->inputs->warnings);
    return !part->first_name || check_unit(whole, part->first_name, &found->unit, error);
}

static bool visit_files(struct visit *visit, GError **error)
{
    for (unsigned i = 0; i < visit->inputs->files->len; i++)
        if (!visit_file(visit, inputs_file(visit->inputs, i), error))
            return false;
    return true;
}

bool inputs_visit(struct inputs *inputs, profile_visitor *visitor, void *context, GError **error)
{
    struct visit visit;
    visit_init(&visit, inputs, visitor, context);
    return visit_finish(&visit, visit_files(&visit, error), error);
}

bool inputs_list_profiles(struct inputs *inputs, profile_lister *lister, void *context,
                          GError **error)
{
    struct visit visit = {inputs, inputs, .context = context, .lister = lister};
    begin_whole(&visit);
    const bool succeeded = visit_files(&visit, error);
    visit_finish_part(&visit);
    return succeeded;
}
