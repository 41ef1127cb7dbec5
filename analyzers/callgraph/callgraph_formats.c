#include "analyzers/callgraph/callgraph_formats.h"

#include "analyzers/costs/data_quality.h"
#include "analyzers/text/escape.h"
#include "analyzers/text/table_formats.h"
#include "analyzers/text/terminal.h"
#include "analyzers/text/text.h"

/* A call graph as text: a paragraph for each function, with its callees and its callers. */

enum {
    INDENT = 4,
    GUTTER = 2,
    LEAST_NAME_WIDTH = 12,
    HOT_PERCENT = 50,
    WARM_PERCENT = 10,
};

struct callgraph_printer {
    struct writer *writer;
    const struct callgraph *graph;
    struct terminal terminal;
    GString *cell;
};

/* The column widths of a function's edges. The figures come first, so that long names cannot push
 * them apart. */
struct widths {
    size_t count;
    size_t cost;
};

static GString *new_cell(const struct callgraph_printer *printer)
{
    return g_string_truncate(printer->cell, 0);
}

static void add_name(struct callgraph_printer *printer, const char *name, size_t column,
                     enum style style)
{
    const size_t width = printer->terminal.width;
    escape_terminal(new_cell(printer), name);
    if (width)
        text_shorten(printer->cell, MAX(width - MIN(width, column), LEAST_NAME_WIDTH));
    terminal_add_styled(printer->writer->text, &printer->terminal, style, printer->cell->str);
    text_add(printer->writer->text, "\n");
    writer_advance(printer->writer);
}

static const char *format_count(const struct callgraph_printer *printer, uint64_t count)
{
    text_add_grouped(new_cell(printer), count);
    return printer->cell->str;
}

static const char *format_cost(const struct callgraph_printer *printer, uint64_t cost)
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

static struct widths measure_edges(const struct callgraph_printer *printer, uint32_t function)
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

static void write_text_edges(struct callgraph_printer *printer, uint32_t function,
                             enum call_side side, struct widths widths)
{
    GString *out = printer->writer->text;
    const struct call_edge *edge;
    for (uint32_t i = 0; (edge = callgraph_edge_of(printer->graph, function, side, i)); i++) {
        if (i == 0)
            text_add(out, side == CALLEES ? "  Calls:\n" : "  Called by:\n");
        const size_t line_start = out->len;
        if (callgraph_knows_count(printer->graph, edge->count)) {
            add_flush_right(out, format_count(printer, edge->count), INDENT + widths.count);
            text_add(out, callgraph_is_sampled(printer->graph) ? " sample" : " time");
            text_add(out, edge->count == 1 ? " " : "s");
        } else {
            text_add_spaces(out, INDENT + widths.count + strlen(" times"));
        }
        if (callgraph_has_edge_costs(printer->graph))
            add_flush_right(out, format_cost(printer, edge->total), GUTTER + widths.cost);
        text_add_spaces(out, GUTTER);
        add_name(printer, callgraph_function(printer->graph, call_edge_end(edge, side))->name,
                 text_width(out->str + line_start), STYLE_PLAIN);
    }
}

static void add_text_figure(struct callgraph_printer *printer, const char *heading, uint64_t cost)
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

static void write_text_function(struct callgraph_printer *printer, uint32_t number)
{
    const struct call_function *function = callgraph_function(printer->graph, number);
    GString *out = printer->writer->text;
    add_name(printer, function->name, 0, STYLE_BOLD);
    add_text_figure(printer, "  Total ", function->total);
    add_text_figure(printer, ", self ", function->self);
    if (callgraph_is_sampled(printer->graph)) {
        text_add(out, ", ");
        text_add_count_of(out, function->samples, "sample");
        text_add(out, ", ");
        text_add_grouped(out, function->count);
        text_add(out, " of them its own");
    } else if (callgraph_knows_count(printer->graph, function->count)) {
        text_add(out, ", ");
        text_add_count_of(out, function->count, "call");
    }
    text_add(out, "\n");
    const struct widths widths = measure_edges(printer, number);
    write_text_edges(printer, number, CALLERS, widths);
    write_text_edges(printer, number, CALLEES, widths);
    text_add(out, "\n");
}

void callgraph_write_text(struct writer *writer, const struct callgraph *graph)
{
    g_autoptr(GString) cell = g_string_new(NULL);
    struct callgraph_printer printer = {writer, graph, terminal_of(writer->file), cell};
    for (unsigned rank = 0; rank < graph->shown->len && !writer->failure; rank++)
        write_text_function(&printer, callgraph_shown(graph, rank));
    g_autofree char *paragraph = callgraph_describe(graph);
    terminal_add_paragraph(writer->text, &printer.terminal, paragraph);
}

/* A call graph as a blame list: its functions by falling total. */

#define FUNCTION(member) .offset = offsetof(struct call_function, member)

void callgraph_write_blame(struct writer *writer, const struct callgraph *graph)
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

/* A call graph as one JSON object, with a line for each function. */

static void add_json_figure(struct json_writer *json, const struct callgraph *graph,
                            const char *key, uint64_t figure)
{
    text_add_exact_cost(json_writer_value(json, key), figure, &graph->data_quality.unit);
}

static void begin_json_function(struct json_writer *json, const struct call_function *function)
{
    json_writer_begin(json, NULL, '{');
    json_writer_text(json, "label", function->label);
    json_writer_text(json, "name", function->name);
    if (function->mangled)
        json_writer_text(json, "mangled", function->mangled);
}

static void write_json_edges(struct writer *writer, struct json_writer *json,
                             const struct callgraph *graph, uint32_t function, enum call_side side)
{
    json_writer_begin(json, side == CALLEES ? "callees" : "callers", '[');
    const struct call_edge *edge;
    for (uint32_t i = 0; (edge = callgraph_edge_of(graph, function, side, i)); i++) {
        begin_json_function(json, callgraph_function(graph, call_edge_end(edge, side)));
        add_json_figure(json, graph, callgraph_is_sampled(graph) ? "samples" : "count",
                        edge->count);
        if (callgraph_has_edge_costs(graph))
            add_json_figure(json, graph, "total", edge->total);
        json_writer_end(json, '}');
        writer_advance(writer);
    }
    json_writer_end(json, ']');
}

static void write_json_function(struct writer *writer, struct json_writer *json,
                                const struct callgraph *graph, uint32_t number)
{
    const struct call_function *function = callgraph_function(graph, number);
    begin_json_function(json, function);
    add_json_figure(json, graph, "count", function->count);
    if (callgraph_is_sampled(graph))
        add_json_figure(json, graph, "samples", function->samples);
    add_json_figure(json, graph, "total", function->total);
    text_add_real(json_writer_value(json, "total_percent"), "%.3f",
                  callgraph_percent(graph, function->total));
    add_json_figure(json, graph, "self", function->self);
    text_add_real(json_writer_value(json, "self_percent"), "%.3f",
                  callgraph_percent(graph, function->self));
    write_json_edges(writer, json, graph, number, CALLERS);
    write_json_edges(writer, json, graph, number, CALLEES);
    json_writer_end(json, '}');
    writer_advance(writer);
}

void callgraph_write_json(struct writer *writer, const struct callgraph *graph)
{
    struct json_writer json = {.out = writer->text};
    json_writer_begin(&json, NULL, '{');
    data_quality_add_json(&json, &graph->data_quality);
    data_quality_add_costs_json(&json, &graph->data_quality, graph->totals.source);
    json_writer_break(&json, 1);
    json_writer_number(&json, "total", graph->totals.total);
    json_writer_number(&json, "omitted_functions", graph->functions->len - graph->shown->len);
    json_writer_break(&json, 1);
    json_writer_begin(&json, "functions", '[');
    for (unsigned rank = 0; rank < graph->shown->len; rank++) {
        json_writer_break(&json, 2);
        write_json_function(writer, &json, graph, callgraph_shown(graph, rank));
    }
    json_writer_end(&json, ']');
    json_writer_end(&json, '}');
    text_add(json.out, "\n");
}

/* A call graph in Graphviz's DOT language. Nodes are numbered, so users' text is only ever in the
 * quotes of a label. */

enum {
    LINE_WIDTH = 40,
    NAME_WIDTH_LIMIT = 10 * LINE_WIDTH,
    /* Graphviz reads no string beyond 16 KiB, and one column can hold any number of bytes. */
    NAME_CHARACTER_LIMIT = 3 * NAME_WIDTH_LIMIT,
};

/* In a label, a backslash starts an escape and an ampersand an entity. */
static void add_wrapped(GString *out, const char *text, size_t line_width)
{
    g_autoptr(GString) plain = g_string_new(NULL);
    escape_terminal(plain, text);
    text_shorten(plain, NAME_WIDTH_LIMIT);
    size_t count = 0;
    for (const char *at = plain->str; *at && count < NAME_CHARACTER_LIMIT; count++) {
        const char *next = g_utf8_find_next_char(at, NULL);
        if (count && count % line_width == 0)
            text_add(out, "\\n");
        if (*at == '"' || *at == '\\')
            text_add(out, "\\");
        text_add_bytes(out, at, (size_t)(next - at));
        if (*at == '&')
            text_add(out, "amp;");
        at = next;
    }
}

static const char *fill_for(const GArray *colours, double percent)
{
    struct colour_step best = {-1, "white"};
    for (unsigned i = 0; i < colours->len; i++) {
        const struct colour_step *step = &g_array_index(colours, struct colour_step, i);
        if (step->percent <= percent && step->percent >= best.percent)
            best = *step;
    }
    return best.colour;
}

static bool is_dark(const char *spelling)
{
    static const char *const names[] = {
        "black",  "blue", "brown", "crimson",   "firebrick", "indigo",    "maroon", "navy",
        "purple", "red",  "teal",  "royalblue", "slateblue", "steelblue", NULL};
    g_autofree char *colour = g_ascii_strdown(spelling, -1);
    if (*colour != '#')
        return g_str_has_prefix(colour, "dark") || g_strv_contains(names, colour);
    const guint64 rgb = g_ascii_strtoull(colour + 1, NULL, 16);
    const guint64 brightness = 3 * (rgb >> 16) + 6 * (rgb >> 8 & 0xFF) + (rgb & 0xFF);
    return brightness < 10 * 0xFF / 2;
}

static void write_node(GString *out, const struct callgraph *graph, const GArray *colours,
                       const struct call_function *function, unsigned rank)
{
    const double percent = callgraph_percent(graph, function->total);
    const char *fill = fill_for(colours, percent);
    g_string_append_printf(out, "  f%u [label=\"", rank);
    add_wrapped(out, function->name, LINE_WIDTH);
    text_add(out, "\\n");
    text_add_real(out, "%.2f", percent);
    text_add(out, "% (");
    text_add_real(out, "%.2f", callgraph_percent(graph, function->self));
    g_string_append_printf(out, "%%)\", fillcolor=\"%s\", fontcolor=\"%s\"];\n", fill,
                           is_dark(fill) ? "white" : "black");
}

static void write_dot_edges(struct writer *writer, const struct callgraph *graph,
                            const uint32_t *ranks, uint32_t caller)
{
    const struct call_edge *edge;
    for (uint32_t i = 0; (edge = callgraph_edge_of(graph, caller, CALLEES, i)); i++) {
        if (!callgraph_function(graph, edge->callee)->is_shown)
            continue;
        GString *out = writer->text;
        g_string_append_printf(out, "  f%u -> f%u [label=\" ", ranks[caller], ranks[edge->callee]);
        if (callgraph_is_sampled(graph) && edge->count == 0) { /* as into a wait */
            g_autoptr(GString) cost = g_string_new(NULL);
            text_add_cost_and_unit(cost, edge->total, &graph->data_quality.unit);
            add_wrapped(out, cost->str, SIZE_MAX);
        } else if (callgraph_is_sampled(graph)) {
            text_add_count_of(out, edge->count, "sample");
        } else if (callgraph_knows_count(graph, edge->count)) {
            text_add_grouped(out, edge->count);
            text_add(out, "x");
        }
        text_add(out, "\", penwidth=");
        text_add_real(out, "%.2f", 1 + callgraph_percent(graph, edge->total) / 33);
        text_add(out, "];\n");
        writer_advance(writer);
    }
}

void callgraph_write_dot(struct writer *writer, const struct callgraph *graph,
                         const GArray *colours)
{
    GString *out = writer->text;
    g_autofree char *paragraph = callgraph_describe(graph);
    text_add(out, "digraph calls {\n  graph [fontname=\"sans-serif\", label=\"");
    add_wrapped(out, paragraph, SIZE_MAX);
    text_add(out, "\\nEach box has total % (self %).\"];\n"
                  "  node [fontname=\"sans-serif\", shape=box, style=filled];\n"
                  "  edge [fontname=\"sans-serif\"];\n");
    uint32_t *ranks = g_new0(uint32_t, graph->functions->len);
    for (unsigned rank = 0; rank < graph->shown->len; rank++) {
        const uint32_t number = callgraph_shown(graph, rank);
        ranks[number] = rank;
        write_node(out, graph, colours, callgraph_function(graph, number), rank);
        writer_advance(writer);
    }
    for (unsigned rank = 0; rank < graph->shown->len; rank++)
        write_dot_edges(writer, graph, ranks, callgraph_shown(graph, rank));
    text_add(out, "}\n");
    g_free(ranks);
}
