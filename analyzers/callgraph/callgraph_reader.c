/* Reads a call graph: from stacks or, where the inputs have none, from their tables of calls. */
#include "analyzers/callgraph/callgraph_reader.h"

#include "analyzers/callgraph/callgraph_stacks.h"
#include "decoder/model/calls.h"

struct reading {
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
    const struct reading *reading = context;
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

bool callgraph_read(struct callgraph *graph, struct inputs *inputs, GError **error)
{
    g_autoptr(GError) failure = NULL;
    struct stacks stacks;
    bool is_read = stacks_init(&stacks, inputs, &failure);
    if (is_read)
        callgraph_add_stacks(graph, &stacks);
    else if (failure->code == ERROR_UNSUPPORTED)
        is_read = inputs_visit(inputs, add_calls, &(struct reading){graph, failure}, error);
    else
        g_propagate_error(error, g_steal_pointer(&failure));
    graph->data_quality = inputs->data_quality;
    stacks_finish(&stacks);
    return is_read;
}
