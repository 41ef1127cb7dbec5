/* Reads a run. A first look at its profiles groups them by program; each group is then summarized.
 */
#include "analyzers/compare/document.h"
#include "analyzers/compare/run.h"
#include "analyzers/compare/saved_summary.h"

struct survey {
    struct run *run;
    GHashTable *programs; /* by title */
    const char *first_name;
};

static void note_conditions(struct run *run, const struct profile *profile)
{
    for (enum condition i = 0; i < CONDITION_COUNT; i++) {
        const char *text = condition_of(profile, i);
        if (text && !run->conditions[i])
            run->conditions[i] = run_keep(run, text);
        if (text && (strcmp(text, run->conditions[i]) != 0 || strcmp(text, CONDITION_MIXED) == 0))
            run->mixed_condition = condition_keys[i];
    }
}

static void note_failure(struct run *run, const char *status)
{
    if (!status)
        return;
    g_autofree char *text =
        g_strconcat(g_str_has_prefix(status, "signal") ? "was killed by " : "exited with status ",
                    status, NULL);
    run->failure = run_keep(run, text);
}

static bool read_exit_status(void *run, struct profile *profile, GError **error G_GNUC_UNUSED)
{
    note_failure(run, failure_of_process(profile));
    return true;
}

bool run_read_failure(struct run *run, struct inputs *inputs, GError **error)
{
    g_autofree char *status = failure_noted_among(inputs);
    note_failure(run, status);
    return inputs_have_folder(inputs) || inputs_visit(inputs, read_exit_status, run, error);
}

static bool note_profile(void *context, struct profile *profile, GError **error)
{
    struct survey *survey = context;
    struct run *run = survey->run;
    if (!survey->first_name) {
        survey->first_name = run_keep(run, profile->name);
        run->source = profile->cost_source;
    }
    if (!sources_check(survey->first_name, run->source, profile->name, profile->cost_source, error))
        return false;
    note_conditions(run, profile);
    if (!inputs_have_folder(&run->inputs))
        note_failure(run, failure_of_process(profile));

    struct program *program = g_hash_table_lookup(survey->programs, profile->process.pairing_name);
    if (!program) {
        program = run_add_program(run, profile->process.pairing_name);
        g_hash_table_insert(survey->programs, g_strdup(profile->process.pairing_name), program);
        program->inputs = g_new(struct inputs, 1);
        inputs_init(program->inputs);
        program->inputs->choice = run->inputs.choice;
    }
    inputs_add_profile(program->inputs, profile);
    return true;
}

static bool pass_over(void *context G_GNUC_UNUSED, struct profile *profile G_GNUC_UNUSED,
                      GError **error G_GNUC_UNUSED)
{
    return true;
}

/* A pattern has to match somewhere in the run, but not in each of its programs. */
static bool has_thread(struct inputs *inputs, const char *pattern)
{
    g_autoptr(GError) error = NULL;
    inputs_select_thread(inputs, pattern);
    bool is_read = inputs_visit(inputs, pass_over, NULL, &error);
    g_ptr_array_set_size(inputs->thread_patterns, 0);
    return is_read || error->code != ERROR_NOTHING_THERE;
}

/* Leaves the program without inputs if it has none of the threads that were asked for. */
static void select_threads(struct program *program, const GPtrArray *patterns)
{
    g_autoptr(GPtrArray) matching = g_ptr_array_new();
    for (unsigned i = 0; i < patterns->len; i++)
        if (has_thread(program->inputs, patterns->pdata[i]))
            g_ptr_array_add(matching, patterns->pdata[i]);
    for (unsigned i = 0; i < matching->len; i++)
        inputs_select_thread(program->inputs, matching->pdata[i]);
    if (matching->len == 0)
        program_close_inputs(program);
}

static void add_data_quality(struct run *run, const struct inputs *inputs)
{
    data_quality_merge(&run->data_quality, &inputs->data_quality);
    for (unsigned i = 0; i < inputs->warnings->len; i++)
        g_ptr_array_add(run->warnings, g_strdup(inputs->warnings->pdata[i]));
}

static bool summarize_program(struct run *run, struct program *program, GError **error)
{
    const struct mmprof_summary_options options = {.size = sizeof options,
                                                   .sort = MMPROF_SORT_LABEL};
    struct summary summary;
    bool is_read = summary_init(&summary, program->inputs, &options, error);
    if (is_read)
        program_add_summary(program, &summary);
    summary_finish(&summary);
    add_data_quality(run, program->inputs);
    return is_read;
}

static bool summarize_programs(struct run *run, GError **error)
{
    for (unsigned i = 0; i < run->programs->len; i++) {
        struct program *program = run->programs->pdata[i];
        if (run->programs->len == 1) {
            program_close_inputs(program);
            program->inputs = &run->inputs;
        } else if (run->inputs.thread_patterns->len) {
            select_threads(program, run->inputs.thread_patterns);
        }
        if (program->inputs && !summarize_program(run, program, error))
            return false;
    }
    /* A file's losses come with its first profile, which may have none of the threads. */
    run->data_quality.lost = MAX(run->data_quality.lost, run->inputs.data_quality.lost);
    return true;
}

static bool read_profiles(struct run *run, GError **error)
{
    g_autoptr(GHashTable) programs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct survey survey = {run, programs, NULL};
    g_autofree char *status = failure_noted_at(run->name);
    note_failure(run, status);
    if (!inputs_add(&run->inputs, run->name, error) ||
        !inputs_visit(&run->inputs, note_profile, &survey, error))
        return false;
    run->data_quality.unit = run->inputs.data_quality.unit;
    /* Only this visit meets the empty files, which belong to no program. */
    run->data_quality.is_incomplete = run->inputs.data_quality.is_incomplete;
    if (run->programs->len > 1 && run->inputs.data_quality.empty_files)
        g_ptr_array_add(run->warnings,
                        g_strdup_printf("%s has an empty profile, so it is incomplete", run->name));
    return summarize_programs(run, error);
}

bool run_read(struct run *run, GError **error)
{
    if (!document_is_json(run->name))
        return read_profiles(run, error) && run_close(run, error);
    if (run->inputs.thread_patterns->len)
        return FAIL(error, ERROR_UNSUPPORTED,
                    "%s is a saved summary, which has no threads to choose from; name the profile",
                    run->name);
    return saved_summary_read(run, error) && run_close(run, error);
}
