/* Who calls whom: the model. */
#include "analyzers/callgraph/callgraph.h"

#include "analyzers/costs/data_quality.h"
#include "analyzers/text/short_name.h"
#include "analyzers/text/text.h"

void callgraph_init(struct callgraph *graph)
{
    *graph = (struct callgraph){
        .functions = g_array_new(false, false, sizeof(struct call_function)),
        .edges = g_array_new(false, false, sizeof(struct call_edge)),
        .shown = g_array_new(false, false, sizeof(uint32_t)),
        .symbols = g_string_chunk_new(4096),
    };
    names_init(&graph->labels);
    names_init(&graph->short_names);
}

void callgraph_finish(struct callgraph *graph)
{
    for (int side = 0; side < CALL_SIDE_COUNT; side++) {
        g_free(graph->edge_order[side]);
        g_free(graph->edge_starts[side]);
    }
    g_array_unref(graph->functions);
    g_array_unref(graph->edges);
    g_array_unref(graph->shown);
    g_string_chunk_free(graph->symbols);
    pair_map_clear(&graph->edge_numbers);
    names_finish(&graph->labels);
    names_finish(&graph->short_names);
}

uint32_t callgraph_find_function(struct callgraph *graph, const char *label)
{
    uint32_t number = names_intern(&graph->labels, label);
    if (number == graph->functions->len) {
        const char *kept = names_text(&graph->labels, number);
        struct call_function function = {.name = kept, .label = kept};
        g_array_append_val(graph->functions, function);
    }
    return number;
}

uint32_t callgraph_find_edge(struct callgraph *graph, uint32_t caller, uint32_t callee)
{
    const uint32_t found = pair_map_find(&graph->edge_numbers, caller, callee);
    if (found)
        return found - 1;
    struct call_edge edge = {.caller = caller, .callee = callee};
    g_array_append_val(graph->edges, edge);
    pair_map_add(&graph->edge_numbers, caller, callee, graph->edges->len);
    return graph->edges->len - 1;
}

/* Overloads that would share a short name keep their full ones. */
static void shorten_names(struct callgraph *graph)
{
    const uint32_t count = graph->functions->len;
    uint32_t *names = g_new(uint32_t, count);
    uint32_t *uses = g_new0(uint32_t, count);
    g_autoptr(GString) text = g_string_new(NULL);
    for (uint32_t number = 0; number < count; number++) {
        short_name_add(g_string_truncate(text, 0), callgraph_function(graph, number)->label);
        names[number] = names_intern(&graph->short_names, text->str);
        uses[names[number]]++;
    }
    for (uint32_t number = 0; number < count; number++)
        if (uses[names[number]] == 1)
            callgraph_function(graph, number)->name =
                names_text(&graph->short_names, names[number]);
    g_free(names);
    g_free(uses);
}

static int compare_functions(const void *left_number, const void *right_number, void *graph)
{
    const struct call_function *left = callgraph_function(graph, *(const uint32_t *)left_number);
    const struct call_function *right = callgraph_function(graph, *(const uint32_t *)right_number);
    if (left->total != right->total)
        return left->total > right->total ? -1 : 1;
    return strcmp(left->label, right->label);
}

struct edge_sorting {
    struct callgraph *graph;
    enum call_side side;
};

static uint32_t owner_of(const struct call_edge *edge, enum call_side side)
{
    return side == CALLEES ? edge->caller : edge->callee;
}

static int compare_edges(const void *left_number, const void *right_number, void *context)
{
    const struct edge_sorting *sorting = context;
    const enum call_side side = sorting->side;
    const struct call_edge *left = callgraph_edge(sorting->graph, *(const uint32_t *)left_number);
    const struct call_edge *right = callgraph_edge(sorting->graph, *(const uint32_t *)right_number);
    if (owner_of(left, side) != owner_of(right, side))
        return owner_of(left, side) < owner_of(right, side) ? -1 : 1;
    if (left->total != right->total)
        return left->total > right->total ? -1 : 1;
    if (!callgraph_has_edge_costs(sorting->graph) && left->count != right->count)
        return left->count > right->count ? -1 : 1;
    return strcmp(callgraph_function(sorting->graph, call_edge_end(left, side))->label,
                  callgraph_function(sorting->graph, call_edge_end(right, side))->label);
}

static void order_edges(struct callgraph *graph, enum call_side side)
{
    GArray *order = g_array_sized_new(false, false, sizeof(uint32_t), graph->edges->len);
    uint32_t *starts = g_new0(uint32_t, (size_t)graph->functions->len + 1);
    for (uint32_t number = 0; number < graph->edges->len; number++) {
        g_array_append_val(order, number);
        starts[owner_of(callgraph_edge(graph, number), side) + 1]++;
    }
    for (uint32_t function = 0; function < graph->functions->len; function++)
        starts[function + 1] += starts[function];
    g_array_sort_with_data(order, compare_edges, &(struct edge_sorting){graph, side});
    graph->edge_order[side] = (uint32_t *)(void *)g_array_free(order, false);
    graph->edge_starts[side] = starts;
}

void callgraph_close(struct callgraph *graph, const struct callgraph_view *view)
{
    if (!view->has_full_names)
        shorten_names(graph);
    for (uint32_t number = 0; number < graph->functions->len; number++) {
        struct call_function *function = callgraph_function(graph, number);
        function->is_shown =
            function->has_costs && callgraph_percent(graph, function->total) >= view->threshold;
        if (function->is_shown)
            g_array_append_val(graph->shown, number);
    }
    g_array_sort_with_data(graph->shown, compare_functions, graph);
    order_edges(graph, CALLEES);
    order_edges(graph, CALLERS);
}

static uint64_t count_negative(const struct callgraph *graph)
{
    uint64_t count = 0;
    for (uint32_t number = 0; number < graph->functions->len; number++)
        count +=
            cost_is_negative(callgraph_function(graph, number)->self, &graph->data_quality.unit);
    return count;
}

char *callgraph_describe(const struct callgraph *graph)
{
    GString *out = g_string_new(NULL);
    if (graph->functions->len == 0) {
        text_add(out,
                 callgraph_is_sampled(graph) ? "There are no samples." : "There are no calls.");
    } else {
        g_string_append_printf(out, "Total %s: ", graph->data_quality.unit.counter);
        text_add_cost_and_unit(out, graph->totals.total, &graph->data_quality.unit);
        data_quality_add_samples(out, &graph->totals, &graph->data_quality.unit);
        text_add(out, ".");
    }
    if (graph->shown->len < graph->functions->len) {
        text_add(out, " Showing ");
        text_add_grouped(out, graph->shown->len);
        text_add(out, " of ");
        text_add_count_of(out, graph->functions->len, "function");
        text_add(out, ".");
    }
    data_quality_add_margin(out, &graph->data_quality);
    data_quality_add_negative_note(out, count_negative(graph));
    data_quality_add_caveats(out, &graph->data_quality);
    return g_string_free(out, false);
}
