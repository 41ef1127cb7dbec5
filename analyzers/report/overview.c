#include "analyzers/report/overview.h"

#include "decoder/base/workers.h"
#include "recorder/format/format.h"

/* Where the timeline fails or leaves profiles out, a survey of its own finds the other modes. */
static unsigned read_run(struct overview *overview, unsigned number)
{
    struct run_overview *own = &overview->of_runs[number];
    struct inputs *inputs = overview->has_thread ? &own->copy : &overview->runs[number].inputs;
    inputs_choose_again(inputs, mode_choose(MODE_COUNT, &inputs->choice));
    if (!lanes_init(&own->lanes, inputs, overview->payload, &overview->options, &own->problem) ||
        inputs->data_quality.skipped) {
        g_autoptr(GError) error = NULL; /* Reading the figures reports it. */
        mode_survey_add_inputs(&own->lanes.survey, inputs, &error);
    }
    return own->lanes.survey.modes;
}

static void *read_runs(void *context)
{
    struct overview *overview = context;
    for (unsigned i = 0; i < overview->run_count; i++)
        overview->modes &= overview->runs[i].is_saved ? 0 : read_run(overview, i);
    return NULL;
}

/* False unless each file is cheap to open twice, which a pipe, gzip data and a perf.data are not.
 */
static bool copy_inputs(struct inputs *copy, const struct inputs *inputs)
{
    inputs_copy_choices(copy, inputs);
    for (unsigned i = 0; i < inputs->files->len; i++) {
        const struct input_file *file = inputs_file(inputs, i);
        if (!g_str_has_suffix(file->path, MM_EXTENSION) ||
            !g_file_test(file->path, G_FILE_TEST_IS_REGULAR))
            return false;
        const struct input_file unopened = {file->path, .is_from_folder = file->is_from_folder};
        g_array_append_val(copy->files, unopened);
    }
    return true;
}

void overview_init(struct overview *overview, struct payload *payload, struct run *runs,
                   unsigned run_count, const struct lane_options *options)
{
    *overview = (struct overview){payload,  runs,         run_count,
                                  *options, .modes = ~0U, .has_thread = workers_count_cores() > 1};
    for (unsigned i = 0; i < run_count; i++) {
        inputs_init(&overview->of_runs[i].copy);
        overview->has_thread &= copy_inputs(&overview->of_runs[i].copy, &runs[i].inputs);
    }
    if (overview->has_thread && !worker_start(&overview->thread, read_runs, overview))
        overview->has_thread = false;
}

void overview_join(struct overview *overview, bool is_wanted)
{
    if (overview->has_thread)
        pthread_join(overview->thread, NULL);
    else if (is_wanted)
        read_runs(overview);
}

void overview_write(struct overview *overview, unsigned run)
{
    struct run_overview *own = &overview->of_runs[run];
    if (own->problem)
        payload_add_text(overview->payload, "timelineProblem", own->problem->message);
    else if (own->lanes.threads)
        lanes_write(overview->payload, &own->lanes);
}

void overview_finish(struct overview *overview)
{
    for (struct run_overview *own = overview->of_runs;
         own < overview->of_runs + overview->run_count; own++) {
        if (own->lanes.threads)
            lanes_finish(&own->lanes);
        g_clear_error(&own->problem);
        inputs_finish(&own->copy);
    }
}
