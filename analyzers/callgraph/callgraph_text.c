/* A call graph as text: a paragraph for each function, with its callees and its callers. */
#include "analyzers/callgraph/callgraph_formats.h"
#include "analyzers/text/escape.h"
#include "analyzers/text/terminal.h"
#include "analyzers/text/text.h"

enum {
    INDENT = 4,
    GUTTER = 2,
    LEAST_NAME_WIDTH = 12,
    HOT_PERCENT = 50,
    WARM_PERCENT = 10,
};

struct printer {
    struct writer *writer;
    const struct callgraph *graph;
    struct terminal terminal;
    GString *cell;
};

/* Of a function's edges. The figures come first, so that long names cannot push them apart. */
struct widths {
    size_t count;
    size_t cost;
};

static GString *new_cell(const struct printer *printer)
{
    return g_string_truncate(printer->cell, 0);
}

static void add_name(struct printer *printer, const char *name, size_t column, enum style style)
{
    const size_t width = printer->terminal.width;
    escape_terminal(new_cell(printer), name);
    if (width)
        text_shorten(printer->cell, MAX(width - MIN(width, column), LEAST_NAME_WIDTH));
    terminal_add_styled(printer->writer->text, &printer->terminal, style, printer->cell->str);
    text_add(printer->writer->text, "\n");
    writer_advance(printer->writer);
}

static const char *format_count(const struct printer *printer, uint64_t count)
{
    text_add_grouped(new_cell(printer), count);
    return printer->cell->str;
}

static const char *format_cost(const struct printer *printer, uint64_t cost)
{
    text_add_cost(new_cell(printer), cost, &printer->graph->data_quality.unit);
    return printer->cell->str;
}

static void add_flush_right(GString *out, const char *text, size_t width)
{
    text_add_spaces(out, width - text_width(text));
    text_add(out, text);
}

static void widen(size_t *width, const char *text)
{
    size_t needed = text_width(text);
    *width = MAX(*width, needed);
}

static struct widths measure_edges(const struct printer *printer, uint32_t function)
{
    struct widths widths = {0};
    const struct call_edge *edge;
    for (enum call_side side = 0; side < CALL_SIDE_COUNT; side++) {
        for (uint32_t i = 0; (edge = callgraph_edge_of(printer->graph, function, side, i)); i++) {
            widen(&widths.count, format_count(printer, edge->count));
            widen(&widths.cost, format_cost(printer, edge->total));
        }
    }
    return widths;
}

static void write_edges(struct printer *printer, uint32_t function, enum call_side side,
                        struct widths widths)
{
    GString *out = printer->writer->text;
    const struct call_edge *edge;
    for (uint32_t i = 0; (edge = callgraph_edge_of(printer->graph, function, side, i)); i++) {
        if (i == 0)
            text_add(out, side == CALLEES ? "  Calls:\n" : "  Called by:\n");
        const size_t line_start = out->len;
        add_flush_right(out, format_count(printer, edge->count), INDENT + widths.count);
        text_add(out, callgraph_is_sampled(printer->graph) ? " sample" : " time");
        text_add(out, edge->count == 1 ? " " : "s");
        if (callgraph_has_edge_costs(printer->graph))
            add_flush_right(out, format_cost(printer, edge->total), GUTTER + widths.cost);
        text_add_spaces(out, GUTTER);
        add_name(printer, callgraph_function(printer->graph, call_edge_end(edge, side))->name,
                 text_width(out->str + line_start), STYLE_PLAIN);
    }
}

static void add_figure(struct printer *printer, const char *heading, uint64_t cost)
{
    const double percent = callgraph_percent(printer->graph, cost);
    GString *cell = new_cell(printer);
    text_add_cost(cell, cost, &printer->graph->data_quality.unit);
    text_add(cell, " (");
    text_add_real(cell, "%.2f", percent);
    text_add(cell, "%)");
    text_add(printer->writer->text, heading);
    terminal_add_styled(printer->writer->text, &printer->terminal,
                        percent >= HOT_PERCENT    ? STYLE_RED
                        : percent >= WARM_PERCENT ? STYLE_YELLOW
                                                  : STYLE_PLAIN,
                        cell->str);
}

static void write_function(struct printer *printer, uint32_t number)
{
    const struct call_function *function = callgraph_function(printer->graph, number);
    GString *out = printer->writer->text;
    add_name(printer, function->name, 0, STYLE_BOLD);
    add_figure(printer, "  Total ", function->total);
    add_figure(printer, ", self ", function->self);
    text_add(out, ", ");
    if (callgraph_is_sampled(printer->graph)) {
        text_add_count_of(out, function->samples, "sample");
        text_add(out, ", ");
        text_add_grouped(out, function->count);
        text_add(out, " of them its own");
    } else {
        text_add_count_of(out, function->count, "call");
    }
    text_add(out, "\n");
    const struct widths widths = measure_edges(printer, number);
    write_edges(printer, number, CALLERS, widths);
    write_edges(printer, number, CALLEES, widths);
    text_add(out, "\n");
}

void calls_write_text(struct writer *writer, const struct callgraph *graph)
{
    g_autoptr(GString) cell = g_string_new(NULL);
    struct printer printer = {writer, graph, terminal_of(writer->file), cell};
    for (unsigned rank = 0; rank < graph->shown->len && !writer->failure; rank++)
        write_function(&printer, callgraph_shown(graph, rank));
    g_autofree char *paragraph = callgraph_describe(graph);
    terminal_add_paragraph(writer->text, &printer.terminal, paragraph);
}
