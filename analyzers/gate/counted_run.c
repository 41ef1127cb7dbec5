#include "analyzers/gate/counted_run.h"

#include "analyzers/compare/run_functions.h"
#include "decoder/elf/function_globs.h"
#include "recorder/format/format.h"

bool glob_matches_all(const char *glob)
{
    return *glob && !glob[strspn(glob, "*")];
}

/* Intervals that only -f '*' chose */

/* Gives the cost of each such interval to the scope or chosen function around it. */
struct relabeling {
    struct selection *chosen; /* by the other globs; NULL if there are none */
    struct program *program;
    const struct profile *profile;
    GHashTable
        *indexes; /* from a label and a flag for functions to an index in the costs, plus 1 */
};

static uint32_t find_cost(struct relabeling *relabeling, const struct event *event)
{
    const struct catalog *catalog = relabeling->profile->catalog;
    const char *label = names_text(&catalog->labels, event->label);
    const bool is_function =
        strcmp(names_text(&catalog->kind_names, event->kind), MM_KIND_FUNCTION) == 0;
    void *key = GSIZE_TO_POINTER((gsize)event->label << 1 | is_function), *index;
    if (g_hash_table_lookup_extended(relabeling->indexes, key, NULL, &index))
        return GPOINTER_TO_UINT(index);
    index = NULL;
    if (!is_function || (relabeling->chosen && selection_match_symbol(relabeling->chosen, label))) {
        const struct cost cost = {.label = label};
        index = GUINT_TO_POINTER(g_array_append_val(relabeling->program->costs, cost)->len);
    }
    g_hash_table_insert(relabeling->indexes, key, index);
    return GPOINTER_TO_UINT(index);
}

static void enter_interval(void *context, struct frame *frame)
{
    struct relabeling *relabeling = context;
    const uint32_t index = find_cost(relabeling, &frame->event);
    frame->note = index ? index : frame_parent(frame)->note;
    if (index)
        g_array_index(relabeling->program->costs, struct cost, index - 1).count++;
}

static void leave_interval(void *context, const struct frame *frame)
{
    const struct relabeling *relabeling = context;
    if (frame->note)
        g_array_index(relabeling->program->costs, struct cost, frame->note - 1).self += frame->self;
}

static bool relabel_profile(void *context, struct profile *profile, GError **error)
{
    static const struct visitor visitor = {.enter = enter_interval, .leave = leave_interval};
    struct relabeling *relabeling = context;
    relabeling->profile = profile;
    return walk_profile(profile, &visitor, relabeling, &(struct walk_totals){0}, error);
}

static bool relabel_program(struct program *program, struct selection *chosen, GError **error)
{
    g_autoptr(GHashTable) indexes = g_hash_table_new(NULL, NULL);
    g_array_set_size(program->costs, 0);
    const bool is_read = inputs_visit(program->inputs, relabel_profile,
                                      &(struct relabeling){chosen, program, NULL, indexes}, error);
    program_sort_costs(program);
    program->has_intervals = program->costs->len > 0;
    return is_read;
}

/* The result is that of a run without -f '*', in which a shell around the scopes adds nothing. */
static bool drop_unchosen_intervals(struct run *run, GError **error)
{
    const char *condition = run->conditions[CONDITION_CHOSEN];
    g_auto(GStrv) globs = g_strsplit(condition ? condition : "", "\n", -1);
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    for (char **glob = globs; *glob; glob++)
        if (!glob_matches_all(*glob))
            g_ptr_array_add(others, *glob);
    if (others->len == g_strv_length(globs))
        return true;
    g_ptr_array_add(others, NULL);
    struct selection *chosen =
        others->len > 1 ? selection_create((char *const *)others->pdata, NULL) : NULL;
    bool is_read = true, has_intervals = false;
    for (unsigned i = 0; is_read && i < run->programs->len; i++) {
        struct program *program = run_program(run, i);
        is_read = !program->has_intervals || relabel_program(program, chosen, error);
        has_intervals |= program->has_intervals;
    }
    g_clear_pointer(&chosen, selection_destroy);
    for (unsigned i = run->programs->len; has_intervals && i-- > 0;)
        if (!run_program(run, i)->has_intervals)
            run_remove_program(run, i);
    return is_read;
}

/* Functions */

/* The cost of an ignored function in a library must not go to its caller. */
static bool is_ignored(void *context, const char *name)
{
    const GArray *rules = ((const struct policy *)context)->rules;
    for (unsigned i = 0; i < rules->len; i++) {
        const struct rule *rule = &g_array_index(rules, struct rule, i);
        if (rule->ignores && g_pattern_match_simple(rule->label, name))
            return true;
    }
    return false;
}

bool counted_run_prepare(struct run *run, struct policy *policy, GError **error)
{
    if (!run_read_functions(run, &(struct function_choice){is_ignored, policy, true}, error) ||
        !drop_unchosen_intervals(run, error))
        return false;
    for (unsigned i = 0; i < run->programs->len; i++) {
        struct program *program = run_program(run, i);
        const uint64_t startup =
            program->functions ? MIN(program->functions->startup, program->total) : 0;
        program->total -= startup;
        run->total -= startup;
        if (!program->has_intervals)
            g_array_set_size(program->costs, 0);
    }
    return true;
}

static bool has_limit(struct policy *policy, const struct program *program, const char *name)
{
    const struct rule *rule = policy_find_rule(policy, program->title, name);
    return rule && !rule->ignores;
}

static void apply_limits(struct program *program, struct policy *policy)
{
    g_autoptr(GHashTable) labels = g_hash_table_new(g_str_hash, g_str_equal);
    unsigned kept = 0;
    for (unsigned i = 0; i < program->costs->len; i++) {
        const struct cost cost = g_array_index(program->costs, struct cost, i);
        if (cost.is_function && !has_limit(policy, program, cost.label))
            continue;
        g_hash_table_add(labels, (void *)(uintptr_t)cost.label);
        g_array_index(program->costs, struct cost, kept++) = cost;
    }
    g_array_set_size(program->costs, kept);
    for (unsigned i = 0; i < program->functions->functions->len; i++) {
        const struct function_cost *function = function_costs_at(program->functions, i);
        /* A baseline that was written without this limit knows only the noise of the total. */
        const struct cost cost = {.label = function->name,
                                  .count = function->calls,
                                  .self = function->total,
                                  .noise = program->noise,
                                  .is_function = true};
        if (has_limit(policy, program, cost.label) &&
            g_hash_table_add(labels, (void *)(uintptr_t)cost.label))
            g_array_append_val(program->costs, cost);
    }
    program_sort_costs(program);
}

void counted_run_apply_limits(struct run *run, struct policy *policy)
{
    for (unsigned i = 0; i < run->programs->len; i++)
        if (run_program(run, i)->functions)
            apply_limits(run_program(run, i), policy);
}
