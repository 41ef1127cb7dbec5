/* A visit first chooses its profiles. One recording may have profiles of intervals beside the
 * sampler's, even of the same process. Their costs do not add up, so a visit skips one sort, by the
 * rules in docs/reading.md. The visit then opens each chosen profile, and gathers the data quality
 * and the warnings. */
#include "decoder/input/visit.h"

#include <inttypes.h>

#include "decoder/input/formats.h"
#include "decoder/input/inputs.h"
#include "decoder/model/progress.h"
#include "decoder/model/source.h"

static bool asks_for_samples(const struct cost_choice *choice)
{
    return choice->uses_cpu || choice->uses_waits;
}

static bool prefers_samples(const struct cost_choice *choice)
{
    return asks_for_samples(choice) || choice->counts_samples;
}

static void survey_file(struct input_survey *survey, struct input_file *file)
{
    const bool was_open = file->source != NULL;
    if (!input_file_open(file))
        return;
    g_autoptr(GError) error = NULL;
    const struct input_format *format = format_of_source(file->source, &error);
    struct catalog catalog;
    catalog_init(&catalog);
    struct profile *profile =
        format && format->peek ? profile_peek(format, file->source, &catalog, &error) : NULL;
    const bool has_intervals = profile && profile->offer == OFFER_INTERVALS;
    if (profile && profile->offer == OFFER_SAMPLES)
        survey->of_samples++;
    survey->of_functions += profile && profile->offer == OFFER_FUNCTIONS;
    survey->with_counts += profile && profile->has_counts;
    survey->of_intervals += has_intervals;
    survey->has_counted_intervals |= has_intervals && !unit_is_clock(&profile->unit);
    profile_close(profile);
    catalog_finish(&catalog);
    /* The first files may be large and compressed. Keeping all would take too many descriptors. */
    if (!was_open && !file->source->is_single_shot && !(has_intervals && survey->of_intervals <= 2))
        source_close(g_steal_pointer(&file->source));
}

/* Fills in inputs->survey, unless it is up to date. A file that cannot be read is left for the
 * visit to report. */
static void choice_survey(struct inputs *inputs)
{
    struct input_survey *survey = &inputs->survey;
    if (survey->file_count == inputs->files->len)
        return;
    *survey = (struct input_survey){.file_count = inputs->files->len};
    const unsigned *preferred = inputs->choice.uses_functions      ? &survey->with_counts
                                : prefers_samples(&inputs->choice) ? &survey->of_samples
                                                                   : &survey->of_intervals;
    for (unsigned i = 0; survey->file_count > 1 && i < survey->file_count && *preferred < 2; i++)
        survey_file(survey, inputs_file(inputs, i));
}

static bool skips_intervals(const struct inputs *inputs)
{
    return asks_for_samples(&inputs->choice) ||
           (inputs->choice.counts_samples && inputs->survey.of_samples);
}

static bool skips_samples(const struct inputs *inputs)
{
    if (inputs->choice.uses_functions)
        return true;
    if (inputs->choice.uses_intervals || prefers_samples(&inputs->choice))
        return inputs->choice.uses_intervals;
    if (inputs->shows_everything)
        return false;
    /* Intervals in the unit of a counter cannot share a timeline with samples. */
    return inputs->is_for_timeline ? inputs->survey.has_counted_intervals
                                   : inputs->survey.of_intervals > 0;
}

/* A shell or `make` around a program with scopes adds nothing to the intervals. */
static bool skips_functions(const struct inputs *inputs)
{
    const struct cost_choice *choice = &inputs->choice;
    const bool takes_all =
        inputs->shows_everything || (choice->copies_counts && !choice->uses_intervals);
    return skips_intervals(inputs) || (inputs->survey.of_intervals && !takes_all);
}

/* Whether a visit of the surveyed inputs reads this profile. */
static bool choice_takes(const struct inputs *inputs, const struct profile *profile)
{
    if (inputs->choice.uses_functions)
        return profile->has_counts;
    if (profile->offer == OFFER_FUNCTIONS)
        return !skips_functions(inputs);
    if (profile->offer == OFFER_SAMPLES)
        return !skips_samples(inputs);
    const bool is_empty = profile->offer == OFFER_NOTHING || profile->offer == OFFER_MISSING;
    if (is_empty && ((inputs->survey.of_samples && !skips_samples(inputs)) ||
                     (inputs->survey.of_functions && !skips_functions(inputs))))
        return inputs->shows_everything;
    return profile->cost_source == COSTS_OF_SAMPLES || !skips_intervals(inputs);
}

/* Whether a profile that is not taken makes the visit incomplete all the same: the default fell on
 * the samples only because these intervals are missing. */
static bool choice_misses(const struct inputs *inputs, const struct profile *profile)
{
    return profile->offer == OFFER_MISSING && !prefers_samples(&inputs->choice);
}

/* Whether a profile that is not taken is a process of the very run that the visit is about, so that
 * its flaws are the run's. */
static bool choice_shares_flaws(const struct inputs *inputs, const struct profile *profile)
{
    return (profile->is_incomplete || profile->is_invalid) && !skips_intervals(inputs) &&
           profile->offer == (inputs->choice.uses_functions ? OFFER_INTERVALS : OFFER_FUNCTIONS);
}

/* Whether a profile that is taken is the sampler's, in a visit that also reads intervals. */
static bool choice_is_beside_intervals(const struct inputs *inputs, const struct profile *profile)
{
    return profile->offer == OFFER_SAMPLES && inputs->survey.of_intervals &&
           !skips_intervals(inputs);
}

/* How many of several surveyed files a visit reads. Exact only below 2. */
static unsigned choice_count_files(const struct inputs *inputs)
{
    const struct input_survey *survey = &inputs->survey;
    if (inputs->choice.uses_functions)
        return survey->with_counts;
    return survey->file_count - (skips_functions(inputs) ? survey->of_functions : 0) -
           (skips_samples(inputs) ? survey->of_samples : 0) -
           (skips_intervals(inputs) ? survey->of_intervals : 0);
}

/* Fails if a profile that is taken lacks a part of the chosen costs. */
static bool choice_check_profile(const struct profile *profile, GError **error)
{
    return !profile->choice.uses_waits || profile->has_waits ||
           FAIL(
               error, ERROR_NOTHING_THERE,
               "%s has no waits for --wall to add; leave that out, or record with mmrec -- COMMAND",
               profile->name);
}

static bool span_folders(const struct inputs *inputs)
{
    g_autofree char *first = g_path_get_dirname(inputs_file(inputs, 0)->path);
    for (unsigned i = 1; i < inputs->files->len; i++) {
        g_autofree char *folder = g_path_get_dirname(inputs_file(inputs, i)->path);
        if (strcmp(folder, first) != 0)
            return true;
    }
    return false;
}

/* Warns if profiles were left out that may not belong to the recording of the others. */
static void choice_warn_of_skipped(struct inputs *inputs)
{
    if (!inputs->data_quality.skipped || inputs->choice.uses_intervals)
        return;
    if (inputs->choice.uses_functions)
        inputs_warn(inputs, "some inputs have no exact counts of functions, and are left out");
    else if (!skips_samples(inputs) || !span_folders(inputs))
        return;
    else if (inputs->survey.of_functions)
        inputs_warn(inputs, "some inputs have intervals, so those without are left out; choose "
                            "with --intervals or --functions");
    else
        inputs_warn(inputs, "some inputs have intervals, so those of samples are left out; choose "
                            "with --intervals or --cpu");
}

/* Always fails: for a visit that skipped every profile, of which `name` is the first. */
static bool choice_explain_lack(const struct inputs *inputs, const char *name, GError **error)
{
    const char *subject = inputs->files->len == 1 ? name : "the recording";
    if (inputs->choice.uses_functions)
        return FAIL(error, ERROR_NOTHING_THERE,
                    "%s has no exact counts of functions; leave out --functions, or record with "
                    "mmrec --counter exact -- COMMAND",
                    subject);
    if (inputs->choice.uses_intervals)
        return FAIL(error, ERROR_NOTHING_THERE,
                    "%s has samples but no intervals; leave out --intervals, or record a program "
                    "with scopes or hooks, or choose functions with mmrec -f GLOB",
                    subject);
    return FAIL(error, ERROR_NOTHING_THERE,
                "%s has no samples; leave out %s, or record with mmrec --sample -- COMMAND",
                subject, inputs->choice.uses_waits ? "--wall" : "--cpu");
}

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

static void take_stock(struct visit *visit, struct profile *profile)
{
    if (profile->lost)
        profile_warn(profile, "%" PRIu64 " %s lost while recording, and left out of every figure",
                     profile->lost, profile->lost == 1 ? "event was" : "events were");
    struct data_quality data_quality = data_quality_of(profile);
    if (choice_is_beside_intervals(visit->whole, profile)) {
        data_quality.lacks_samples = data_quality.is_incomplete || data_quality.lost;
        data_quality.is_incomplete = false;
        data_quality.lost = 0;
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

static bool visit_member(struct visit *visit, struct source *source, unsigned member,
                         struct progress_share *share, GError **error)
{
    const struct input_format *format = format_of_source(source, error);
    struct profile *profile = format ? profile_open(format, source, member, &visit->inputs->catalog,
                                                    &visit->whole->choice, error)
                                     : NULL;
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
    bool succeeded = choice_check_profile(profile, error) &&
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

static unsigned count_members(const struct inputs *inputs, const struct input_file *file)
{
    const struct bundle *bundle = file->source->bundle;
    if (!bundle || file->is_one_member)
        return 1;
    return bundle->member_count + (inputs->is_for_timeline ? bundle->extra_count : 0);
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
    for (unsigned i = 0; i < count_members(visit->whole, file); i++)
        if (!visit_member(visit, file->source, file->member + i, share, error))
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

bool inputs_have_several_profiles(struct inputs *inputs)
{
    choice_survey(inputs);
    if (inputs->files->len != 1)
        return choice_count_files(inputs) > 1;
    struct input_file *file = inputs_file(inputs, 0);
    if (!input_file_open(file))
        return false;
    struct progress_share share = {.size = progress_size_of(file->path)};
    progress_begin_pass(share.size);
    return load_bundle(inputs, file->source, &share, NULL) && count_members(inputs, file) > 1;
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
    if (!visit->has_events)
        inputs_warn(inputs, "there are no events in %s",
                    inputs->data_quality.profiles == 1 ? visit->first_name : "these profiles");
    return true;
}

static void begin(struct visit *visit)
{
    visit->matched_patterns = g_new0(bool, visit->whole->thread_patterns->len + 1);
    visit->inputs->data_quality = (struct data_quality){0};
    g_ptr_array_set_size(visit->inputs->warnings, 0);
    if (visit->inputs->standing_warning)
        inputs_warn(visit->inputs, "%s", visit->inputs->standing_warning);
}

void visit_init(struct visit *visit, struct inputs *inputs, profile_visitor *visitor, void *context)
{
    *visit = (struct visit){inputs, inputs, visitor, .context = context};
    choice_survey(inputs);
    begin(visit);
    uint64_t size = 0;
    for (unsigned i = 0; i < inputs->files->len; i++)
        size += progress_size_of(inputs_file(inputs, i)->path);
    progress_begin_pass(size);
}

bool visit_finish(struct visit *visit, bool succeeded, GError **error)
{
    succeeded = succeeded && check_findings(visit, error);
    g_free(visit->matched_patterns);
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
}

bool visit_merge(struct visit *whole, const struct visit *part, GError **error)
{
    const struct data_quality *found = &part->inputs->data_quality;
    for (unsigned i = 0; i < whole->inputs->thread_patterns->len; i++)
        whole->matched_patterns[i] |= part->matched_patterns[i];
    note_skipped(whole, part->first_skipped_name);
    add_findings(whole, found, part->has_events, part->inputs->warnings);
    return !part->first_name || check_unit(whole, part->first_name, &found->unit, error);
}

bool inputs_visit(struct inputs *inputs, profile_visitor *visitor, void *context, GError **error)
{
    struct visit visit;
    visit_init(&visit, inputs, visitor, context);
    bool succeeded = true;
    for (unsigned i = 0; succeeded && i < inputs->files->len; i++)
        succeeded = visit_file(&visit, inputs_file(inputs, i), error);
    return visit_finish(&visit, succeeded, error);
}
