#include "analyzers/gate/gate.h"

#include "analyzers/gate/blame.h"
#include "analyzers/gate/counted_run.h"
#include "analyzers/gate/median.h"
#include "analyzers/gate/run_validation.h"

enum {
    RUNS_OF_UPDATE = 3,
    RUNS_OF_FAILURE = 2,
    RUNS_OF_UNPINNED_FAILURE = 5,
};

bool gate_open(struct gate *gate, const char *baseline_path, const struct gate_options *options,
               GError **error)
{
    *gate = (struct gate){
        .options = options,
        .judgements = g_ptr_array_new_with_free_func((GDestroyNotify)judgement_destroy),
        .labels = g_array_new(false, false, sizeof(struct finding)),
        .totals = g_array_new(false, false, sizeof(struct finding)),
    };
    baseline_init(&gate->baseline, baseline_path);
    return baseline_read(&gate->baseline, options->updates, error);
}

void gate_finish(struct gate *gate)
{
    g_array_unref(gate->labels);
    g_array_unref(gate->totals);
    g_ptr_array_unref(gate->judgements);
    baseline_finish(&gate->baseline);
}

/* The first run says what is counted, and so which limits suit. */
static void settle_policy(struct gate *gate, const struct benchmark *benchmark,
                          const struct run *run)
{
    struct policy *policy = &gate->baseline.policy;
    if (gate->has_policy)
        return;
    gate->has_policy = true;
    if (benchmark && !run_check_units(&benchmark->run, run, NULL))
        policy_forget_counter(policy);
    policy_amend(policy, &gate->options->policy);
    struct limit defaults = *limit_default_of(run);
    defaults.has_floor = false;
    policy->limit = limit_complete(policy->limit, &defaults);
}

/* Leaves in the run what the gate judges, and adds the number of ignored labels to *ignored. Its
 * programs go by their titles in `earlier`, which may be NULL, so that rules apply as they did
 * there. */
static bool prepare_run(struct gate *gate, struct run *run, const struct run *earlier,
                        uint64_t *ignored, GError **error)
{
    struct policy *policy = &gate->baseline.policy;
    if (gate->options->environment)
        run->conditions[CONDITION_ENVIRONMENT] = run_keep(run, gate->options->environment);
    if (!run_validation_check_whole(run, error) ||
        (run->has_counts && !counted_run_prepare(run, policy, error)))
        return false;
    if (earlier)
        run_adopt_titles(run, earlier);
    const uint64_t dropped = policy_drop_ignored(policy, run);
    *ignored = MAX(*ignored, dropped);
    counted_run_apply_limits(run, policy);
    return run_validation_check_costs(run, error);
}

/* A named benchmark's recording is the folder of that name in the baseline. */
static struct benchmark *read_recording(struct gate *gate, const char *name, GError **error)
{
    g_autofree char *path = g_build_filename(gate->baseline.path, name, NULL);
    struct benchmark *benchmark = baseline_add(&gate->baseline, name);
    struct run *recording = benchmark->recording = g_new(struct run, 1);
    run_init(recording, path);
    recording->inputs.choice = gate->options->choice;
    if (!run_read(recording, error))
        return NULL;
    settle_policy(gate, NULL, recording);
    if (!prepare_run(gate, recording, NULL, &(uint64_t){0}, error))
        return NULL;
    median_take(&benchmark->run, recording, 1, 0);
    return benchmark;
}

static bool fail_for_lack_of(const struct baseline *baseline, const char *name, GError **error)
{
    if (name)
        return FAIL(error, ENOENT, "%s has no benchmark '%s'; add it with --update", baseline->path,
                    name);
    g_autoptr(GString) names = g_string_new(NULL);
    for (unsigned i = 0; i < baseline->benchmarks->len; i++)
        g_string_append_printf(names, "%s%s", i ? ", " : "",
                               ((const struct benchmark *)baseline->benchmarks->pdata[i])->name);
    return FAIL(error, ENOENT, "%s has only named benchmarks (%s); choose with --name or --bench",
                baseline->path, names->str);
}

struct judgement *gate_add_benchmark(struct gate *gate, const char *name, struct run *runs,
                                     GError **error)
{
    const bool updates = gate->options->updates;
    struct benchmark *benchmark = baseline_find(&gate->baseline, name);
    if (!benchmark && !updates && gate->baseline.is_recording)
        benchmark = read_recording(gate, name, error);
    else if (!benchmark && !updates)
        fail_for_lack_of(&gate->baseline, name, error);
    if (!benchmark && !updates)
        return NULL;
    struct judgement *judgement = judgement_create(name);
    judgement->baseline = benchmark;
    judgement->runs = runs;
    judgement->updates = updates;
    g_ptr_array_add(gate->judgements, judgement);
    return judgement;
}

/* One threshold and one floor hold for all benchmarks. */
static bool check_others(const struct gate *gate, const struct judgement *judgement, GError **error)
{
    const struct unit *unit = &judgement->runs->data_quality.unit;
    for (unsigned i = 0; i < gate->baseline.benchmarks->len; i++) {
        const struct benchmark *other = gate->baseline.benchmarks->pdata[i];
        if (other != judgement->baseline &&
            strcmp(other->run.data_quality.unit.counter, unit->counter) != 0)
            return FAIL(error, ERROR_NOT_COMPARABLE,
                        "%s counts %s, but other benchmarks in %s count %s; give it a baseline of "
                        "its own",
                        judgement->runs->name, unit->counter, gate->baseline.path,
                        other->run.data_quality.unit.counter);
    }
    return true;
}

/* Leaves judgement->baseline set only if the first run can be compared with it. */
static bool check_baseline(struct gate *gate, struct judgement *judgement, GError **error)
{
    const struct gate_options *options = gate->options;
    if (options->updates && !check_others(gate, judgement, error))
        return false;
    if (!judgement->baseline)
        return true;
    struct run *held = &judgement->baseline->run;
    policy_drop_ignored(&gate->baseline.policy, held);
    counted_run_apply_limits(held, &gate->baseline.policy);
    if (run_validation_check_against(held, judgement->runs, NULL))
        return true;
    judgement->baseline = NULL;
    for (size_t i = 0; options->updates && i < CONDITION_COUNT; i++)
        if (options->changed_conditions & 1U << i)
            held->conditions[i] = judgement->runs->conditions[i];
    return options->migrates || run_validation_check_against(held, judgement->runs, error);
}

bool gate_admit_run(struct gate *gate, struct judgement *judgement, GError **error)
{
    struct run *run = &judgement->runs[judgement->run_count++];
    settle_policy(gate, judgement->baseline, run);
    const struct run *earlier = run != judgement->runs ? judgement->runs
                                : judgement->baseline  ? &judgement->baseline->run
                                                       : NULL;
    return prepare_run(gate, run, earlier, &judgement->ignored, error) &&
           run_validation_check_alike(judgement->runs, run, error);
}

bool gate_admit_padded_run(struct gate *gate, struct judgement *judgement, struct run *run)
{
    if (prepare_run(gate, run, judgement->runs, &judgement->ignored, NULL) &&
        run_validation_check_alike(judgement->runs, run, NULL))
        judgement->padded = run;
    return judgement->padded != NULL;
}

bool gate_judge(struct gate *gate, struct judgement *judgement, GError **error)
{
    const bool is_first_time = judgement->totals->len == 0;
    if ((is_first_time && !check_baseline(gate, judgement, error)) ||
        !judgement_make(judgement, &gate->baseline.policy, error))
        return false;
    /* A `make` that found nothing to do must not pass as an improvement. */
    return judgement->updates || judgement->has_regressed || !judgement->has_own_runs ||
           run_validation_check_nothing_skipped(&judgement->baseline->run, judgement->runs, error);
}

/* Three runs understate a spread, and a failure stands only if no run is cheap enough. */
bool gate_wants_another_run(const struct gate *gate, const struct judgement *judgement)
{
    const size_t count = judgement->run_count;
    if (judgement->updates ? gate->baseline.is_recording : !judgement->has_regressed)
        return false;
    if (judgement_runs_differ(judgement))
        return count < GATE_MOST_RUNS;
    if (judgement->updates)
        return count < RUNS_OF_UPDATE;
    return count < (judgement->baseline->run.noise     ? GATE_MOST_RUNS
                    : judgement->runs->unpinned_inputs ? RUNS_OF_UNPINNED_FAILURE
                                                       : RUNS_OF_FAILURE);
}

void gate_refuse(struct judgement *judgement, const char *reason)
{
    judgement->refusal = g_utf8_make_valid(reason, -1);
    judgement->has_regressed = false;
    g_array_set_size(judgement->labels, 0);
    g_array_set_size(judgement->totals, 0);
}

static void apply_update(struct gate *gate, const struct judgement *judgement)
{
    struct benchmark *benchmark = baseline_find(&gate->baseline, judgement->name);
    if (!benchmark)
        benchmark = baseline_add(&gate->baseline, judgement->name);
    benchmark->update = &judgement->median;
    benchmark->runs = judgement->run_count;
    g_free(benchmark->locale);
    benchmark->locale = g_strdup(judgement->locale);
}

bool gate_conclude(struct gate *gate, GError **error)
{
    bool has_regressed = false;
    for (unsigned i = 0; i < gate->judgements->len; i++) {
        struct judgement *judgement = gate_judgement(gate, i);
        if (judgement->refusal) {
            gate->refusal = gate->refusal ? gate->refusal : judgement->refusal;
            continue;
        }
        if (!blame_explain(judgement, gate->options->top, error))
            return false;
        gate->first = gate->first ? gate->first : judgement;
        has_regressed |= judgement->has_regressed && !judgement->updates;
        g_array_append_vals(gate->labels, judgement->labels->data, judgement->labels->len);
        g_array_append_vals(gate->totals, judgement->totals->data, judgement->totals->len);
    }
    findings_sort(gate->labels);
    for (unsigned i = 0; i < gate->labels->len; i++)
        gate->counts[finding_at(gate->labels, i)->status]++;
    gate->verdict = has_regressed            ? VERDICT_REGRESSION
                    : gate->refusal          ? VERDICT_NOT_COMPARABLE
                    : gate->options->updates ? VERDICT_UPDATED
                                             : VERDICT_PASS;
    for (unsigned i = 0; gate->verdict == VERDICT_UPDATED && i < gate->judgements->len; i++)
        apply_update(gate, gate_judgement(gate, i));
    return true;
}
