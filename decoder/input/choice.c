#include "decoder/input/choice.h"

#include "decoder/input/formats.h"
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
    if (profile && profile->offer == OFFER_PHASES) {
        survey->of_phases++;
        survey->has_counted_phases |= !unit_is_clock(&profile->unit);
    }
    survey->with_counts += profile && profile->has_counts;
    survey->of_intervals += has_intervals;
    survey->has_counted_intervals |= has_intervals && !unit_is_clock(&profile->unit);
    profile_close(profile);
    catalog_finish(&catalog);
    /* The first files may be large and compressed. Keeping all would take too many descriptors. */
    if (!was_open && !file->source->is_single_shot && !(has_intervals && survey->of_intervals <= 2))
        source_close(g_steal_pointer(&file->source));
}

void choice_survey(struct inputs *inputs)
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

/* The phases go with the samples of their process. They are costs only on request. */
static bool skips_phases(const struct inputs *inputs)
{
    const struct input_survey *survey = &inputs->survey;
    if (skips_intervals(inputs))
        return true;
    if (inputs->shows_everything)
        return false;
    if (inputs->is_for_timeline && !inputs->choice.uses_intervals && survey->of_samples)
        return survey->has_counted_phases || skips_samples(inputs);
    return survey->of_intervals || (survey->of_samples && !inputs->choice.uses_intervals);
}

bool choice_takes(const struct inputs *inputs, const struct profile *profile)
{
    if (inputs->choice.uses_functions)
        return profile->has_counts;
    if (profile->offer == OFFER_FUNCTIONS)
        return !skips_functions(inputs);
    if (profile->offer == OFFER_PHASES)
        return !skips_phases(inputs);
    if (profile->offer == OFFER_SAMPLES)
        return !skips_samples(inputs);
    const bool is_empty = profile->offer == OFFER_NOTHING || profile->offer == OFFER_MISSING;
    if (is_empty && ((inputs->survey.of_samples && !skips_samples(inputs)) ||
                     (inputs->survey.of_functions && !skips_functions(inputs))))
        return inputs->shows_everything;
    return profile->cost_source == COSTS_OF_SAMPLES || !skips_intervals(inputs);
}

bool choice_misses(const struct inputs *inputs, const struct profile *profile)
{
    return profile->offer == OFFER_MISSING && !prefers_samples(&inputs->choice);
}

bool choice_shares_flaws(const struct inputs *inputs, const struct profile *profile)
{
    return (profile->is_incomplete || profile->is_invalid) && !skips_intervals(inputs) &&
           profile->offer == (inputs->choice.uses_functions ? OFFER_INTERVALS : OFFER_FUNCTIONS);
}

bool choice_is_beside_intervals(const struct inputs *inputs, const struct profile *profile)
{
    return profile->offer == OFFER_SAMPLES && inputs->survey.of_intervals &&
           !skips_intervals(inputs);
}

unsigned choice_count_files(const struct inputs *inputs)
{
    const struct input_survey *survey = &inputs->survey;
    if (inputs->choice.uses_functions)
        return survey->with_counts;
    return survey->file_count - (skips_functions(inputs) ? survey->of_functions : 0) -
           (skips_samples(inputs) ? survey->of_samples : 0) -
           (skips_phases(inputs) ? survey->of_phases : 0) -
           (skips_intervals(inputs) ? survey->of_intervals : 0);
}

bool choice_check_profile(const struct profile *profile, GError **error)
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

void choice_warn_of_skipped(struct inputs *inputs)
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

bool choice_explain_lack(const struct inputs *inputs, const char *name, GError **error)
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
