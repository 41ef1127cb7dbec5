/* A call graph as a blame list: its functions by falling total. */
#include "analyzers/export/calls.h"
#include "analyzers/export/sheets.h"

#define FUNCTION(member) offsetof(struct call_function, member)

void calls_write_blame(struct writer *writer, const struct callgraph *graph)
{
    static const struct column columns[] = {
        {"total", "Total", QUANTITY_COST, FUNCTION(total)},
        {"total_percent", "Total %", QUANTITY_SHARE, FUNCTION(total)},
        {"self", "Self", QUANTITY_COST, FUNCTION(self)},
        {"self_percent", "Self %", QUANTITY_SHARE, FUNCTION(self)},
    };
    static const struct column calls = {"count", "Calls", QUANTITY_COUNT, FUNCTION(count)};
    static const struct column samples = {"samples", "Total samples", QUANTITY_COUNT,
                                          FUNCTION(samples)};
    g_autoptr(GArray) rows = g_array_new(false, false, sizeof(struct call_function));
    for (unsigned rank = 0; rank < graph->shown->len; rank++)
        g_array_append_vals(rows, callgraph_function(graph, callgraph_shown(graph, rank)), 1);
    struct table table = {.heading = "Function",
                          .rows = rows,
                          .unit = graph->coverage.unit,
                          .whole = graph->totals.total,
                          .has_whole_labels = true};
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
        table_add_column(&table, columns[i]);
    table_add_column(&table, callgraph_is_sampled(graph) ? samples : calls);
    g_autofree char *paragraph = callgraph_describe(graph);
    sheet_write_terminal(writer, &(struct sheet){&table, 1, .paragraph = paragraph});
}
