#include "analyzers/flamegraph/flamegraph.h"

#include <inttypes.h>

#include "analyzers/assets.h"
#include "analyzers/compare/conditions.h"
#include "analyzers/costs/command_line.h"
#include "analyzers/costs/data_quality.h"
#include "analyzers/costs/stacks.h"
#include "analyzers/export/exports.h"
#include "analyzers/flamegraph/flame_layout.h"
#include "analyzers/flamegraph/stack_changes.h"
#include "analyzers/text/escape.h"
#include "analyzers/text/short_name.h"
#include "analyzers/text/terminal.h"
#include "analyzers/text/text.h"
#include "recorder/format/format.h"

enum {
    HEADER_HEIGHT = 76,
    LEGEND_HEIGHT = 20,
    NOTE_HEIGHT = 18,
    NOTE_COLUMNS = 140, /* fit the nominal width in bold */
    FOOTER_HEIGHT = 16,
    ROW_HEIGHT = 20,
    LEAST_ROWS = 8, /* leaves room for the tooltip */
    /* Labels are cut for this width until the script has measured the window. */
    NOMINAL_WIDTH = 1200,
    CHARACTER_WIDTH = 7,
    LABEL_PADDING = 10,
};

struct flamegraph {
    const struct stacks *stacks;
    const struct data_quality *data_quality;
    uint64_t total;
    struct flame_layout layout;
    GString *scratch;
    const struct stack_changes *changes; /* NULL unless the graph is coloured by change */
    const char *command_line;            /* or NULL */
    const struct inputs *inputs;
    const struct inputs *earlier_inputs; /* or NULL */
    bool has_root_frame;                 /* even above a single program */
};

/* The cool colour of a frame that is not the program's code, or NULL. */
static const char *find_fixed_colour(const char *label)
{
    if (g_str_has_prefix(label, MM_FRAME_WAIT_PREFIX))
        return "#8fbcf0";
    if (g_str_equal(label, MM_FRAME_KERNEL) || g_str_has_suffix(label, "_[k]"))
        return "#8fd0b0";
    if (g_str_equal(label, MM_FRAME_NOT_SAMPLED) || g_str_equal(label, MM_FRAME_CUT) ||
        g_str_equal(label, MM_FRAME_MERGED))
        return "#b4b0aa";
    return NULL;
}

static bool is_root_or_program(const struct stacks *stacks, uint32_t node)
{
    return stacks_node(stacks, node)->parent == ROOT_NODE;
}

/* A label has the same warm colour wherever it appears. Programs are grey: they are not scopes. */
static void add_colour(GString *out, const struct flamegraph *graph, uint32_t node)
{
    if (graph->changes) {
        stack_changes_add_colour(out, graph->changes, node);
        return;
    }
    if (is_root_or_program(graph->stacks, node)) {
        text_add(out, "#c9ced8");
        return;
    }
    const char *label = stacks_label(graph->stacks, node);
    const char *fixed =
        costs_have_stacks(graph->stacks->totals.source) ? find_fixed_colour(label) : NULL;
    if (fixed) {
        text_add(out, fixed);
        return;
    }
    uint32_t hash = g_str_hash(label) * 0x9E3779B1U;
    unsigned heat = hash >> 24;
    unsigned tint = (hash >> 16 & 0xFF) / 10;
    g_string_append_printf(out, "#%02x%02x%02x", 244 + heat / 28, 128 + heat / 3 + tint / 3,
                           84 + heat / 16 + tint);
}

static void add_tooltip(GString *out, const struct flamegraph *graph, uint32_t number)
{
    const struct node *node = stacks_node(graph->stacks, number);
    const struct {
        const char *heading;
        uint64_t cost;
    } lines[] = {{"\nTotal ", node->total}, {"\nSelf ", node->self}};
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
        text_add(out, lines[i].heading);
        g_string_truncate(graph->scratch, 0);
        text_add_cost_and_unit(graph->scratch, lines[i].cost, &graph->data_quality->unit);
        escape_xml(out, graph->scratch->str);
        text_add(out, " (");
        text_add_real(out, "%.2f", percent_of(lines[i].cost, graph->total));
        text_add(out, "%)");
    }
    if (graph->stacks->totals.source == COSTS_OF_SAMPLES) {
        if (node->samples) {
            text_add(out, "\n");
            text_add_count_of(out, node->samples, "sample");
        }
    } else if (number != ROOT_NODE && node->count) {
        text_add(out, "\n");
        text_add_count_of(out, node->count, node->parent == ROOT_NODE ? "run" : "call");
    }
    if (graph->changes)
        stack_changes_add_tooltip(out, graph->changes, number);
}

/* A label that is too wide first loses its template arguments, which would hide a method's name. */
static void add_fitted_label(GString *out, const struct flamegraph *graph, const char *label,
                             double percent)
{
    g_autoptr(GString) whole = g_string_new(NULL);
    GString *shortened = g_string_truncate(graph->scratch, 0);
    escape_terminal(whole, label);
    short_name_add(shortened, whole->str);
    text_add(out, "<text x=\"5\" y=\"13.5\"");
    if (shortened->len < whole->len) {
        text_add(out, " data-short=\"");
        escape_xml(out, shortened->str);
        text_add(out, "\"");
    }
    text_add(out, ">");
    const double room = (percent / 100 * NOMINAL_WIDTH - LABEL_PADDING) / CHARACTER_WIDTH;
    if (room >= 3) {
        GString *shown = text_width(whole->str) <= (size_t)room ? whole : shortened;
        text_shorten(shown, (size_t)room);
        escape_xml(out, shown->str);
    }
    text_add(out, "</text>");
}

static void write_box(GString *out, const struct flamegraph *graph, const struct box *box)
{
    const char *label = box->node == ROOT_NODE ? "all" : stacks_label(graph->stacks, box->node);
    uint64_t total = stacks_node(graph->stacks, box->node)->total;
    double percent = percent_of(total, graph->total);
    text_add(out, "<svg x=\"");
    text_add_real(out, "%.4f", percent_of(box->start, graph->total));
    text_add(out, "%\" width=\"");
    text_add_real(out, "%.4f", percent);
    g_string_append_printf(out,
                           "%%\" y=\"%" PRIu32 "\" height=\"%d\" data-start=\"%" PRIu64
                           "\" data-total=\"%" PRIu64 "\"%s><title>",
                           box->depth * ROW_HEIGHT, ROW_HEIGHT - 1, box->start, total,
                           is_root_or_program(graph->stacks, box->node) ? " data-program=\"1\""
                                                                        : "");
    escape_xml(out, label);
    add_tooltip(out, graph, box->node);
    text_add(out, "</title><rect width=\"100%\" height=\"100%\" rx=\"2\" fill=\"");
    add_colour(out, graph, box->node);
    text_add(out, "\"/>");
    add_fitted_label(out, graph, label, percent);
    text_add(out, "</svg>\n");
}

static void add_subtitle(GString *out, const struct flamegraph *graph)
{
    GString *text = g_string_truncate(graph->scratch, 0);
    g_string_append_printf(text, "Total %s: ", graph->data_quality->unit.counter);
    if (graph->changes)
        stack_changes_add_movement(text, graph->changes);
    else
        text_add_cost_and_unit(text, graph->total, &graph->data_quality->unit);
    if (!graph->changes)
        data_quality_add_samples(text, &graph->stacks->totals, &graph->data_quality->unit);
    text_add(text, " on ");
    text_add_count_of(
        text, data_quality_count_threads(graph->data_quality, graph->stacks->totals.threads),
        "thread");
    const GPtrArray *patterns = graph->inputs->thread_patterns;
    for (unsigned i = 0; i < patterns->len; i++) {
        text_add(text, i ? " or " : ", of only those that match ");
        text_add(text, patterns->pdata[i]);
    }
    text_add(text, ".");
    if (!graph->changes && graph->data_quality->samples.squares > 0) {
        text_add(text, " Each share is within ");
        data_quality_add_margin_points(text, graph->data_quality);
        text_add(text, ".");
    }
    if (graph->layout.omitted) {
        text_add(text, " Too narrow to draw: ");
        text_add_count_of(text, graph->layout.omitted, "frame");
        text_add(text, ".");
    }
    escape_xml(out, text->str);
}

static char **wrap_note(const struct flamegraph *graph, const char *text)
{
    GString *lines = g_string_truncate(graph->scratch, 0);
    if (text)
        terminal_add_paragraph(lines, &(struct terminal){.width = NOTE_COLUMNS}, text);
    g_string_truncate(lines, lines->len - (lines->len > 0));
    return g_strsplit(lines->str, "\n", -1);
}

char *flamegraph_find_failure(const struct inputs *inputs, const char *status)
{
    g_autofree char *noted = failure_noted_among(inputs);
    status = noted || inputs_have_folder(inputs) ? noted : status;
    return status ? failure_describe(status) : NULL;
}

static void add_failure(GString *out, const char *subject, const struct inputs *inputs,
                        const char *status)
{
    g_autofree char *failure = flamegraph_find_failure(inputs, status);
    if (failure)
        g_string_append_printf(out, " %s %s.", subject, failure);
}

static char **wrap_caveats(const struct flamegraph *graph)
{
    g_autoptr(GString) caveats = g_string_new(NULL);
    add_failure(caveats, "The recorded command", graph->inputs, graph->stacks->failed_status);
    if (graph->changes)
        add_failure(caveats, "The earlier run's command", graph->earlier_inputs,
                    graph->changes->earlier_failed_status);
    data_quality_add_scarcity(caveats, graph->data_quality);
    data_quality_add_caveats(caveats, graph->data_quality);
    if (graph->changes)
        stack_changes_add_caveats(caveats, graph->changes);
    return wrap_note(graph, caveats->len ? caveats->str + 1 : NULL);
}

/* The lines go below the subtitle. */
static void add_note(GString *out, const char *class, char **lines)
{
    for (; *lines; lines++) {
        g_string_append_printf(out, " <tspan class=\"%s\" x=\"1.25%%\" dy=\"%d\">", class,
                               NOTE_HEIGHT);
        escape_xml(out, *lines);
        text_add(out, "</tspan>");
    }
}

static void write_graph(struct writer *writer, const struct flamegraph *graph, const char *title)
{
    GString *out = writer->text;
    g_auto(GStrv) command = wrap_note(graph, graph->command_line);
    g_auto(GStrv) caveats = wrap_caveats(graph);
    const uint32_t text_height =
        HEADER_HEIGHT + (g_strv_length(command) + g_strv_length(caveats)) * NOTE_HEIGHT;
    const uint32_t header_height = text_height + (graph->changes ? LEGEND_HEIGHT : 0);
    g_string_append_printf(
        out,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%" PRIu32 "\">\n"
        "<style><![CDATA[\n%s]]></style>\n"
        "<rect id=\"page\" width=\"100%%\" height=\"100%%\" fill=\"#fcfbf9\"/>\n"
        "<text id=\"title\" x=\"1.25%%\" y=\"32\">",
        NOMINAL_WIDTH,
        header_height + MAX(graph->layout.rows, LEAST_ROWS) * ROW_HEIGHT + FOOTER_HEIGHT,
        FLAMEGRAPH_STYLE);
    escape_xml(out, title);
    text_add(out, "</text>\n<text id=\"subtitle\" x=\"1.25%\" y=\"56\">");
    add_subtitle(out, graph);
    add_note(out, "command", command);
    add_note(out, "caveat", caveats);
    text_add(out, "</text>\n");
    if (graph->changes)
        stack_changes_add_legend(out, graph->changes, (int)text_height + 2);
    g_string_append_printf(out,
                           "<svg id=\"frames\" x=\"1.25%%\" y=\"%" PRIu32 "\" width=\"97.5%%\" "
                           "data-omitted=\"%" PRIu64 "\">\n",
                           header_height, graph->layout.omitted);
    for (unsigned i = 0; i < graph->layout.boxes->len; i++) {
        write_box(out, graph, &g_array_index(graph->layout.boxes, struct box, i));
        writer_advance(writer);
    }
    g_string_append_printf(out, "</svg>\n<script><![CDATA[\n%s]]></script>\n</svg>\n",
                           FLAMEGRAPH_SCRIPT);
}

/* `graph` comes with its stacks, and with what sets its kind apart. */
static bool draw(struct flamegraph graph, const struct inputs *inputs, const char *title,
                 struct writer *writer, GError **error)
{
    const struct stacks *stacks = graph.stacks;
    if (stacks->totals.total == 0)
        return FAIL(error, ERROR_NOTHING_THERE,
                    "there is nothing to draw: the input has no %s%s; mmprof info shows "
                    "what it holds",
                    cost_source_name(stacks->totals.source),
                    !stacks->totals.threads  ? ""
                    : stacks->totals.samples ? " of any weight"
                                             : " of any length");
    g_autoptr(GString) scratch = g_string_new(NULL);
    graph.inputs = inputs;
    graph.data_quality = &inputs->data_quality;
    graph.total = stacks->totals.total;
    graph.scratch = scratch;
    flame_layout_init(&graph.layout, stacks, graph.has_root_frame);
    g_autofree char *heading = stacks_make_heading(stacks, graph.data_quality, title);
    write_graph(writer, &graph, heading);
    flame_layout_finish(&graph.layout);
    return true;
}

static bool read_and_draw(struct inputs *inputs, const struct mmprof_export_options *options,
                          bool has_root_frame, struct writer *writer, GError **error)
{
    g_autofree char *command_line = NULL;
    if (!command_line_find(inputs, options->command_line, &command_line, error))
        return false;
    struct stacks stacks;
    const struct flamegraph graph = {&stacks, .command_line = command_line,
                                     .has_root_frame = has_root_frame};
    bool is_drawn =
        stacks_init(&stacks, inputs, error) && draw(graph, inputs, options->title, writer, error);
    stacks_finish(&stacks);
    return is_drawn;
}

bool export_flamegraph(struct inputs *inputs, const struct mmprof_export_options *options,
                       struct writer *writer, GError **error)
{
    return read_and_draw(inputs, options, false, writer, error);
}

bool export_flamegraph_with_root(struct inputs *inputs, struct writer *writer, GError **error)
{
    return read_and_draw(inputs, &(struct mmprof_export_options){0}, true, writer, error);
}

bool export_flamegraph_diff(struct inputs *before, struct inputs *after,
                            const struct mmprof_export_options *options, struct writer *writer,
                            GError **error)
{
    g_autofree char *command_line = NULL;
    if (!command_line_find(after, options->command_line, &command_line, error))
        return false;
    struct stack_changes changes;
    const struct flamegraph graph = {&changes.after, .changes = &changes, .earlier_inputs = before,
                                     .command_line = command_line};
    bool is_drawn = stack_changes_init(&changes, before, after, error) &&
                    draw(graph, after, options->title, writer, error);
    stack_changes_finish(&changes);
    return is_drawn;
}
