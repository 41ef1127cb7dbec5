/* A call graph in Graphviz's DOT language. Nodes are numbered, so users' text is only ever in the
 * quotes of a label. */
#include "analyzers/callgraph/callgraph_formats.h"
#include "analyzers/text/escape.h"
#include "analyzers/text/text.h"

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

static void write_edges(struct writer *writer, const struct callgraph *graph, const uint32_t *ranks,
                        uint32_t caller)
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
        } else {
            text_add_grouped(out, edge->count);
            text_add(out, "x");
        }
        text_add(out, "\", penwidth=");
        text_add_real(out, "%.2f", 1 + callgraph_percent(graph, edge->total) / 33);
        text_add(out, "];\n");
        writer_advance(writer);
    }
}

void calls_write_dot(struct writer *writer, const struct callgraph *graph, const GArray *colours)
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
        write_edges(writer, graph, ranks, callgraph_shown(graph, rank));
    text_add(out, "}\n");
    g_free(ranks);
}
