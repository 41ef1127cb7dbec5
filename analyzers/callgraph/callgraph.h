/* Who calls whom: a node for each function, and an edge for each pair of caller and callee.
 * callgraph_read() fills the graph, and callgraph_formats.h writes it. */
#ifndef ANALYZERS_CALLGRAPH_CALLGRAPH_H
#define ANALYZERS_CALLGRAPH_CALLGRAPH_H

#include "analyzers/costs/stacks.h"
#include "analyzers/costs/walk.h"
#include "analyzers/text/cost.h"
#include "decoder/base/pair_map.h"
#include "decoder/input/inputs.h"

struct call_function {
    const char *name; /* for showing: the label, perhaps shortened */
    const char *label;
    const char *mangled; /* or NULL */
    uint64_t count;      /* of calls, or of samples with it as the innermost frame */
    uint64_t self;
    uint64_t total;   /* where it recurses, of the outermost calls only */
    uint64_t samples; /* with it anywhere */
    bool has_costs;   /* otherwise it is known only as the end of an edge */
    bool is_shown;
};

struct call_edge {
    uint32_t caller;
    uint32_t callee;
    uint64_t count; /* of calls, or of samples with this pair anywhere */
    uint64_t total; /* of the callee in these calls; where they recur, of the outermost only */
};

enum call_side {
    CALLEES,
    CALLERS,
    CALL_SIDE_COUNT
};

struct callgraph {
    struct data_quality data_quality;
    struct walk_totals totals; /* percentages are of its total */
    GArray *functions;
    GArray *edges;

    /* From callgraph_close() on. */
    GArray *shown;                          /* functions' numbers, by falling total */
    uint32_t *edge_order[CALL_SIDE_COUNT];  /* edges' numbers, by function, then falling total */
    uint32_t *edge_starts[CALL_SIDE_COUNT]; /* by function: where its part of that order starts */

    struct names labels; /* numbered like the functions */
    struct names short_names;
    GStringChunk *symbols;
    struct pair_map edge_numbers; /* plus 1 */
};

struct callgraph_view {
    double threshold; /* hides functions whose total is below this percentage */
    bool has_full_names;
};

void callgraph_init(struct callgraph *graph);
void callgraph_finish(struct callgraph *graph);

/* Each gives the number of a function or an edge, which it adds, with no cost, if it is new. */
uint32_t callgraph_find_function(struct callgraph *graph, const char *label);
uint32_t callgraph_find_edge(struct callgraph *graph, uint32_t caller, uint32_t callee);

/* Names, chooses and orders the functions. Nothing can be added afterwards. */
void callgraph_close(struct callgraph *graph, const struct callgraph_view *view);

static inline bool callgraph_is_sampled(const struct callgraph *graph)
{
    return graph->totals.source == COSTS_OF_SAMPLES;
}

/* Exact counts have no calls of an inlined function, nor those on a merged stack. */
static inline bool callgraph_knows_count(const struct callgraph *graph, uint64_t count)
{
    return count || graph->totals.source != COSTS_OF_FUNCTIONS;
}

static inline bool callgraph_has_edge_costs(const struct callgraph *graph)
{
    return graph->totals.source != COSTS_OF_CALLS;
}

static inline double callgraph_percent(const struct callgraph *graph, uint64_t cost)
{
    return cost_percent_of(cost, graph->totals.total, &graph->data_quality.unit);
}

static inline struct call_function *callgraph_function(const struct callgraph *graph,
                                                       uint32_t number)
{
    return &g_array_index(graph->functions, struct call_function, number);
}

static inline struct call_edge *callgraph_edge(const struct callgraph *graph, uint32_t number)
{
    return &g_array_index(graph->edges, struct call_edge, number);
}

static inline uint32_t callgraph_shown(const struct callgraph *graph, unsigned rank)
{
    return g_array_index(graph->shown, uint32_t, rank);
}

/* A function's edges on one side, one by one, then NULL. */
static inline const struct call_edge *callgraph_edge_of(const struct callgraph *graph,
                                                        uint32_t function, enum call_side side,
                                                        uint32_t index)
{
    const uint32_t *bounds = &graph->edge_starts[side][function];
    return index < bounds[1] - bounds[0]
               ? callgraph_edge(graph, graph->edge_order[side][bounds[0] + index])
               : NULL;
}

static inline uint32_t call_edge_end(const struct call_edge *edge, enum call_side side)
{
    return side == CALLEES ? edge->callee : edge->caller;
}

/* A paragraph on the total, on what is hidden, and on losses. The caller frees it. */
char *callgraph_describe(const struct callgraph *graph);

/* Fills a graph from stacks; call at most once for a graph. Programs are not functions, so what
 * they call directly has no caller. */
void callgraph_add_stacks(struct callgraph *graph, const struct stacks *stacks);

/* Fills an empty graph from any input. */
bool callgraph_read(struct callgraph *graph, struct inputs *inputs, GError **error);

#endif
