/* Puts several profiles on one timeline. CLOCK_MONOTONIC is the better link, since nobody sets it,
 * but it only compares within one boot of one machine. Profiles are taken to share a boot when
 * they agree on the date at which that clock read 0. */
#include "decoder/timeline.h"

#define SAME_BOOT_TOLERANCE_NS INT64_C(60000000000)

struct survey {
    bool all_have_monotonic_start;
    uint64_t first_start_time;
    uint64_t first_monotonic_start;
    int64_t earliest_boot;
    int64_t latest_boot;
    struct names programs;
};

static bool survey_profile(void *context, struct profile *profile, GError **error G_GNUC_UNUSED)
{
    struct survey *survey = context;
    const struct process *process = &profile->process;
    int64_t boot = (int64_t)(process->start_time - process->monotonic_start);
    survey->all_have_monotonic_start &= process->has_monotonic_start;
    if (process->start_time)
        survey->first_start_time = MIN(survey->first_start_time, process->start_time);
    survey->first_monotonic_start = MIN(survey->first_monotonic_start, process->monotonic_start);
    survey->earliest_boot = MIN(survey->earliest_boot, boot);
    survey->latest_boot = MAX(survey->latest_boot, boot);
    names_intern(&survey->programs, process->program);
    return true;
}

bool timeline_init(struct timeline *timeline, struct inputs *inputs, GError **error)
{
    *timeline = (struct timeline){0};
    if (inputs->files->len < 2)
        return true;
    struct survey survey = {true, UINT64_MAX, UINT64_MAX, INT64_MAX, .latest_boot = INT64_MIN};
    names_init(&survey.programs);
    const bool is_surveyed = inputs_visit(inputs, survey_profile, &survey, error);
    timeline->has_one_program = names_count(&survey.programs) == 1;
    names_finish(&survey.programs);
    if (!is_surveyed)
        return false;
    timeline->start_time = survey.first_start_time == UINT64_MAX ? 0 : survey.first_start_time;
    uint64_t boot_spread = (uint64_t)survey.latest_boot - (uint64_t)survey.earliest_boot;
    timeline->is_shared = unit_is_clock(&inputs->coverage.unit);
    timeline->is_monotonic =
        survey.all_have_monotonic_start && boot_spread <= SAME_BOOT_TOLERANCE_NS;
    timeline->origin =
        timeline->is_monotonic ? survey.first_monotonic_start : survey.first_start_time;
    return true;
}

uint64_t timeline_offset(const struct timeline *timeline, const struct profile *profile)
{
    const struct process *process = &profile->process;
    uint64_t start = timeline->is_monotonic ? process->monotonic_start : process->start_time;
    return timeline->is_shared && start > timeline->origin ? start - timeline->origin : 0;
}
