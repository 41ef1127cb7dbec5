/* Fills a call graph from stacks. It goes through their tree depth first, and counts how often each
 * function and each edge is on the path, so that recursion adds to a total only once. */
#include "analyzers/callgraph_stacks.h"

#define NO_EDGE UINT32_MAX

struct step {
    uint32_t node;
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

static void enter(struct descent *descent, uint32_t number)
{
    struct callgraph *graph = descent->graph;
    const struct node *node = stacks_node(descent->stacks, number);
    struct step step = {
        number, callgraph_find_function(graph, stacks_label(descent->stacks, number)), NO_EDGE};
    struct call_function *function = callgraph_function(graph, step.function);
    function->count += node->count;
    function->self += node->self;
    function->total += descent->open_functions[step.function]++ ? 0 : node->total;
    if (descent->path->len) {
        step.edge = callgraph_find_edge(graph, last_step(descent)->function, step.function);
        struct call_edge *edge = callgraph_edge(graph, step.edge);
        edge->count += node->count;
        edge->total += descent->open_edges[step.edge]++ ? 0 : node->total;
    }
    g_array_append_val(descent->path, step);
}

/* Returns the next sibling of the node that it leaves. */
static uint32_t leave(struct descent *descent)
{
    const struct step step = *last_step(descent);
    g_array_set_size(descent->path, descent->path->len - 1);
    descent->open_functions[step.function]--;
    if (step.edge != NO_EDGE)
        descent->open_edges[step.edge]--;
    return stacks_node(descent->stacks, step.node)->next_sibling;
}

static void add_program(struct descent *descent, const struct node *program)
{
    uint32_t next = program->first_child;
    while (next != NO_NODE || descent->path->len) {
        if (next == NO_NODE) {
            next = leave(descent);
        } else {
            enter(descent, next);
            next = stacks_node(descent->stacks, next)->first_child;
        }
    }
}

void callgraph_add_stacks(struct callgraph *graph, const struct stacks *stacks)
{
    /* A node adds one function and one edge at most. */
    const size_t nodes = stacks->nodes->len;
    uint32_t *open_functions = g_new0(uint32_t, graph->functions->len + nodes);
    uint32_t *open_edges = g_new0(uint32_t, graph->edges->len + nodes);
    g_autoptr(GArray) path = g_array_new(false, false, sizeof(struct step));
    struct descent descent = {graph, stacks, path, open_functions, open_edges};
    for (uint32_t program = stacks_node(stacks, ROOT_NODE)->first_child; program != NO_NODE;
         program = stacks_node(stacks, program)->next_sibling)
        add_program(&descent, stacks_node(stacks, program));
    graph->total += stacks->totals.total;
    g_free(open_functions);
    g_free(open_edges);
}

bool callgraph_read(struct callgraph *graph, struct inputs *inputs, GError **error)
{
    struct stacks stacks;
    bool is_read = stacks_init(&stacks, inputs, error);
    if (is_read)
        callgraph_add_stacks(graph, &stacks);
    graph->coverage = inputs->coverage;
    stacks_finish(&stacks);
    return is_read;
}
