#include "analyzers/gate/blame.h"

#include "analyzers/compare/run_functions.h"
#include "analyzers/compare/run_text.h"
#include "analyzers/gate/median.h"
#include "analyzers/text/text.h"

enum {
    SUSPECT_COUNT = 20, /* the functions that grew most, of which one is blamed */
    VARYING_COUNT = 3,  /* the functions that are named where runs differ */
};

/* The stacks of labels */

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

static bool trace_program(struct judgement *judgement, const struct program *program,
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
        finding->path = finding->look.remark = run_keep(&judgement->median, path->str);
    }
    g_free(heaviest);
    stacks_finish(&stacks);
    return is_read;
}

/* Only the programs in which something moved are read again. */
static bool trace_findings(struct judgement *judgement, const struct run *run, GError **error)
{
    g_autoptr(GHashTable) moved =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    for (unsigned i = 0; i < judgement->labels->len; i++) {
        struct finding *finding = finding_at(judgement->labels, i);
        if (!finding_has_moved(finding))
            continue;
        if (!g_hash_table_contains(moved, finding->program))
            g_hash_table_insert(moved, g_strdup(finding->program), g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(moved, finding->program), finding);
    }
    for (unsigned i = 0; i < run->programs->len; i++) {
        const struct program *program = run_program(run, i);
        const GPtrArray *findings = g_hash_table_lookup(moved, program->title);
        if (findings && (program->has_intervals || !program->functions) &&
            !trace_program(judgement, program, findings, error))
            return false;
    }
    return true;
}

/* The function to blame */

/* The judged function that is nearest on the change's stack, or else the total of its program. */
static const struct finding *find_payer(const struct judgement *judgement,
                                        const struct function_change *change)
{
    for (unsigned frame = 0; change->frames && frame < change->frames->len; frame++) {
        for (unsigned i = 0; i < judgement->labels->len; i++) {
            const struct finding *label = finding_at(judgement->labels, i);
            if (label->presence == PRESENCE_BOTH && finding_has_moved(label) &&
                strcmp(label->label, change->frames->pdata[frame]) == 0 &&
                strcmp(label->program, change->program) == 0)
                return label;
        }
    }
    for (unsigned i = 1; i < judgement->totals->len; i++)
        if (strcmp(finding_at(judgement->totals, i)->program, change->program) == 0)
            return finding_at(judgement->totals, i);
    return finding_at(judgement->totals, 0);
}

/* The function that grew most may have done so within a looser limit. */
static void put_culprit_first(struct judgement *judgement)
{
    GArray *functions = judgement->functions;
    for (unsigned i = 0; i < functions->len; i++) {
        const struct function_change change = *function_change_at(functions, i);
        if (change.after <= change.before)
            return;
        const enum status status = find_payer(judgement, &change)->status;
        /* What is far smaller than the leader explains nothing. */
        const struct finding *worst = judgement_find_worst(judgement);
        if ((status == STATUS_REGRESSED || status == STATUS_NEW) &&
            change.after - change.before >= (worst->after - worst->before) / SUSPECT_COUNT) {
            memmove(functions->data + sizeof change, functions->data, i * sizeof change);
            *function_change_at(functions, 0) = change;
            return;
        }
    }
}

static void find_functions(struct judgement *judgement, size_t top)
{
    const struct benchmark *baseline = judgement->baseline;
    const enum status status = finding_at(judgement->totals, 0)->status;
    if (!baseline || !run_has_functions(&baseline->run) || !run_has_functions(&judgement->median) ||
        !(judgement->has_regressed || status == STATUS_IMPROVED))
        return;
    GArray *functions = judgement->functions;
    /* Where the total fell, the functions that explain it are those that fell. */
    run_add_function_changes(functions, &baseline->run, &judgement->median);
    for (unsigned i = 0; !judgement->has_regressed && i < functions->len; i++) {
        struct function_change *change = function_change_at(functions, i);
        change->before = MAX(change->before, change->after);
    }
    function_changes_rank(functions);
    g_array_set_size(functions, (unsigned)MIN(functions->len, MAX(top, SUSPECT_COUNT)));
    for (unsigned i = 0; i < functions->len; i++)
        function_change_at(functions, i)->benchmark = judgement->name;
    function_changes_locate(functions);
    if (judgement->has_regressed)
        put_culprit_first(judgement);
    g_array_set_size(functions, (unsigned)MIN(functions->len, top));
}

/* Runs that differ */

static void add_list(GString *out, const GPtrArray *words)
{
    for (unsigned i = 0; i < words->len; i++) {
        text_add(out, i == 0 ? "" : i + 1 < words->len ? ", " : " and ");
        text_add(out, words->pdata[i]);
    }
}

static int compare_distances(const void *left_change, const void *right_change)
{
    const struct function_change *left = left_change, *right = right_change;
    const uint64_t first = distance(left->before, left->after);
    const uint64_t second = distance(right->before, right->after);
    return (first < second) - (first > second);
}

static void tell_varying_functions(GString *out, const struct run *cheapest,
                                   const struct run *dearest)
{
    g_autoptr(GArray) changes = function_changes_create();
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    run_add_function_changes(changes, cheapest, dearest);
    function_changes_rank(changes);
    g_array_sort(changes, compare_distances);
    for (unsigned i = 0; i < MIN(changes->len, VARYING_COUNT); i++)
        g_ptr_array_add(names, (void *)(uintptr_t)function_change_at(changes, i)->name);
    text_add(out, names->len == 0 ? "" : changes->len > names->len ? ", most in " : ", in ");
    add_list(out, names);
}

static void tell_causes(GString *out, unsigned inputs)
{
    const bool has_clocks = inputs & UNPINNED_CLOCKS, has_random = inputs & UNPINNED_RANDOM;
    if (has_clocks && has_random)
        text_add(out,
                 " The program read the clock and randomness; --pin clocks,random fixes both.");
    else if (has_clocks || has_random)
        text_add(out, has_clocks ? " The program read the clock; --pin clocks fixes that."
                                 : " The program read randomness; --pin random fixes that.");
    if (inputs & UNPINNED_THREADS)
        text_add(out, " Its work may depend on how far another thread has come, which no --pin "
                      "fixes.");
    if (!inputs)
        text_add(out, " The program read no clock, no randomness and no other thread. If it reads "
                      "what an earlier run left, reset that with --prepare.");
}

static char *describe_variation(const struct judgement *judgement)
{
    const size_t count = judgement->run_count;
    const struct run *cheapest = runs_find_by_rank(judgement->runs, count, 0);
    const struct run *dearest = runs_find_by_rank(judgement->runs, count, count - 1);
    GString *out = g_string_new(NULL);
    g_string_append_printf(out, "The %zu runs%s%s differ: their totals go from ", count,
                           judgement->name ? " of " : "", judgement->name ? judgement->name : "");
    text_add_movement(out, cheapest->total, dearest->total, &cheapest->data_quality.unit);
    tell_varying_functions(out, cheapest, dearest);
    text_add(out, ".");
    unsigned inputs = 0;
    for (size_t i = 0; i < count; i++)
        inputs |= judgement->runs[i].unpinned_inputs;
    tell_causes(out, inputs);
    if (judgement->updates && judgement->median.noise) {
        text_add(out, " Growth of up to ");
        text_add_cost_and_unit(out, judgement->median.noise, &cheapest->data_quality.unit);
        text_add(out, " now passes as noise.");
    } else if (judgement->updates) {
        text_add(out, " Most runs have the same total, so that gets no noise.");
    }
    return g_string_free(out, false);
}

bool blame_explain(struct judgement *judgement, size_t top, GError **error)
{
    find_functions(judgement, top);
    if (judgement->runs->has_counts && judgement_runs_differ(judgement))
        judgement->variation = describe_variation(judgement);
    return trace_findings(judgement, judgement->runs, error);
}
