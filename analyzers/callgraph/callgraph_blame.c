/* A call graph as a blame list: its functions by falling total. */
#include "analyzers/callgraph/callgraph_formats.h"
#include "analyzers/text/table_formats.h"

#define FUNCTION(member) .offset = offsetof(struct call_function, member)

void calls_write_blame(struct writer *writer, const struct callgraph *graph)
{
    static const struct column columns[] = {
        {"name", "Function", QUANTITY_TEXT, FUNCTION(name)},
        {"total", "Total", QUANTITY_COST, FUNCTION(total)},
        {"total_percent", "Total %", QUANTITY_SHARE, FUNCTION(total)},
        {"self", "Self", QUANTITY_COST, FUNCTION(self)},
        {"self_percent", "Self %", QUANTITY_SHARE, FUNCTION(self)},
        {0},
    };
    static const struct column calls = {"count", "Calls", QUANTITY_COUNT, FUNCTION(count)};
    static const struct column samples = {"samples", "Total samples", QUANTITY_COUNT,
                                          FUNCTION(samples)};
    g_autoptr(GArray) rows = g_array_new(false, false, sizeof(struct call_function));
    for (unsigned rank = 0; rank < graph->shown->len; rank++)
        g_array_append_vals(rows, callgraph_function(graph, callgraph_shown(graph, rank)), 1);
    struct table table = {
        .rows = rows, .unit = graph->data_quality.unit, .whole = graph->totals.total};
    table_add_columns(&table, columns);
    table_add_column(&table, callgraph_is_sampled(graph) ? samples : calls);
    g_autofree char *paragraph = callgraph_describe(graph);
    table_set_write(writer, &(struct table_set){&table, 1, .paragraph = paragraph},
                    MMPROF_SUMMARY_TABLE);
}
