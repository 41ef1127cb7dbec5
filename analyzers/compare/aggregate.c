/* Runs are lined up by label and by stack, so their threads and events need not match. */
#include "analyzers/compare/aggregate.h"

#include "analyzers/compare/run_text.h"
#include "analyzers/compare/spreads.h"
#include "analyzers/compare/stack_union.h"
#include "analyzers/text/table_formats.h"
#include "analyzers/text/text.h"

struct aggregate_row {
    struct row_look look;
    const char *program;
    const char *label; /* or a call path */
    const char *mangled;
    uint32_t node; /* of the call path */
    uint64_t runs;
    uint64_t count;
    uint64_t total;
    struct spread self;
    double spread_percent;
    double variance_percent;
};

#define AT(member) offsetof(struct aggregate_row, member)

static const struct column label_columns[] = {
    {"program", "Program", QUANTITY_TEXT, .offset = AT(program)},
    {"label", "Label", QUANTITY_TEXT, .offset = AT(label)},
    {"mangled", NULL, QUANTITY_TEXT, .offset = AT(mangled)},
    {"runs", "Runs", QUANTITY_COUNT, .offset = AT(runs), .spare = 2},
    {"count", "Calls", QUANTITY_COUNT, .offset = AT(count), .spare = 5},
    {"median", "Median self", QUANTITY_COST, .offset = AT(self.median)},
    {"min", "Min", QUANTITY_COST, .offset = AT(self.min), .spare = 3},
    {"max", "Max", QUANTITY_COST, .offset = AT(self.max), .spare = 3},
    {"deviation", "Deviation", QUANTITY_COST, .offset = AT(self.deviation)},
    {"spread_percent", "Spread", QUANTITY_PERCENT, .offset = AT(spread_percent), .spare = 1},
    {"variance_percent", NULL, QUANTITY_PERCENT, .offset = AT(variance_percent)},
    {"total", "Median total", QUANTITY_COST, .offset = AT(total), .spare = 6},
    {0},
};

static const struct column place_columns[] = {
    {"path", "Where the variance arises", QUANTITY_TEXT, .offset = AT(label)},
    {"median", "Median self", QUANTITY_COST, .offset = AT(self.median), .spare = 1},
    {"min", "Min", QUANTITY_COST, .offset = AT(self.min), .spare = 3},
    {"max", "Max", QUANTITY_COST, .offset = AT(self.max), .spare = 3},
    {"deviation", "Deviation", QUANTITY_COST, .offset = AT(self.deviation), .spare = 2},
    {"variance_percent", "Share", QUANTITY_PERCENT, .offset = AT(variance_percent)},
    {0},
};

struct lister {
    GArray *rows;
    const char *program;
};

static double spread_percent_of(const struct spread *spread, const struct unit *unit)
{
    const uint64_t range = spread->max - spread->min;
    return percent_of(range, spread->median ? cost_size(spread->median, unit) : range);
}

static void add_label(void *context, const struct label_spread *figures)
{
    const struct lister *lister = context;
    struct aggregate_row row = {.program = lister->program,
                                .label = figures->label,
                                .mangled = figures->mangled,
                                .runs = figures->runs,
                                .count = figures->count.median,
                                .total = figures->total.median,
                                .self = figures->self};
    g_array_append_val(lister->rows, row);
}

static void list_merged(GArray *rows, const struct run *runs, size_t count)
{
    g_autoptr(GPtrArray) programs = g_ptr_array_new_with_free_func((GDestroyNotify)program_free);
    for (size_t i = 0; i < count; i++)
        g_ptr_array_add(programs, run_merge_programs(&runs[i]));
    struct lister lister = {rows, NULL};
    spreads_visit((const void *)programs->pdata, count, &runs->data_quality.unit, add_label,
                  &lister);
}

static void list_by_program(GArray *rows, const struct run *runs, size_t count)
{
    const struct program **programs = g_new(const struct program *, count);
    g_autoptr(GHashTable) listed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t first = 0; first < count; first++) {
        for (unsigned number = 0; number < runs[first].programs->len; number++) {
            struct lister lister = {rows, run_program(&runs[first], number)->title};
            if (!g_hash_table_add(listed, g_strdup(lister.program)))
                continue;
            for (size_t i = 0; i < count; i++)
                programs[i] = run_find_program(&runs[i], lister.program);
            spreads_visit(programs, count, &runs->data_quality.unit, add_label, &lister);
        }
    }
    g_free(programs);
}

struct row_order {
    enum aggregate_sort sort;
    const struct unit *unit;
};

static int compare_rows(const void *left_row, const void *right_row, void *context)
{
    const struct aggregate_row *left = left_row;
    const struct aggregate_row *right = right_row;
    const struct row_order *ranking = context;
    const enum aggregate_sort sort = ranking->sort;
    if (sort == AGGREGATE_BY_MEDIAN && left->self.median != right->self.median)
        return cost_compare(right->self.median, left->self.median, ranking->unit);
    if (sort == AGGREGATE_BY_DEVIATION && left->self.variance != right->self.variance)
        return left->self.variance > right->self.variance ? -1 : 1;
    int order = g_strcmp0(left->label, right->label);
    return order ? order : g_strcmp0(left->program, right->program);
}

/* `variance` is the sum over any rows that were dropped from `rows`. */
static void rank(GArray *rows, enum aggregate_sort sort, const struct unit *unit, double variance)
{
    for (unsigned i = 0; i < rows->len; i++)
        variance += g_array_index(rows, struct aggregate_row, i).self.variance;
    for (unsigned i = 0; i < rows->len; i++) {
        struct aggregate_row *row = &g_array_index(rows, struct aggregate_row, i);
        row->spread_percent = spread_percent_of(&row->self, unit);
        row->variance_percent = variance > 0 ? 100 * row->self.variance / variance : 0;
    }
    g_array_sort_with_data(rows, compare_rows, &(struct row_order){sort, unit});
}

/* `selves` has an element for each node of the union, and in it a self cost for each run. */
static bool add_stacks(struct stack_union *all, GArray *selves, struct run *run, size_t index,
                       GError **error)
{
    struct stacks stacks;
    bool is_read = stacks_init(&stacks, &run->inputs, error);
    g_autofree uint32_t *numbers = is_read ? stack_union_add(all, &stacks) : NULL;
    g_array_set_size(selves, all->stacks.nodes->len);
    const size_t count = g_array_get_element_size(selves) / sizeof(uint64_t);
    for (uint32_t number = 0; is_read && number < stacks.nodes->len; number++)
        g_array_index(selves, uint64_t, numbers[number] * count + index) =
            stacks_node(&stacks, number)->self;
    stacks_finish(&stacks);
    return is_read;
}

static void name_places(GArray *rows, const struct stacks *stacks, struct run *keeper)
{
    g_autoptr(GString) path = g_string_new(NULL);
    for (unsigned i = 0; i < rows->len; i++) {
        struct aggregate_row *row = &g_array_index(rows, struct aggregate_row, i);
        text_add_call_path(g_string_truncate(path, 0), stacks, row->node);
        if (stacks_node(stacks, row->node)->parent == ROOT_NODE)
            text_add(path, " (between intervals)");
        row->label = run_keep(keeper, path->str);
    }
}

/* Returns the variance of all the rows that were dropped, now or before. */
static double keep_most_varied(GArray *rows, size_t top, const struct unit *unit, double dropped)
{
    rank(rows, AGGREGATE_BY_DEVIATION, unit, dropped);
    for (size_t i = top; i < rows->len; i++)
        dropped += g_array_index(rows, struct aggregate_row, i).self.variance;
    g_array_set_size(rows, (guint)MIN(rows->len, top));
    return dropped;
}

static bool list_places(GArray *rows, struct run *runs, size_t count, size_t top, GError **error)
{
    struct stack_union all;
    stack_union_init(&all);
    g_autoptr(GArray) selves = g_array_new(false, true, (guint)(count * sizeof(uint64_t)));
    bool is_read = true;
    for (size_t i = 0; is_read && i < count; i++)
        is_read = add_stacks(&all, selves, &runs[i], i, error);
    double dropped = 0;
    for (uint32_t node = ROOT_NODE + 1; is_read && node < selves->len; node++) {
        struct aggregate_row row = {
            .node = node,
            .self = spread_of(&g_array_index(selves, uint64_t, node * count), count, false)};
        if (row.self.min != row.self.max)
            g_array_append_val(rows, row);
        if (rows->len / 2 > top)
            dropped = keep_most_varied(rows, top, &runs->data_quality.unit, dropped);
    }
    keep_most_varied(rows, top, &runs->data_quality.unit, dropped);
    name_places(rows, &all.stacks, runs);
    stack_union_finish(&all);
    return is_read;
}

static char *describe(const struct run *runs, size_t count, unsigned listed, unsigned shown,
                      bool has_stacks)
{
    const struct spread total = spread_of_totals(runs, count);
    const struct unit *unit = &runs->data_quality.unit;
    GString *out = g_string_new(NULL);
    g_string_append_printf(out, "Total %s over %zu runs: median ", unit->counter, count);
    text_add_cost_and_unit(out, total.median, unit);
    if (total.min == total.max) {
        text_add(out, ", the same in each.");
    } else {
        text_add(out, ", from ");
        text_add_cost(out, total.min, unit);
        text_add(out, " to ");
        text_add_cost(out, total.max, unit);
        text_add(out, ", deviation ");
        text_add_cost(out, total.deviation, unit);
        text_add(out, ".");
    }
    if (shown < listed)
        g_string_append_printf(out, " Showing %u of %u labels.", shown, listed);
    if (!has_stacks)
        g_string_append_printf(out, " %s have no stacks to trace the variance to.",
                               runs->source == COSTS_OF_CALLS ? "These inputs" : "Saved summaries");
    for (size_t i = 0; i < count; i++)
        run_add_caveats(out, &runs[i]);
    return g_string_free(out, false);
}

static char *describe_in_json(const struct run *runs, size_t count, size_t omitted)
{
    const struct spread total = spread_of_totals(runs, count);
    struct json_writer json = {.out = g_string_new(NULL)};
    json_writer_text(&json, "counter", runs->data_quality.unit.counter);
    json_writer_text(&json, "unit", runs->data_quality.unit.name);
    json_writer_number(&json, "median", total.median);
    json_writer_number(&json, "min", total.min);
    json_writer_number(&json, "max", total.max);
    json_writer_number(&json, "deviation", total.deviation);
    json_writer_number(&json, "omitted_items", omitted);
    json_writer_break(&json, 1);
    json_writer_begin(&json, "runs", '[');
    for (size_t i = 0; i < count; i++) {
        json_writer_break(&json, 2);
        run_add_json(&json, NULL, &runs[i]);
    }
    json_writer_end(&json, ']');
    return g_string_free(json.out, false);
}

bool aggregate_write(struct writer *writer, struct run *runs, size_t count,
                     const struct aggregate_options *options, GError **error)
{
    bool has_stacks = true;
    bool has_programs = false;
    bool totals_compare = true;
    for (size_t i = 0; i < count; i++) {
        if (!run_check_units(runs, &runs[i], error))
            return false;
        has_stacks &= !runs[i].is_saved && runs[i].source != COSTS_OF_CALLS;
        has_programs |= runs[i].programs->len > 1;
        totals_compare &= runs[i].is_measuremes == runs->is_measuremes;
    }
    const bool merges = options->merges || !has_stacks || !has_programs;
    g_autoptr(GArray) labels = g_array_new(false, false, sizeof(struct aggregate_row));
    g_autoptr(GArray) places = g_array_new(false, false, sizeof(struct aggregate_row));
    /* The places come first, so that their stacks are freed before the labels take their room. */
    if (has_stacks &&
        !list_places(places, runs, count, (size_t)MIN(options->places, SIZE_MAX), error))
        return false;
    (merges ? list_merged : list_by_program)(labels, runs, count);
    rank(labels, options->sort, &runs->data_quality.unit, 0);

    struct table tables[] = {run_lay_out(runs, "items", label_columns, labels),
                             run_lay_out(runs, "places", place_columns, places)};
    if (!totals_compare)
        table_remove(&tables[0], "total");
    if (merges)
        table_hide(&tables[0], "program");
    const unsigned listed = labels->len;
    g_array_set_size(labels, (unsigned)MIN(options->top, listed));
    g_autofree char *json = describe_in_json(runs, count, listed - labels->len);
    g_autofree char *paragraph = describe(runs, count, listed, labels->len, has_stacks);
    table_set_write(writer, &(struct table_set){tables, G_N_ELEMENTS(tables), json, paragraph},
                    options->format);
    return true;
}
