/* mmprof-check(7) gives these rules in words. */
#include "analyzers/gate/judgement.h"

#include "analyzers/gate/median.h"
#include "analyzers/growth/growth.h"

/* What a process may spend, in instructions, on having been started in another way. */
enum {
    LEEWAY_OF_ANY_CHANGE = 500,
    LEEWAY_OF_PATH_BYTE = 30,
    LEEWAY_OF_VARIABLE = 100,
    /* In a stripped static program, the C library's start-up cannot be taken out. */
    LEEWAY_OF_VARIABLE_AT_STARTUP = 600,
};

struct judgement *judgement_create(const char *name)
{
    struct judgement *judgement = g_new0(struct judgement, 1);
    judgement->name = name;
    judgement->labels = g_array_new(false, false, sizeof(struct finding));
    judgement->totals = g_array_new(false, false, sizeof(struct finding));
    judgement->functions = function_changes_create();
    run_init(&judgement->median, "the run");
    return judgement;
}

void judgement_destroy(struct judgement *judgement)
{
    g_array_unref(judgement->labels);
    g_array_unref(judgement->totals);
    g_array_unref(judgement->functions);
    run_finish(&judgement->median);
    g_free(judgement->locale);
    g_free(judgement->refusal);
    g_free(judgement->variation);
    g_free(judgement);
}

bool judgement_has_other_start(const struct judgement *judgement)
{
    if (!judgement->baseline)
        return false;
    const struct run_start *before = &judgement->baseline->run.start,
                           *after = &judgement->runs->start;
    return before->path_bytes && after->path_bytes &&
           (before->path_bytes != after->path_bytes || before->variables != after->variables);
}

/* Of a label, or of the total if `label` is NULL. */
static uint64_t cost_in(const struct run *run, const char *title, const char *label)
{
    const struct program *program = run_find_program(run, title);
    const struct cost *cost = program && label ? program_find_cost(program, label) : NULL;
    return cost ? cost->self : program && !label ? program->total : 0;
}

/* An interpreter spends far more on its paths than estimate_leeway() allows. */
static uint64_t measure_leeway(const struct judgement *judgement, const char *title,
                               const char *label)
{
    return judgement->padded ? growth_of(cost_in(judgement->runs, title, label),
                                         cost_in(judgement->padded, title, label))
                             : 0;
}

static uint64_t estimate_leeway(const struct judgement *judgement, const struct program *program)
{
    if (!program->functions || !judgement_has_other_start(judgement))
        return 0;
    const struct run_start *before = &judgement->baseline->run.start,
                           *after = &judgement->runs->start;
    const uint64_t of_variable =
        program->functions->has_named_startup ? LEEWAY_OF_VARIABLE : LEEWAY_OF_VARIABLE_AT_STARTUP;
    const uint64_t each = LEEWAY_OF_ANY_CHANGE +
                          LEEWAY_OF_PATH_BYTE * growth_of(before->path_bytes, after->path_bytes) +
                          of_variable * growth_of(before->variables, after->variables);
    return each * program->processes;
}

/* `slack` is growth that is allowed on top of the limit. The cheapest run is `shortfall` below the
 * finding's cost. */
static void judge(struct finding *finding, struct limit limit, uint64_t leeway, uint64_t slack,
                  uint64_t shortfall)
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
        [STATUS_SMALL] = {"too small to judge", STYLE_YELLOW},
        [STATUS_OK] = {"ok", STYLE_PLAIN},
    };
    limit.floor = MAX(limit.floor, leeway);
    const uint64_t within_limit = sum_or_most(limit_allowance(&limit, finding->before), slack);
    finding->allowed = MAX(within_limit, finding->noise);
    if (finding->presence != PRESENCE_BOTH)
        finding->status = finding->presence == PRESENCE_NEW ? STATUS_NEW : STATUS_GONE;
    else if (growth_of(finding->before, finding->after - shortfall) > finding->allowed)
        finding->status = STATUS_REGRESSED;
    else if (growth_of(finding->after, finding->before) > finding->allowed)
        finding->status = STATUS_IMPROVED;
    else if (distance(finding->before, finding->after) > within_limit)
        finding->status = STATUS_NOISY;
    else
        finding->status = finding->before < limit.floor ? STATUS_SMALL : STATUS_OK;
    finding->status_name = looks[finding->status].name;
    finding->look.novelty = finding->presence == PRESENCE_BOTH ? NULL : finding->status_name;
    finding->look.style = looks[finding->status].style;
}

/* Growth that a rule lets pass, where the policy's own limit would not, must not fail the total. */
static uint64_t slack_of(const struct judgement *judgement, const struct finding *finding,
                         const struct limit *limit)
{
    const uint64_t own = limit_allowance(limit, finding->before);
    return own > limit_allowance(&judgement->limit, finding->before) &&
                   finding->presence == PRESENCE_BOTH
               ? MIN(growth_of(finding->before, finding->after), own)
               : 0;
}

struct program_room {
    uint64_t leeway;
    uint64_t slack; /* the sum of its labels' */
};

/* `rooms` maps a program's title to its struct program_room. */
static void judge_labels(struct judgement *judgement, struct policy *policy,
                         const struct comparison *comparison, GHashTable *rooms)
{
    for (unsigned i = 0; i < comparison->changes->len; i++) {
        const struct change *change = &g_array_index(comparison->changes, struct change, i);
        struct finding finding = {
            .presence = change->presence,
            .benchmark = judgement->name,
            .program = change->program,
            .label = change->label,
            .before = change->before->self,
            .after = change->after->self,
            .noise = MAX(change->before->noise, change->after->noise),
            .count_before = change->before->count,
            .count_after = change->after->count,
        };
        const struct rule *rule = policy_find_rule(policy, change->program, change->label);
        const struct limit limit =
            rule ? limit_complete(rule->limit, &judgement->limit) : judgement->limit;
        struct program_room *room = g_hash_table_lookup(rooms, change->program);
        const uint64_t measured = measure_leeway(judgement, change->program, change->label);
        judge(&finding, limit, MAX(room->leeway, measured), 0, change->after->shortfall);
        room->slack = sum_or_most(room->slack, slack_of(judgement, &finding, &limit));
        g_array_append_val(judgement->labels, finding);
    }
}

static void judge_totals(struct judgement *judgement, const struct comparison *comparison,
                         const struct program_room *rooms)
{
    const GArray *pairs = comparison->programs;
    uint64_t slack = 0;
    judgement->leeway = 0;
    for (unsigned i = 0; i < pairs->len; i++) {
        const struct program_pair *pair = &g_array_index(pairs, struct program_pair, i);
        struct finding finding = {.presence = pair->presence,
                                  .benchmark = judgement->name,
                                  .program = pair->title,
                                  .before = pair->before->total,
                                  .after = pair->after->total,
                                  .noise = MAX(pair->before->noise, pair->after->noise)};
        const uint64_t measured = measure_leeway(judgement, pair->title, NULL);
        const uint64_t leeway = MAX(rooms[i].leeway, measured);
        judge(&finding, judgement->limit, leeway, rooms[i].slack, pair->after->shortfall);
        slack = sum_or_most(slack, rooms[i].slack);
        judgement->leeway = sum_or_most(judgement->leeway, leeway);
        if (pairs->len > 1)
            g_array_append_val(judgement->totals, finding);
    }
    struct finding whole = {.benchmark = judgement->name,
                            .before = comparison->before->total,
                            .after = comparison->after->total,
                            .noise = MAX(comparison->before->noise, comparison->after->noise)};
    judge(&whole, judgement->limit, judgement->leeway, slack, comparison->after->shortfall);
    if (!judgement->baseline && judgement->name)
        whole.status_name = "new";
    g_array_prepend_val(judgement->totals, whole);
}

static int compare_urgency(const void *left, const void *right)
{
    return (((const struct finding *)right)->status == STATUS_REGRESSED) -
           (((const struct finding *)left)->status == STATUS_REGRESSED);
}

void findings_sort(GArray *findings)
{
    g_array_sort(findings, compare_urgency); /* which is stable */
}

const struct finding *judgement_find_worst(const struct judgement *judgement)
{
    const GArray *const lists[] = {judgement->labels, judgement->totals};
    for (size_t list = 0; list < G_N_ELEMENTS(lists); list++)
        for (unsigned i = 0; i < lists[list]->len; i++)
            if (finding_at(lists[list], i)->status == STATUS_REGRESSED)
                return finding_at(lists[list], i);
    return NULL;
}

static void judge_all(struct judgement *judgement, struct policy *policy,
                      const struct comparison *comparison)
{
    const GArray *pairs = comparison->programs;
    struct program_room *rooms = g_new0(struct program_room, pairs->len + 1);
    g_autoptr(GHashTable) by_title = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < pairs->len; i++) {
        const struct program_pair *pair = &g_array_index(pairs, struct program_pair, i);
        rooms[i].leeway = estimate_leeway(judgement, pair->after);
        g_hash_table_insert(by_title, (void *)(uintptr_t)pair->title, &rooms[i]);
    }
    judge_labels(judgement, policy, comparison, by_title);
    judge_totals(judgement, comparison, rooms);
    g_free(rooms);
    findings_sort(judgement->labels);
    judgement->has_regressed = judgement_find_worst(judgement) != NULL;
}

/* How far the spread of the runs themselves may excuse growth. Usually it may not at all, or runs
 * that are all dearer would pass by being far apart. */
static uint64_t find_most_noise(const struct judgement *judgement, uint64_t default_floor)
{
    if (judgement->updates)
        return UINT64_MAX;
    if (judgement->baseline->runs > 1)
        return 0;
    /* A single recording of a program that depends on chance may have been a lucky one. */
    return judgement->has_own_runs && judgement->runs->unpinned_inputs ? UINT64_MAX : default_floor;
}

bool judgement_make(struct judgement *judgement, struct policy *policy, GError **error)
{
    const struct benchmark *baseline = judgement->baseline;
    struct limit defaults = *limit_default_of(judgement->runs);
    const uint64_t most_noise =
        find_most_noise(judgement, policy->limit.has_floor ? 0 : defaults.floor);
    if (judgement->run_count > 1 || (!judgement->updates && baseline->runs > 1))
        defaults.floor = 0;
    judgement->limit = limit_complete(policy->limit, &defaults);

    struct run *median = &judgement->median;
    g_array_set_size(judgement->labels, 0);
    g_array_set_size(judgement->totals, 0);
    run_finish(median);
    run_init(median, "the run");
    median_take(median, judgement->runs, judgement->run_count, most_noise);

    struct comparison comparison;
    const bool is_compared = comparison_init(&comparison, baseline ? &baseline->run : median,
                                             median, PAIR_BY_TITLE, error);
    if (is_compared)
        judge_all(judgement, policy, &comparison);
    comparison_finish(&comparison);
    return is_compared;
}

static bool have_same_costs(const struct program *first, const struct program *second)
{
    bool are_same = first->total == second->total && first->costs->len == second->costs->len;
    for (unsigned i = 0; are_same && i < first->costs->len; i++)
        are_same = g_array_index(first->costs, struct cost, i).self ==
                   g_array_index(second->costs, struct cost, i).self;
    return are_same;
}

bool judgement_runs_differ(const struct judgement *judgement)
{
    const struct run *first = judgement->runs;
    for (size_t run = 1; run < judgement->run_count; run++)
        for (unsigned i = 0; i < first->programs->len; i++)
            if (!have_same_costs(run_program(first, i), run_program(&first[run], i)))
                return true;
    return false;
}
