#include "analyzers/report/modes.h"

#include "decoder/model/source.h"

const char *const mode_names[MODE_COUNT + 1] = {[MODE_CPU] = "cpu",
                                                [MODE_WALL] = "wall",
                                                [MODE_INTERVALS] = "intervals",
                                                [MODE_FUNCTIONS] = "functions"};

enum cost_mode mode_of(enum cost_source source, const struct cost_choice *choice)
{
    if (source == COSTS_OF_SAMPLES)
        return choice->uses_waits ? MODE_WALL : MODE_CPU;
    return source == COSTS_OF_FUNCTIONS ? MODE_FUNCTIONS : MODE_INTERVALS;
}

struct cost_choice mode_choose(enum cost_mode mode, const struct cost_choice *choice)
{
    struct cost_choice chosen = *choice;
    chosen.uses_cpu = mode == MODE_CPU;
    chosen.uses_waits = mode == MODE_WALL;
    chosen.uses_intervals = mode == MODE_INTERVALS;
    chosen.uses_functions = mode == MODE_FUNCTIONS;
    chosen.counts_samples &= mode == MODE_CPU;
    return chosen;
}

void mode_survey_add(struct mode_survey *survey, const struct profile *profile)
{
    if (profile->cost_source == COSTS_OF_SAMPLES) {
        survey->modes |= 1U << MODE_CPU | 1U << MODE_WALL;
        survey->lacks_waits |= !profile->has_waits;
    }
    if (survey->lacks_waits)
        survey->modes &= ~(1U << MODE_WALL);
    if (profile->offer == OFFER_INTERVALS)
        survey->modes |= 1U << MODE_INTERVALS;
    if (profile->has_counts)
        survey->modes |= 1U << MODE_FUNCTIONS;
}

static bool add_profile(void *survey, struct profile *profile, GError **error G_GNUC_UNUSED)
{
    mode_survey_add(survey, profile);
    return true;
}

bool mode_survey_add_inputs(struct mode_survey *survey, struct inputs *inputs, GError **error)
{
    inputs->shows_everything = inputs->allows_mixed_units = true;
    const bool is_visited = inputs_visit(inputs, add_profile, survey, error);
    inputs->shows_everything = inputs->allows_mixed_units = false;
    return is_visited;
}

void inputs_copy_choices(struct inputs *inputs, const struct inputs *model)
{
    inputs->choice = model->choice;
    inputs_select_range(inputs, model->range);
    for (unsigned i = 0; i < model->thread_patterns->len; i++)
        inputs_select_thread(inputs, model->thread_patterns->pdata[i]);
}

void inputs_choose_again(struct inputs *inputs, struct cost_choice choice)
{
    const struct cost_choice *old = &inputs->choice;
    if (choice.uses_cpu == old->uses_cpu && choice.uses_waits == old->uses_waits &&
        choice.uses_intervals == old->uses_intervals &&
        choice.uses_functions == old->uses_functions &&
        choice.counts_samples == old->counts_samples)
        return;
    /* A perf.data is loaded either for its samples or for its spans. */
    const bool needs_loading = choice.uses_intervals != old->uses_intervals ||
                               choice.counts_samples != old->counts_samples;
    for (unsigned i = 0; needs_loading && i < inputs->files->len; i++) {
        struct source *source = inputs_file(inputs, i)->source;
        if (source && source->bundle)
            source->bundle->destroy(source->bundle);
        if (source)
            source->bundle = NULL;
    }
    inputs->choice = choice;
    inputs->survey = (struct input_survey){0};
    inputs->placed_files = 0;
}
