#include "analyzers/compare/run.h"

#include <stdlib.h>

#include "decoder/model/calls.h"

static struct program *program_new(const char *title)
{
    struct program *program = g_new0(struct program, 1);
    program->title = title;
    program->costs = g_array_new(false, true, sizeof(struct cost));
    program->artifacts = g_array_new(false, true, sizeof(struct cost));
    program->details = g_ptr_array_new_with_free_func(g_free);
    return program;
}

void program_free(struct program *program)
{
    if (!program)
        return;
    g_array_unref(program->costs);
    g_array_unref(program->artifacts);
    g_ptr_array_unref(program->details);
    function_costs_unref(program->functions);
    g_free(program);
}

void run_init(struct run *run, const char *name)
{
    *run = (struct run){
        .programs = g_ptr_array_new(),
        .warnings = g_ptr_array_new_with_free_func(g_free),
        .texts = g_string_chunk_new(4096),
    };
    run->name = g_string_chunk_insert(run->texts, name);
    inputs_init(&run->inputs);
}

void program_close_inputs(struct program *program)
{
    if (program->inputs && program->inputs != &program->run->inputs) {
        inputs_finish(program->inputs);
        g_free(program->inputs);
    }
    program->inputs = NULL;
}

void run_finish(struct run *run)
{
    for (unsigned i = 0; i < run->programs->len; i++) {
        struct program *program = run->programs->pdata[i];
        program_close_inputs(program);
        program_free(program);
    }
    g_ptr_array_unref(run->programs);
    g_ptr_array_unref(run->warnings);
    inputs_finish(&run->inputs);
    g_string_chunk_free(run->texts);
}

const char *run_keep(struct run *run, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return g_string_chunk_insert(run->texts, valid);
}

struct program *run_add_program(struct run *run, const char *title)
{
    struct program *program = program_new(title ? run_keep(run, title) : NULL);
    program->run = run;
    g_ptr_array_add(run->programs, program);
    return program;
}

const struct cost_details *program_keep_details(struct program *program,
                                                const struct cost_details *details)
{
    bool is_empty = !details->mangled;
    for (size_t column = 0; column < EXTRA_COLUMN_LIMIT; column++)
        is_empty &= details->extras[column] == 0;
    if (is_empty)
        return NULL;
    struct cost_details *copy = g_memdup2(details, sizeof *details);
    g_ptr_array_add(program->details, copy);
    return copy;
}

void program_add_summary(struct program *program, const struct summary *summary)
{
    struct run *run = program->run;
    run->source = summary->totals.source;
    program->processes += data_quality_count_processes(&summary->data_quality);
    program->total += summary->totals.total;
    for (unsigned i = 0; i < summary->items->len; i++) {
        const struct item *item = &g_array_index(summary->items, struct item, i);
        const struct mmprof_item *figures = &item->figures;
        struct cost_details details = {.mangled = figures->mangled ? run_keep(run, figures->mangled)
                                                                   : NULL};
        memcpy(details.extras, item->extras, sizeof details.extras);
        struct cost cost = {.label = figures->label,
                            .count = figures->count,
                            .self = figures->self,
                            .total = figures->total,
                            .details = program_keep_details(program, &details)};
        g_array_append_val(program->costs, cost);
    }
    const GArray *artifacts = summary->series.rows[MMPROF_SERIES_ARTIFACTS];
    for (unsigned i = 0; i < artifacts->len; i++) {
        const struct mmprof_series *figures = &g_array_index(artifacts, struct series, i).figures;
        struct cost size = {.label = figures->label, .self = (uint64_t)MAX(figures->sum, 0)};
        g_array_append_val(program->artifacts, size);
    }
}

static int compare_labels(const void *left, const void *right)
{
    return strcmp(((const struct cost *)left)->label, ((const struct cost *)right)->label);
}

static void add_cost(struct program *program, struct cost *sum, const struct cost *more,
                     const struct unit *unit)
{
    sum->count = sum_or_most(sum->count, more->count);
    sum->self = unit_is_ticks(unit) ? sum->self + more->self : sum_or_most(sum->self, more->self);
    sum->total = sum_or_most(sum->total, more->total);
    if (!more->details)
        return;
    struct cost_details details = *more->details;
    for (size_t column = 0; column < EXTRA_COLUMN_LIMIT; column++)
        details.extras[column] = sum_or_most(cost_extra(sum, column), details.extras[column]);
    sum->details = program_keep_details(program, &details);
}

/* Sorts by label, and adds up the costs that have the same one. */
static void sort_and_merge(struct program *program, GArray *costs, const struct unit *unit)
{
    g_array_sort(costs, compare_labels);
    unsigned kept = 0;
    for (unsigned i = 0; i < costs->len; i++) {
        const struct cost *cost = &g_array_index(costs, struct cost, i);
        struct cost *last = kept ? &g_array_index(costs, struct cost, kept - 1) : NULL;
        if (last && compare_labels(last, cost) == 0)
            add_cost(program, last, cost, unit);
        else
            g_array_index(costs, struct cost, kept++) = *cost;
    }
    g_array_set_size(costs, kept);
}

static int compare_titles(const void *left, const void *right)
{
    return g_strcmp0((*(struct program *const *)left)->title,
                     (*(struct program *const *)right)->title);
}

bool run_close(struct run *run, GError **error)
{
    g_ptr_array_sort(run->programs, compare_titles);
    for (unsigned i = 0; i < run->programs->len; i++) {
        struct program *program = run->programs->pdata[i];
        sort_and_merge(program, program->costs, &run->data_quality.unit);
        sort_and_merge(program, program->artifacts, &run->data_quality.unit);
        if (__builtin_add_overflow(run->total, program->total, &run->total))
            return FAIL(error, EOVERFLOW,
                        "the total of %s does not fit in 64 bits; read fewer profiles at a time",
                        run->name);
    }
    return true;
}

void program_sort_costs(struct program *program)
{
    sort_and_merge(program, program->costs, &program->run->data_quality.unit);
}

void run_remove_program(struct run *run, unsigned index)
{
    struct program *program = g_ptr_array_steal_index(run->programs, index);
    run->total -= MIN(run->total, program->total);
    program_close_inputs(program);
    program_free(program);
}

/* The length of a title without the hash that cargo ends a target's name with; 0 if it has none. */
static size_t measure_stem(const char *title)
{
    const size_t hash_length = 16;
    const char *dash = strrchr(title, '-');
    return dash && strlen(dash + 1) == hash_length &&
                   strspn(dash + 1, "0123456789abcdef") == hash_length
               ? (size_t)(dash - title)
               : 0;
}

/* The only program of `run` that has the stem of `title` and is not in `other`; or NULL. */
static const struct program *find_unpaired(const struct run *run, const struct run *other,
                                           const char *title)
{
    const size_t stem = measure_stem(title);
    const struct program *found = NULL;
    for (unsigned i = 0; stem && i < run->programs->len; i++) {
        const struct program *program = run_program(run, i);
        if (measure_stem(program->title) != stem || strncmp(program->title, title, stem) != 0 ||
            run_find_program(other, program->title))
            continue;
        if (found)
            return NULL;
        found = program;
    }
    return found;
}

void run_adopt_titles(struct run *run, const struct run *earlier)
{
    const char **titles = g_new(const char *, run->programs->len);
    for (unsigned i = 0; i < run->programs->len; i++) {
        const struct program *own = run_program(run, i);
        const struct program *old = find_unpaired(earlier, run, own->title);
        titles[i] = old && find_unpaired(run, earlier, own->title) == own
                        ? run_keep(run, old->title)
                        : own->title;
    }
    for (unsigned i = 0; i < run->programs->len; i++)
        run_program(run, i)->title = titles[i];
    g_free(titles);
    g_ptr_array_sort(run->programs, compare_titles);
}

struct program *run_find_program(const struct run *run, const char *title)
{
    const struct program wanted = {.title = title};
    const struct program *key = &wanted;
    struct program *const *found = run->programs->len == 0
                                       ? NULL
                                       : bsearch(&key, run->programs->pdata, run->programs->len,
                                                 sizeof(void *), compare_titles);
    return found ? *found : NULL;
}

const struct cost *program_find_cost(const struct program *program, const char *label)
{
    const GArray *costs = program->costs;
    return costs->len == 0 ? NULL
                           : bsearch(&(struct cost){.label = label}, costs->data, costs->len,
                                     sizeof(struct cost), compare_labels);
}

struct program *run_merge_programs(const struct run *run)
{
    struct program *whole =
        program_new(run->programs->len == 1 ? run_program(run, 0)->title : NULL);
    whole->total = run->total;
    for (unsigned i = 0; i < run->programs->len; i++) {
        const struct program *part = run_program(run, i);
        whole->processes += part->processes;
        if (run->programs->len == 1) { /* A single program's costs are sorted already. */
            g_array_unref(whole->costs);
            whole->costs = g_array_ref(part->costs);
        } else {
            g_array_append_vals(whole->costs, part->costs->data, part->costs->len);
        }
        g_array_append_vals(whole->artifacts, part->artifacts->data, part->artifacts->len);
    }
    if (run->programs->len > 1) {
        sort_and_merge(whole, whole->costs, &run->data_quality.unit);
        sort_and_merge(whole, whole->artifacts, &run->data_quality.unit);
    }
    return whole;
}

bool sources_check(const char *first_name, enum cost_source first, const char *second_name,
                   enum cost_source second, GError **error)
{
    return first == second ||
           FAIL(error, ERROR_NOT_COMPARABLE,
                "%s has the costs of %s but %s has those of %s; record both in one way%s",
                first_name, cost_source_name(first), second_name, cost_source_name(second),
                first == COSTS_OF_FUNCTIONS || second == COSTS_OF_FUNCTIONS
                    ? ", or choose with --functions or --intervals"
                    : "");
}

bool units_check(const char *first_name, const struct unit *first, const char *second_name,
                 const struct unit *second, GError **error)
{
    if (strcmp(first->counter, second->counter) == 0 && strcmp(first->name, second->name) == 0)
        return true;
    const bool is_of_waits =
        (unit_is_clock(first) && strcmp(second->counter, COUNTER_CPU_TIME) == 0) ||
        (unit_is_clock(second) && strcmp(first->counter, COUNTER_CPU_TIME) == 0);
    return FAIL(error, ERROR_NOT_COMPARABLE, "%s counts %s (%s) but %s counts %s (%s); %s",
                first_name, first->name, first->counter, second_name, second->name, second->counter,
                is_of_waits ? "read both with --cpu or both with --wall"
                            : "record both with one counter");
}

bool run_check_units(const struct run *first, const struct run *second, GError **error)
{
    return sources_check(first->name, first->source, second->name, second->source, error) &&
           units_check(first->name, &first->data_quality.unit, second->name,
                       &second->data_quality.unit, error);
}
