/* docs/ci.md gives the gate's rules in words. */
#include "analyzers/gate/gate.h"

#include "analyzers/compare/run.h"
#include "analyzers/compare/run_text.h"
#include "analyzers/compare/spreads.h"
#include "analyzers/gate/baseline.h"
#include "analyzers/gate/run_validation.h"
#include "analyzers/text/cost.h"
#include "analyzers/text/text.h"
#include "recorder/format/format.h"

enum {
    NOISE_FACTOR = 3
};

struct median_builder {
    struct program *program;
    bool is_for_baseline;
    bool is_sampled;
    uint64_t samples; /* of the labels so far */
    uint64_t heaviest;
};

static uint64_t widen(uint64_t width)
{
    return width > UINT64_MAX / NOISE_FACTOR ? UINT64_MAX : width * NOISE_FACTOR;
}

/* The noise of runs under check comes from the cheaper half of them alone. Otherwise one very slow
 * run would hide that all were slow. The median of an even number lies above that half; its
 * distance from the half is added without widen(). */
static uint64_t noise_of(const struct spread *spread, bool is_for_baseline)
{
    const uint64_t noise = is_for_baseline ? widen(spread->high - spread->low)
                                           : sum_or_most(widen(spread->lower_middle - spread->low),
                                                         spread->median - spread->lower_middle);
    return MIN(noise, UINT64_MAX - 1);
}

/* Two counts of n samples differ by chance, with a deviation of the square root of 2n. */
static uint64_t noise_of_sampling(uint64_t cost, uint64_t samples, uint64_t heaviest)
{
    const double mean = samples ? (double)cost / (double)samples : 0;
    const double variance = 2 * (double)cost * MAX(mean, (double)heaviest);
    return MIN(square_root(NOISE_FACTOR * NOISE_FACTOR * variance), UINT64_MAX - 1);
}

/* mmrec lowers its rate during a run, so a label's few heavy samples may outweigh its many light
 * ones. [kernel] is what the samples leave, so chance moves it as much. */
static uint64_t find_heaviest_sample(const struct run *runs, size_t count)
{
    uint64_t heaviest = 0;
    for (size_t i = 0; i < count; i++)
        if (runs[i].data_quality.sampler)
            heaviest = MAX(heaviest, runs[i].data_quality.samples.heaviest);
    return heaviest;
}

static void add_median(void *context, const struct label_spread *figures)
{
    struct median_builder *builder = context;
    struct cost cost = {.label = figures->label,
                        .count = figures->count.median,
                        .self = figures->self.median,
                        .noise = noise_of(&figures->self, builder->is_for_baseline)};
    if (builder->is_sampled) {
        const bool is_measured = g_str_has_prefix(cost.label, MM_FRAME_WAIT_PREFIX);
        const uint64_t chance =
            noise_of_sampling(cost.self, cost.count, is_measured ? 0 : builder->heaviest);
        cost.noise = MAX(cost.noise, chance);
        builder->samples += cost.count;
    }
    g_array_append_val(builder->program->costs, cost);
}

/* Fills the empty run `median` with each cost's median and noise. `median` points into `runs`,
 * which all have the same programs. */
static void take_median(struct run *median, const struct run *runs, size_t count,
                        bool is_for_baseline)
{
    const struct program **programs = g_new(const struct program *, count);
    median->data_quality.unit = runs->data_quality.unit;
    median->source = runs->source;
    uint64_t samples = 0;
    memcpy(median->conditions, runs->conditions, sizeof median->conditions);
    for (unsigned number = 0; number < runs->programs->len; number++) {
        for (size_t i = 0; i < count; i++)
            programs[i] = run_program(&runs[i], number);
        struct median_builder builder = {run_add_program(median, run_program(runs, number)->title),
                                         is_for_baseline, runs->source == COSTS_OF_SAMPLES, 0,
                                         find_heaviest_sample(runs, count)};
        struct spread total =
            spreads_visit(programs, count, &runs->data_quality.unit, add_median, &builder);
        builder.program->total = total.median;
        builder.program->noise = MAX(noise_of(&total, is_for_baseline),
                                     noise_of_sampling(total.median, builder.samples, 0));
        samples += builder.samples;
    }
    g_free(programs);
    struct spread total = spread_of_totals(runs, count);
    median->total = total.median;
    median->noise =
        MAX(noise_of(&total, is_for_baseline), noise_of_sampling(total.median, samples, 0));
}

void gate_init(struct gate *gate, const char *baseline_path)
{
    *gate = (struct gate){
        .labels = g_array_new(false, false, sizeof(struct finding)),
        .totals = g_array_new(false, false, sizeof(struct finding)),
    };
    run_init(&gate->baseline, baseline_path);
    run_init(&gate->median, "the run");
    policy_init(&gate->policy);
}

void gate_finish(struct gate *gate)
{
    g_array_unref(gate->labels);
    g_array_unref(gate->totals);
    run_finish(&gate->baseline);
    run_finish(&gate->median);
    policy_finish(&gate->policy);
}

bool gate_read_baseline(struct gate *gate, bool may_be_missing, GError **error)
{
    const char *path = gate->baseline.name;
    struct stat status;
    if (stat(path, &status) == 0 ? S_ISREG(status.st_mode) && status.st_size == 0 : errno == ENOENT)
        return may_be_missing ||
               FAIL(error, ENOENT, "there is no baseline in %s; write one by adding --update",
                    path);
    gate->has_baseline = true;
    return baseline_read(&gate->baseline, &gate->policy, error);
}

void gate_refuse(struct gate *gate, const char *reason)
{
    gate->verdict = VERDICT_NOT_COMPARABLE;
    gate->refusal = run_keep(&gate->median, reason);
}

/* `slack` is growth that is allowed on top of the limit. */
static void judge(struct finding *finding, const struct limit *limit, uint64_t slack)
{
    static const struct {
        const char *name;
        enum style style;
    } looks[STATUS_COUNT] = {
        [STATUS_REGRESSED] = {"regressed", STYLE_RED},
        [STATUS_IMPROVED] = {"improved", STYLE_GREEN},
        [STATUS_NEW] = {"new", STYLE_YELLOW},
        [STATUS_GONE] = {"gone", STYLE_YELLOW},
        [STATUS_NOISY] = {"noisy", STYLE_PLAIN},
        [STATUS_OK] = {"ok", STYLE_PLAIN},
    };
    const uint64_t within_limit = sum_or_most(limit_allowance(limit, finding->before), slack);
    const uint64_t moved = distance(finding->before, finding->after);
    finding->allowed = MAX(within_limit, finding->noise);
    if (finding->presence != PRESENCE_BOTH)
        finding->status = finding->presence == PRESENCE_NEW ? STATUS_NEW : STATUS_GONE;
    else if (moved > finding->allowed)
        finding->status = finding->after > finding->before ? STATUS_REGRESSED : STATUS_IMPROVED;
    else
        finding->status = moved > within_limit ? STATUS_NOISY : STATUS_OK;
    finding->status_name = looks[finding->status].name;
    finding->look.novelty = finding->presence == PRESENCE_BOTH ? NULL : finding->status_name;
    finding->look.style = looks[finding->status].style;
}

/* Growth that a rule lets pass, where the policy's own limit would not, must not fail the total. */
static uint64_t slack_of(const struct gate *gate, const struct finding *finding,
                         const struct limit *limit)
{
    uint64_t growth = finding->after - MIN(finding->before, finding->after);
    uint64_t own = limit_allowance(limit, finding->before);
    return own > limit_allowance(&gate->policy.limit, finding->before) &&
                   finding->presence == PRESENCE_BOTH
               ? MIN(growth, own)
               : 0;
}

/* `slacks` maps a program's title to the sum of its labels' slack. */
static void judge_labels(struct gate *gate, const struct comparison *comparison, GHashTable *slacks)
{
    for (unsigned i = 0; i < comparison->changes->len; i++) {
        const struct change *change = &g_array_index(comparison->changes, struct change, i);
        struct finding finding = {
            .presence = change->presence,
            .program = change->program,
            .label = change->label,
            .before = change->before->self,
            .after = change->after->self,
            .noise = MAX(change->before->noise, change->after->noise),
            .count_before = change->before->count,
            .count_after = change->after->count,
        };
        struct limit limit = policy_limit_of(&gate->policy, change->program, change->label);
        judge(&finding, &limit, 0);
        uint64_t *slack = g_hash_table_lookup(slacks, change->program);
        *slack = sum_or_most(*slack, slack_of(gate, &finding, &limit));
        gate->counts[finding.status]++;
        g_array_append_val(gate->labels, finding);
    }
}

static void judge_totals(struct gate *gate, const struct comparison *comparison,
                         const uint64_t *slacks)
{
    const GArray *pairs = comparison->programs;
    uint64_t slack = 0;
    for (unsigned i = 0; i < pairs->len; i++) {
        const struct program_pair *pair = &g_array_index(pairs, struct program_pair, i);
        struct finding finding = {.presence = pair->presence,
                                  .program = pair->title,
                                  .before = pair->before->total,
                                  .after = pair->after->total,
                                  .noise = MAX(pair->before->noise, pair->after->noise)};
        judge(&finding, &gate->policy.limit, slacks[i]);
        slack = sum_or_most(slack, slacks[i]);
        if (pairs->len > 1)
            g_array_append_val(gate->totals, finding);
    }
    struct finding whole = {.before = comparison->before->total,
                            .after = comparison->after->total,
                            .noise = MAX(comparison->before->noise, comparison->after->noise)};
    judge(&whole, &gate->policy.limit, slack);
    g_array_prepend_val(gate->totals, whole);
}

/* The sort is stable, and the findings come by impact. */
static int compare_urgency(const void *left, const void *right)
{
    return (((const struct finding *)right)->status == STATUS_REGRESSED) -
           (((const struct finding *)left)->status == STATUS_REGRESSED);
}

static void judge_all(struct gate *gate, const struct comparison *comparison)
{
    const GArray *pairs = comparison->programs;
    g_autofree uint64_t *slacks = g_new0(uint64_t, pairs->len);
    g_autoptr(GHashTable) slack_by_title =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (unsigned i = 0; i < pairs->len; i++)
        g_hash_table_insert(slack_by_title,
                            g_strdup(g_array_index(pairs, struct program_pair, i).title),
                            &slacks[i]);
    judge_labels(gate, comparison, slack_by_title);
    judge_totals(gate, comparison, slacks);
    g_array_sort(gate->labels, compare_urgency);

    bool has_regressed = gate->counts[STATUS_REGRESSED] > 0;
    for (unsigned i = 0; i < gate->totals->len; i++)
        has_regressed |= g_array_index(gate->totals, struct finding, i).status == STATUS_REGRESSED;
    gate->verdict = has_regressed ? VERDICT_REGRESSION : VERDICT_PASS;
}

/* For each of the stacks' labels, the node below a program in which it has the largest self cost,
 * or NO_NODE. The caller frees the array. */
static uint32_t *find_heaviest_stacks(const struct stacks *stacks)
{
    uint32_t *heaviest = g_new0(uint32_t, names_count(stacks->labels) + 1);
    for (uint32_t number = ROOT_NODE + 1; number < stacks->nodes->len; number++) {
        const struct node *node = stacks_node(stacks, number);
        uint32_t *best = &heaviest[node->label];
        if (node->parent != ROOT_NODE &&
            (*best == NO_NODE || node->self > stacks_node(stacks, *best)->self))
            *best = number;
    }
    return heaviest;
}

static bool trace_program(struct gate *gate, const struct program *program,
                          const GPtrArray *findings, GError **error)
{
    struct stacks stacks;
    bool is_read = stacks_init(&stacks, program->inputs, error);
    uint32_t *heaviest = is_read ? find_heaviest_stacks(&stacks) : NULL;
    g_autoptr(GString) path = g_string_new(NULL);
    for (unsigned i = 0; is_read && i < findings->len; i++) {
        struct finding *finding = findings->pdata[i];
        uint32_t label;
        if (!names_find(stacks.labels, finding->label, &label) || heaviest[label] == NO_NODE)
            continue;
        text_add_call_path(g_string_truncate(path, 0), &stacks, heaviest[label]);
        finding->path = finding->look.remark = run_keep(&gate->median, path->str);
    }
    g_free(heaviest);
    stacks_finish(&stacks);
    return is_read;
}

/* Only the programs in which something moved are read again. */
static bool trace_findings(struct gate *gate, const struct run *run, GError **error)
{
    g_autoptr(GHashTable) moved =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    for (unsigned i = 0; i < gate->labels->len; i++) {
        struct finding *finding = &g_array_index(gate->labels, struct finding, i);
        if (!finding_has_moved(finding))
            continue;
        if (!g_hash_table_contains(moved, finding->program))
            g_hash_table_insert(moved, g_strdup(finding->program), g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(moved, finding->program), finding);
    }
    for (unsigned i = 0; i < run->programs->len; i++) {
        const struct program *program = run_program(run, i);
        const GPtrArray *findings = g_hash_table_lookup(moved, program->title);
        if (findings && !trace_program(gate, program, findings, error))
            return false;
    }
    return true;
}

/* Leaves has_baseline set only if the runs can be compared with the baseline. */
static bool validate_runs(struct gate *gate, struct run *runs, size_t count,
                          const struct gate_options *options, GError **error)
{
    if (gate->has_baseline && !run_check_units(&gate->baseline, runs, NULL))
        policy_forget_counter(&gate->policy);
    policy_amend(&gate->policy, &options->policy);
    policy_complete(&gate->policy, runs);
    policy_drop_ignored(&gate->policy, &gate->baseline);
    for (size_t i = 0; i < count; i++) {
        uint64_t ignored = runs[i].is_saved ? 0 : policy_drop_ignored(&gate->policy, &runs[i]);
        gate->ignored = MAX(gate->ignored, ignored);
    }
    if (!run_validation_check_runs(runs, count, error))
        return false;
    if (!gate->has_baseline ||
        run_validation_check_against(&gate->baseline, runs, options->migrates ? NULL : error))
        return true;
    gate->has_baseline = false;
    return options->migrates;
}

bool gate_judge(struct gate *gate, struct run *runs, size_t count,
                const struct gate_options *options, GError **error)
{
    if (!validate_runs(gate, runs, count, options, error))
        return false;
    gate->run_count = count;
    take_median(&gate->median, runs, count, options->updates);

    struct comparison comparison;
    bool is_compared =
        comparison_init(&comparison, gate->has_baseline ? &gate->baseline : &gate->median,
                        &gate->median, PAIR_BY_TITLE, error);
    if (is_compared)
        judge_all(gate, &comparison);
    comparison_finish(&comparison);
    if (options->updates)
        gate->verdict = VERDICT_UPDATED;
    return is_compared && trace_findings(gate, runs, error);
}
