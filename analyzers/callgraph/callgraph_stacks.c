/* Fills a call graph from stacks. It goes through their tree depth first, and counts how often each
 * function and each edge is on the path, so that recursion adds to a total only once. */
#include "analyzers/callgraph/callgraph_stacks.h"

#define NO_EDGE UINT32_MAX

struct step {
    uint32_t function;
    uint32_t edge;
};

struct descent {
    struct callgraph *graph;
    const struct stacks *stacks;
    GArray *path;
    uint32_t *open_functions;
    uint32_t *open_edges;
};

static const struct step *last_step(const struct descent *descent)
{
    return &g_array_index(descent->path, struct step, descent->path->len - 1);
}

static void enter(void *context, uint32_t number)
{
    struct descent *descent = context;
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
    struct descent *descent = context;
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
    struct descent descent = {graph, stacks, path, open_functions, open_edges};
    graph->totals = stacks->totals;
    for (uint32_t program = stacks_node(stacks, ROOT_NODE)->first_child; program != NO_NODE;
         program = stacks_node(stacks, program)->next_sibling)
        stacks_descend(stacks, program, enter, leave, &descent);
    g_free(open_functions);
    g_free(open_edges);
}
