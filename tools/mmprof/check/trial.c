#include "tools/mmprof/check/trial.h"

#include "analyzers/compare/line_hashes.h"

/* Records into `folder`, and appends the run to `runs`. NULL if either fails. */
static struct run *record(const struct trial *trial, const struct recipe *recipe,
                          const char *folder, struct run_operands *runs, const char *name,
                          GError **error)
{
    const struct benchmark *baseline = trial->judgement->baseline;
    const enum telling telling = runs == trial->padded ? TELL_NOTHING
                                 : runs->count         ? TELL_FAILURE
                                                       : TELL_ALL;
    if (!runner_record(trial->runner, recipe, folder, telling, error))
        return NULL;
    struct run *run = &runs->runs[runs->count++];
    run_init(run, folder);
    invocation_share_choices(trial->invocation, &run->inputs);
    if (baseline && !run->inputs.choice.uses_intervals)
        run->inputs.choice.uses_functions |= baseline->run.source == COSTS_OF_FUNCTIONS;
    if (!run_read(run, error))
        return NULL;
    run->name = run_keep(run, name);
    run->conditions[CONDITION_CHOSEN] = recipe->chosen ? run_keep(run, recipe->chosen) : NULL;
    run->conditions[CONDITION_EXCLUDED] = recipe->excluded ? run_keep(run, recipe->excluded) : NULL;
    return run;
}

static bool add_first_run(const struct trial *trial, const struct recipe *recipe, GError **error)
{
    struct judgement *judgement = trial->judgement;
    const char *kept = judgement->updates && trial->gate->baseline.is_recording
                           ? trial->request->baseline
                           : trial->request->keep;
    if (kept && judgement->name && g_mkdir_with_parents(kept, 0777) != 0)
        return FAIL_WITH_ERRNO(error, "create", kept);
    g_autofree char *folder =
        kept ? g_build_filename(kept, judgement->name, NULL) : runner_name_folder(trial->runner);
    const struct run *run = record(trial, recipe, folder, trial->runs, "the first run", error);
    return run && gate_admit_run(trial->gate, judgement, error) &&
           (!kept || line_hashes_save(run, folder, error)) &&
           gate_judge(trial->gate, judgement, error);
}

/* A program that reads the clock gets a second of its own for each run. */
static bool add_run(const struct trial *trial, const struct recipe *recipe, GError **error)
{
    struct judgement *judgement = trial->judgement;
    if (judgement->runs->unpinned_inputs & UNPINNED_CLOCKS ||
        (judgement->updates && judgement->run_count == 1))
        runner_await_next_second(trial->runner);
    g_autofree char *folder = runner_name_folder(trial->runner);
    g_autofree char *name = g_strdup_printf("run %zu", judgement->run_count + 1);
    return record(trial, recipe, folder, trial->runs, name, error) &&
           gate_admit_run(trial->gate, judgement, error) &&
           gate_judge(trial->gate, judgement, error);
}

/* Where the command was started otherwise than the baseline's, that may be all that a failure is.
 * One more step in the same direction shows what such a difference costs this program. A
 * command that does not take the padding is judged without it. */
static bool add_padded_run(const struct trial *trial, GError **error)
{
    struct judgement *judgement = trial->judgement;
    if (judgement->updates || !judgement->has_regressed || !judgement_has_other_start(judgement))
        return true;
    struct recipe recipe;
    recipe_init(&recipe, trial->request, judgement->baseline, trial->command);
    recipe_pad(&recipe, &judgement->baseline->run.start, &judgement->runs->start);
    g_autofree char *folder = runner_name_folder(trial->runner);
    struct run *run = record(trial, &recipe, folder, trial->padded, "the padded run", NULL);
    recipe_finish(&recipe);
    return !run || !gate_admit_padded_run(trial->gate, judgement, run) ||
           gate_judge(trial->gate, judgement, error);
}

bool trial_run(const struct trial *trial, GError **error)
{
    struct judgement *judgement = trial->judgement;
    struct recipe recipe;
    recipe_init(&recipe, trial->request, judgement->baseline, trial->command);
    judgement->has_own_runs = true;
    judgement->locale = g_strdup(recipe.locale);
    bool is_done = trial->request->excludes && !recipe.chosen
                       ? FAIL_USAGE(error, "--exclude narrows --function, so it needs that")
                       : add_first_run(trial, &recipe, error) && add_padded_run(trial, error);
    while (is_done && gate_wants_another_run(trial->gate, judgement))
        is_done = add_run(trial, &recipe, error);
    recipe_finish(&recipe);
    return is_done;
}
