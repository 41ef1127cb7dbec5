#include "analyzers/callgraph/callgraph.h"

#include "analyzers/costs/data_quality.h"
#include "analyzers/summary/summary.h"
#include "analyzers/text/short_name.h"
#include "analyzers/text/text.h"
#include "decoder/model/calls.h"
#include "recorder/format/format.h"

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

/* Filling from stacks goes through their tree depth first, and counts how often each
 * function and each edge is on the path, so that recursion adds to a total only once. */

#define NO_EDGE UINT32_MAX

struct step {
    uint32_t function;
    uint32_t edge;
};

struct callgraph_descent {
    struct callgraph *graph;
    const struct stacks *stacks;
    GArray *path;
    uint32_t *open_functions;
    uint32_t *open_edges;
};

static const struct step *last_step(const struct callgraph_descent *descent)
{
    return &g_array_index(descent->path, struct step, descent->path->len - 1);
}

static void enter(void *context, uint32_t number)
{
    struct callgraph_descent *descent = context;
    struct callgraph *graph = descent->graph;
    const struct node *node = stacks_node(descent->stacks, number);
    struct step step = {callgraph_find_function(graph, stacks_label(descent->stacks, number)),
                        NO_EDGE};
    struct call_function *function = callgraph_function(graph, step.function);
    function->has_costs = true;
    function->count += node->count;
    function->self += node->self;
    if (descent->open_functions[step.function]++ == 0) {
        function->total += node->total;
        function->samples += node->samples;
    }
    if (descent->path->len) {
        step.edge = callgraph_find_edge(graph, last_step(descent)->function, step.function);
        struct call_edge *edge = callgraph_edge(graph, step.edge);
        const bool is_outermost = descent->open_edges[step.edge]++ == 0;
        edge->total += is_outermost ? node->total : 0;
        edge->count += !callgraph_is_sampled(graph) ? node->count
                       : is_outermost               ? node->samples
                                                    : 0;
    }
    g_array_append_val(descent->path, step);
}

static void leave(void *context, uint32_t number G_GNUC_UNUSED)
{
    struct callgraph_descent *descent = context;
    const struct step step = *last_step(descent);
    g_array_set_size(descent->path, descent->path->len - 1);
    descent->open_functions[step.function]--;
    if (step.edge != NO_EDGE)
        descent->open_edges[step.edge]--;
}

void callgraph_add_stacks(struct callgraph *graph, const struct stacks *stacks)
{
    /* A node adds one function and one edge at most. */
    const size_t nodes = stacks->nodes->len;
    uint32_t *open_functions = g_new0(uint32_t, graph->functions->len + nodes);
    uint32_t *open_edges = g_new0(uint32_t, graph->edges->len + nodes);
    g_autoptr(GArray) path = g_array_new(false, false, sizeof(struct step));
    struct callgraph_descent descent = {graph, stacks, path, open_functions, open_edges};
    graph->totals = stacks->totals;
    for (uint32_t program = stacks_node(stacks, ROOT_NODE)->first_child; program != NO_NODE;
         program = stacks_node(stacks, program)->next_sibling)
        stacks_descend(stacks, program, enter, leave, &descent);
    g_free(open_functions);
    g_free(open_edges);
}

/* Reads a call graph: from stacks or, where the inputs have none, from their tables of calls. */

struct callgraph_reading {
    struct callgraph *graph;
    const GError *stack_failure;
};

static uint32_t add_function(struct callgraph *graph, const struct profile *profile,
                             const struct called_function *called)
{
    const uint32_t number =
        callgraph_find_function(graph, names_text(&profile->catalog->labels, called->label));
    struct call_function *function = callgraph_function(graph, number);
    if (!function->mangled)
        function->mangled = g_string_chunk_insert(graph->symbols, called->symbol);
    function->has_costs |= called->has_costs;
    function->count += called->count;
    function->self += (uint64_t)called->self;
    function->total += called->total;
    return number;
}

static bool add_calls(void *context, struct profile *profile, GError **error)
{
    const struct callgraph_reading *reading = context;
    struct callgraph *graph = reading->graph;
    if (profile->cost_source != COSTS_OF_CALLS)
        return FAIL(error, reading->stack_failure->code, "%s", reading->stack_failure->message);
    if (!walk_totals_add_calls(&graph->totals, profile, error))
        return false;
    const struct call_table *table = profile->calls;
    uint32_t *numbers = g_new0(uint32_t, (size_t)table->functions->len + 1);
    for (unsigned i = 0; i < table->functions->len; i++)
        numbers[i] = add_function(graph, profile, call_table_function(table, i));
    for (unsigned i = 0; i < table->edges->len; i++) {
        const struct counted_edge *edge = &g_array_index(table->edges, struct counted_edge, i);
        uint32_t number = callgraph_find_edge(graph, numbers[edge->caller], numbers[edge->callee]);
        callgraph_edge(graph, number)->count += edge->count;
    }
    g_free(numbers);
    return true;
}

/* Merged stacks hide calls and costs that a summary has. */
static bool add_merged_figures(struct callgraph *graph, struct inputs *inputs, GError **error)
{
    struct summary summary;
    const bool is_read = summary_init(&summary, inputs, &(struct mmprof_summary_options){0}, error);
    callgraph_function(graph, callgraph_find_function(graph, MM_FRAME_MERGED))->self = 0;
    for (unsigned i = 0; is_read && i < summary.items->len; i++) {
        const struct mmprof_item *item = &g_array_index(summary.items, struct item, i).figures;
        struct call_function *function =
            callgraph_function(graph, callgraph_find_function(graph, item->label));
        function->has_costs = true;
        function->count = item->count;
        function->self = item->self;
        function->total = MAX(function->total, item->total);
    }
    graph->totals = summary.totals;
    summary_finish(&summary);
    return is_read;
}

bool callgraph_read(struct callgraph *graph, struct inputs *inputs, GError **error)
{
    g_autoptr(GError) failure = NULL;
    struct stacks stacks;
    bool is_read = stacks_init(&stacks, inputs, &failure);
    if (is_read)
        callgraph_add_stacks(graph, &stacks);
    else if (failure->code == ERROR_UNSUPPORTED)
        is_read =
            inputs_visit(inputs, add_calls, &(struct callgraph_reading){graph, failure}, error);
    else
        g_propagate_error(error, g_steal_pointer(&failure));
    graph->data_quality = inputs->data_quality;
    stacks_finish(&stacks);
    return is_read &&
           (!graph->data_quality.samples.merged || add_merged_figures(graph, inputs, error));
}
