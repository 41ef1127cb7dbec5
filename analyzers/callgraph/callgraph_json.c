/* A call graph as one JSON object, with a line for each function. */
#include <inttypes.h>

#include "analyzers/callgraph/callgraph_formats.h"
#include "analyzers/costs/data_quality.h"
#include "analyzers/text/escape.h"
#include "analyzers/text/text.h"

static void add_figure(GString *out, const struct callgraph *graph, const char *key,
                       uint64_t figure)
{
    text_add(out, ", \"");
    text_add(out, key);
    text_add(out, "\": ");
    text_add_exact_cost(out, figure, &graph->data_quality.unit);
}

static void begin_object(GString *out, const struct call_function *function)
{
    text_add(out, "{\"label\": ");
    escape_json(out, function->label);
    text_add(out, ", \"name\": ");
    escape_json(out, function->name);
    if (function->mangled) {
        text_add(out, ", \"mangled\": ");
        escape_json(out, function->mangled);
    }
}

static void write_edges(struct writer *writer, const struct callgraph *graph, uint32_t function,
                        enum call_side side)
{
    GString *out = writer->text;
    text_add(out, side == CALLEES ? ", \"callees\": [" : ", \"callers\": [");
    const struct call_edge *edge;
    for (uint32_t i = 0; (edge = callgraph_edge_of(graph, function, side, i)); i++) {
        text_add(out, i ? ", " : "");
        begin_object(out, callgraph_function(graph, call_edge_end(edge, side)));
        add_figure(out, graph, callgraph_is_sampled(graph) ? "samples" : "count", edge->count);
        if (callgraph_has_edge_costs(graph))
            add_figure(out, graph, "total", edge->total);
        text_add(out, "}");
        writer_advance(writer);
    }
    text_add(out, "]");
}

static void write_function(struct writer *writer, const struct callgraph *graph, uint32_t number)
{
    const struct call_function *function = callgraph_function(graph, number);
    GString *out = writer->text;
    begin_object(out, function);
    add_figure(out, graph, "count", function->count);
    if (callgraph_is_sampled(graph))
        add_figure(out, graph, "samples", function->samples);
    add_figure(out, graph, "total", function->total);
    text_add(out, ", \"total_percent\": ");
    text_add_real(out, "%.3f", callgraph_percent(graph, function->total));
    add_figure(out, graph, "self", function->self);
    text_add(out, ", \"self_percent\": ");
    text_add_real(out, "%.3f", callgraph_percent(graph, function->self));
    write_edges(writer, graph, number, CALLERS);
    write_edges(writer, graph, number, CALLEES);
    text_add(out, "}");
    writer_advance(writer);
}

void calls_write_json(struct writer *writer, const struct callgraph *graph)
{
    GString *out = writer->text;
    text_add(out, "{");
    data_quality_add_json(out, &graph->data_quality);
    data_quality_add_costs_json(out, &graph->data_quality, graph->totals.source);
    g_string_append_printf(
        out, ",\n \"total\": %" PRIu64 ", \"omitted_functions\": %u,\n \"functions\": [",
        graph->totals.total, graph->functions->len - graph->shown->len);
    for (unsigned rank = 0; rank < graph->shown->len; rank++) {
        text_add(out, rank ? ",\n  " : "\n  ");
        write_function(writer, graph, callgraph_shown(graph, rank));
    }
    text_add(out, "]}\n");
}
