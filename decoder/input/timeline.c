/* CLOCK_MONOTONIC aligns profiles better than the date does, since nobody sets it, but it only
 * compares within one boot of one machine. Profiles are taken to share a boot when they agree on
 * the date at which that clock read 0; a profile without a date is assumed to share the boot. */
#include "decoder/input/timeline.h"

#include "decoder/input/visit.h"

#define SAME_BOOT_TOLERANCE_NS INT64_C(60000000000)

struct clock_survey {
    struct inputs *inputs;
    bool all_are_on_clocks;
    bool all_have_monotonic_start;
    uint64_t first_start_time;
    uint64_t first_monotonic_start;
    int64_t earliest_boot;
    int64_t latest_boot;
    unsigned profile_count;
    struct names programs;
    const char *private_name; /* of an input on a clock of its own */
    const char *undated_name; /* of one that has only CLOCK_MONOTONIC */
};

static void survey_profile(void *context, const struct profile *profile, bool is_taken)
{
    struct clock_survey *survey = context;
    const struct process *process = &profile->process;
    if (is_taken) {
        names_intern(&survey->programs, process->program);
        survey->all_are_on_clocks &= unit_is_clock(&profile->unit);
    } else if (!unit_is_clock(&profile->unit) || profile->offer == OFFER_NOTHING) {
        return;
    }
    survey->profile_count++;
    if (process->is_on_private_clock) {
        survey->private_name = g_string_chunk_insert_const(survey->inputs->texts, profile->name);
        return;
    }
    survey->all_have_monotonic_start &= process->has_monotonic_start;
    survey->first_monotonic_start = MIN(survey->first_monotonic_start, process->monotonic_start);
    if (process->start_time) {
        int64_t boot = (int64_t)(process->start_time - process->monotonic_start);
        survey->first_start_time = MIN(survey->first_start_time, process->start_time);
        survey->earliest_boot = MIN(survey->earliest_boot, boot);
        survey->latest_boot = MAX(survey->latest_boot, boot);
    } else if (process->has_monotonic_start) {
        survey->undated_name = g_string_chunk_insert_const(survey->inputs->texts, profile->name);
    }
}

static bool share_a_boot(const struct clock_survey *survey)
{
    return survey->latest_boot < survey->earliest_boot ||
           (uint64_t)survey->latest_boot - (uint64_t)survey->earliest_boot <=
               SAME_BOOT_TOLERANCE_NS;
}

static void warn_of_misfit(struct inputs *inputs, const char *name, const char *cause)
{
    g_autofree char *text = g_strdup_printf(
        "%s cannot be aligned with the other inputs, and starts at 0: %s", name, cause);
    inputs->standing_warning = g_string_chunk_insert_const(inputs->texts, text);
}

bool timeline_init(struct timeline *timeline, struct inputs *inputs, GError **error)
{
    *timeline = (struct timeline){0};
    if (!inputs_hold_several_profiles(inputs))
        return true;
    struct clock_survey survey = {
        inputs, true, true, UINT64_MAX, UINT64_MAX, INT64_MAX, .latest_boot = INT64_MIN};
    names_init(&survey.programs);
    const bool is_surveyed = inputs_list_profiles(inputs, survey_profile, &survey, error);
    timeline->has_one_program = names_count(&survey.programs) == 1;
    names_finish(&survey.programs);
    if (!is_surveyed)
        return false;
    timeline->start_time = survey.first_start_time == UINT64_MAX ? 0 : survey.first_start_time;
    timeline->is_shared = survey.all_are_on_clocks && survey.profile_count > 1;
    timeline->is_monotonic = survey.all_have_monotonic_start && share_a_boot(&survey);
    timeline->origin =
        timeline->is_monotonic ? survey.first_monotonic_start : survey.first_start_time;
    if (timeline->is_monotonic && timeline->start_time && survey.undated_name)
        timeline->start_time = timeline->origin + (uint64_t)survey.earliest_boot;
    if (survey.private_name && inputs->files->len > 1)
        warn_of_misfit(inputs, survey.private_name,
                       "it is on perf's own clock; record it with perf record -k mono");
    else if (survey.undated_name && !timeline->is_monotonic)
        warn_of_misfit(inputs, survey.undated_name,
                       "it has no date, and they share no other clock");
    return true;
}

uint64_t timeline_offset(const struct timeline *timeline, const struct profile *profile)
{
    const struct process *process = &profile->process;
    if (!timeline->is_shared)
        return 0;
    if (process->is_on_private_clock || !(timeline->is_monotonic || process->start_time))
        return process->start_in_file;
    uint64_t start = timeline->is_monotonic ? process->monotonic_start : process->start_time;
    return start > timeline->origin ? start - timeline->origin : 0;
}
