#include "analyzers/compare/run_functions.h"

#include "analyzers/compare/line_hashes.h"
#include "analyzers/summary/label_index.h"

struct function_survey {
    struct run *run;
    const struct function_choice *choice;
    GTree *processes;   /* from a title to how many processes have it */
    GHashTable *inputs; /* from a program to its profiles, for the totals */
};

bool run_offers_functions(const struct run *run)
{
    return !run->is_saved && (run->has_counts || run->source == COSTS_OF_SAMPLES);
}

bool run_has_functions(const struct run *run)
{
    for (unsigned i = 0; i < run->programs->len; i++)
        if (run_program(run, i)->functions)
            return true;
    return false;
}

static void note_process(struct function_survey *survey, const struct profile *profile)
{
    static const char *const names[] = {"clocks", "random", "threads"};
    const char *title = profile->process.pairing_name;
    const unsigned count = GPOINTER_TO_UINT(g_tree_lookup(survey->processes, title));
    g_tree_insert(survey->processes, g_strdup(title), GUINT_TO_POINTER(count + 1));
    const char *inputs = profile_find_fact(profile, "unpinned_inputs");
    for (size_t i = 0; inputs && i < G_N_ELEMENTS(names); i++)
        if (strstr(inputs, names[i]))
            survey->run->unpinned_inputs |= 1U << i;
}

static void free_inputs(void *inputs)
{
    inputs_finish(inputs);
    g_free(inputs);
}

static bool add_profile(void *context, struct profile *profile, GError **error)
{
    struct function_survey *survey = context;
    note_process(survey, profile);
    struct program *program = run_find_program(survey->run, profile->process.pairing_name);
    /* A process without intervals is in no total of intervals. */
    if (!program || (program->has_intervals && profile->offer == OFFER_FUNCTIONS))
        return true;
    if (!program->functions) {
        program->functions = function_costs_create();
        struct inputs *inputs = g_new(struct inputs, 1);
        inputs_init(inputs);
        inputs->choice = survey->run->inputs.choice;
        g_hash_table_insert(survey->inputs, program, inputs);
    }
    if (survey->choice->needs_totals)
        inputs_add_profile(g_hash_table_lookup(survey->inputs, program), profile);
    return function_costs_add_profile(program->functions, profile, survey->choice, error);
}

/* A function whose cost all went to its callers gets an entry too, so that it can have a limit. */
static bool read_totals(struct function_costs *costs, struct inputs *inputs, GError **error)
{
    struct summary summary;
    g_autoptr(GHashTable) items = summary_init_with_index(&summary, inputs, error);
    g_autoptr(GHashTable) placed = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; items && i < costs->functions->len; i++) {
        struct function_cost *function = function_costs_at(costs, i);
        struct mmprof_item *item = g_hash_table_lookup(items, function->name);
        function->total = item ? item->total : 0;
        g_hash_table_add(placed, item);
    }
    for (unsigned i = 0; items && i < summary.items->len; i++) {
        const struct mmprof_item *item = &g_array_index(summary.items, struct item, i).figures;
        if (!g_hash_table_contains(placed, item)) {
            struct function_cost *function = function_costs_intern(costs, item->label, NULL);
            function->total = item->total;
            function->calls = item->count;
        }
    }
    summary_finish(&summary);
    return items != NULL;
}

static gboolean list_process(void *title, void *count, void *list)
{
    g_string_append_printf(list, "%s%s", ((GString *)list)->len ? ", " : "", (const char *)title);
    if (GPOINTER_TO_UINT(count) > 1)
        g_string_append_printf(list, " (%u times)", GPOINTER_TO_UINT(count));
    return false;
}

static int compare_titles(const void *left, const void *right, void *unused G_GNUC_UNUSED)
{
    return strcmp(left, right);
}

static void choose_costs(struct inputs *inputs, struct cost_choice choice)
{
    inputs->choice = choice;
    inputs->survey = (struct input_survey){0};
}

bool run_read_functions(struct run *run, const struct function_choice *choice, GError **error)
{
    g_autoptr(GTree) processes = g_tree_new_full(compare_titles, NULL, g_free, NULL);
    g_autoptr(GHashTable) inputs = g_hash_table_new_full(NULL, NULL, NULL, free_inputs);
    struct function_survey survey = {run, choice, processes, inputs};
    const struct cost_choice chosen = run->inputs.choice;
    if (run->has_counts)
        choose_costs(&run->inputs, (struct cost_choice){.uses_functions = true,
                                                        .hides_inlined = chosen.hides_inlined});
    bool is_read = inputs_visit(&run->inputs, add_profile, &survey, error);
    choose_costs(&run->inputs, chosen);
    for (unsigned i = 0; is_read && choice->needs_totals && i < run->programs->len; i++) {
        struct program *program = run_program(run, i);
        is_read = !program->functions ||
                  read_totals(program->functions, g_hash_table_lookup(inputs, program), error);
    }
    if (inputs_have_folder(&run->inputs)) {
        g_autofree char *folder = g_path_get_dirname(inputs_file(&run->inputs, 0)->path);
        line_hashes_load(run, folder);
    }
    g_autoptr(GString) list = g_string_new(NULL);
    g_tree_foreach(processes, list_process, list);
    run->processes = run_keep(run, list->str);
    return is_read;
}

void run_add_function_changes(GArray *changes, const struct run *before, const struct run *after)
{
    const bool are_single = before->programs->len == 1 && after->programs->len == 1;
    for (unsigned i = 0; i < after->programs->len; i++) {
        const struct program *new = run_program(after, i);
        const struct program *old =
            are_single ? run_program(before, 0) : run_find_program(before, new->title);
        function_changes_add(changes, new->title, old ? old->functions : NULL, new->functions);
    }
    for (unsigned i = 0; !are_single && i < before->programs->len; i++) {
        const struct program *old = run_program(before, i);
        if (!run_find_program(after, old->title))
            function_changes_add(changes, old->title, old->functions, NULL);
    }
}
