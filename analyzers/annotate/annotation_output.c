/* Writes an annotation: as a listing for people, and as tables for programs. */
#include <inttypes.h>

#include "analyzers/annotate/annotation.h"
#include "analyzers/costs/data_quality.h"
#include "analyzers/text/json_writer.h"
#include "analyzers/text/table_formats.h"
#include "analyzers/text/text.h"

#define ROW(member) .offset = offsetof(struct annotated_row, member)
#define FUNCTION(member) .offset = offsetof(struct annotated_function, member)
#define CODE_BLOCK_INDENT "    "

enum {
    GUTTER = 2,
    TAB_WIDTH = 8,
    LEAST_TEXT_WIDTH = 20,
    HOT_PERCENT = 10, /* of the function's total */
    WARM_PERCENT = 2,
    FIGURE_COUNT = 4,
    PLACE_CELL = FIGURE_COUNT,
    CELL_COUNT,
};

/* The listing has the first FIGURE_COUNT of these. */
static const struct column figure_columns[] = {
    {"self", "Self", QUANTITY_COST, ROW(tally.self)},
    {"self_percent", "Self %", QUANTITY_SHARE, ROW(tally.self)},
    {"total", "Total", QUANTITY_COST, ROW(tally.total)},
    {"total_percent", "Total %", QUANTITY_SHARE, ROW(tally.total)},
    {"count", NULL, QUANTITY_COUNT, ROW(tally.count)},
    {"samples", NULL, QUANTITY_COUNT, ROW(tally.samples)},
    {0},
};

static struct table lay_out_rows(const struct annotation *annotation)
{
    const bool shows_instructions = annotation->options->shows_instructions;
    struct table table = {.key = shows_instructions ? "instructions" : "lines",
                          .rows = annotation->rows,
                          .unit = annotation->data_quality.unit,
                          .whole = annotation->stacks.totals.total};
    table_add_columns(&table,
                      (const struct column[]){{"function", NULL, QUANTITY_TEXT, ROW(function)},
                                              {"inlined", NULL, QUANTITY_TEXT, ROW(inlined)},
                                              {"file", NULL, QUANTITY_TEXT, ROW(file)},
                                              {"line", NULL, QUANTITY_COUNT, ROW(line)},
                                              {0}});
    if (shows_instructions) {
        table_add_column(&table, (struct column){"module", NULL, QUANTITY_TEXT, ROW(module)});
        table_add_column(&table, (struct column){"address", NULL, QUANTITY_TEXT, ROW(address)});
    }
    table_add_columns(&table, figure_columns);
    if (!annotation_is_sampled(annotation))
        table_remove(&table, "samples");
    table_add_column(&table, (struct column){"text", NULL, QUANTITY_TEXT, ROW(text)});
    table_add_column(&table, (struct column){"problem", NULL, QUANTITY_TEXT, ROW(problem)});
    return table;
}

static struct table lay_out_functions(const struct annotation *annotation)
{
    static const struct column columns[] = {
        {"label", NULL, QUANTITY_TEXT, FUNCTION(label)},
        {"count", NULL, QUANTITY_COUNT, FUNCTION(tally.count)},
        {"self", NULL, QUANTITY_COST, FUNCTION(tally.self)},
        {"self_with_inlined", NULL, QUANTITY_COST, FUNCTION(with_inlined.self)},
        {"samples", NULL, QUANTITY_COUNT, FUNCTION(tally.samples)},
        {"total", NULL, QUANTITY_COST, FUNCTION(tally.total)},
        {0},
    };
    struct table table = {
        .key = "functions", .rows = annotation->functions, .unit = annotation->data_quality.unit};
    table_add_columns(&table, columns);
    if (!annotation_is_sampled(annotation))
        table_remove(&table, "samples");
    return table;
}

struct annotation_printer {
    const struct annotation *annotation;
    const struct table *table;
    struct writer *writer;
    struct terminal terminal;
    bool is_markdown; /* rows are then in indented code blocks */
    size_t widths[CELL_COUNT];
    /* Scratch. */
    GString *cell;
    GString *line;
};

static const struct annotated_row *row_at(const struct annotation_printer *printer, unsigned index)
{
    return &g_array_index(printer->annotation->rows, struct annotated_row, index);
}

static void write_sentence(const struct annotation_printer *printer, enum style style,
                           const char *text)
{
    GString *escaped = g_string_truncate(printer->line, 0);
    (printer->is_markdown ? escape_markdown : escape_terminal)(escaped, text);
    GString *out = printer->writer->text;
    if (printer->is_markdown)
        g_string_append_printf(out, "%s%s\n", style == STYLE_BOLD ? "### " : "", escaped->str);
    else
        terminal_add_styled(out, &printer->terminal, style, escaped->str);
    text_add(out, "\n");
}

static const char *heading_of(const struct annotation_printer *printer, size_t column)
{
    if (column < FIGURE_COUNT)
        return figure_columns[column].heading;
    return printer->annotation->options->shows_instructions ? "Address" : "Line";
}

/* A cost of 0 is left blank, so that the others stand out. */
static const char *spell(const struct annotation_printer *printer, unsigned index, size_t column)
{
    const struct annotated_row *row = row_at(printer, index);
    GString *cell = g_string_truncate(printer->cell, 0);
    if (column < FIGURE_COUNT) {
        if (column < FIGURE_COUNT / 2 ? row->tally.self : row->tally.total)
            table_add_readable(cell, printer->table, index, &figure_columns[column]);
    } else if (printer->annotation->options->shows_instructions) {
        text_add(cell, row->address ? row->address : "?");
    } else if (row->line) {
        text_add_unsigned(cell, row->line);
    } else {
        text_add(cell, "?");
    }
    return cell->str;
}

static void measure(struct annotation_printer *printer, const struct annotated_function *function)
{
    for (size_t column = 0; column < CELL_COUNT; column++) {
        size_t widest = strlen(heading_of(printer, column));
        for (unsigned i = 0; i < function->row_count; i++) {
            const size_t width = text_width(spell(printer, function->first_row + i, column));
            widest = MAX(widest, width);
        }
        printer->widths[column] = widest;
    }
}

static void add_cell(const struct annotation_printer *printer, size_t column, const char *text)
{
    text_add_spaces(printer->line,
                    (column ? GUTTER : 0) + printer->widths[column] - text_width(text));
    text_add(printer->line, text);
}

static void end_line(const struct annotation_printer *printer, enum style style)
{
    GString *out = printer->writer->text;
    text_add(out, printer->is_markdown ? CODE_BLOCK_INDENT : "");
    terminal_add_styled(out, &printer->terminal, style, g_strchomp(printer->line->str));
    text_add(out, "\n");
    g_string_truncate(printer->line, 0);
    writer_advance(printer->writer);
}

static void add_text_with_tabs(GString *out, const char *text)
{
    g_auto(GStrv) pieces = g_strsplit(text, "\t", -1);
    for (char **piece = pieces; *piece; piece++) {
        const size_t start = out->len;
        escape_terminal(out, *piece);
        if (piece[1])
            text_add_spaces(out, TAB_WIDTH - text_width(out->str + start) % TAB_WIDTH);
    }
}

/* An instruction that has a cost ends with its source line. */
static void add_text(const struct annotation_printer *printer, const struct annotated_row *row)
{
    GString *text = g_string_truncate(printer->cell, 0);
    add_text_with_tabs(text, row->text ? row->text : "");
    if (row->address && row->file && row->line) {
        g_autofree char *name = g_path_get_basename(row->file);
        text_add_spaces(text, text->len ? GUTTER : 0);
        text_add(text, "; ");
        escape_terminal(text, name);
        g_string_append_printf(text, ":%" PRIu64, row->line);
    }
    text_add_spaces(printer->line, GUTTER);
    const size_t used = text_width(printer->line->str);
    if (printer->terminal.width)
        text_shorten(text, MAX(printer->terminal.width, used + LEAST_TEXT_WIDTH) - used);
    text_add(printer->line, text->str);
}

static void write_section_head(const struct annotation_printer *printer, unsigned index,
                               unsigned end)
{
    const struct annotated_row *row = row_at(printer, index);
    const bool shows_instructions = printer->annotation->options->shows_instructions;
    const char *path = shows_instructions ? row->module : row->file;
    g_autoptr(GString) title = g_string_new(path ? path : "(no file)");
    if (row->inlined && !shows_instructions)
        g_string_append_printf(title, ", inlined: %s", row->inlined);
    write_sentence(printer, STYLE_PLAIN, title->str);
    const char *problem = row->problem;
    for (unsigned i = index + 1; !problem && i < end && !row_at(printer, i)->starts_section; i++)
        problem = row_at(printer, i)->problem;
    if (problem) {
        g_string_printf(title, "No text: %s.", problem);
        write_sentence(printer, STYLE_YELLOW, title->str);
    }
    g_string_truncate(printer->line, 0);
    for (size_t column = 0; column < CELL_COUNT; column++)
        add_cell(printer, column, heading_of(printer, column));
    end_line(printer, STYLE_FAINT);
}

static void write_row(const struct annotation_printer *printer,
                      const struct annotated_function *function, unsigned index)
{
    const struct annotated_row *row = row_at(printer, index);
    if (row->follows_gap) {
        for (size_t column = 0; column < CELL_COUNT; column++)
            add_cell(printer, column, column == PLACE_CELL ? "..." : "");
        end_line(printer, STYLE_FAINT);
    }
    for (size_t column = 0; column < CELL_COUNT; column++)
        add_cell(printer, column, spell(printer, index, column));
    add_text(printer, row);
    const double percent = percent_of(row->tally.total, function->tally.total);
    end_line(printer, percent >= HOT_PERCENT    ? STYLE_RED
                      : percent >= WARM_PERCENT ? STYLE_YELLOW
                                                : STYLE_PLAIN);
}

static void add_figure(GString *out, const struct table *table, const char *heading, uint64_t cost)
{
    text_add(out, heading);
    text_add_cost_and_unit(out, cost, &table->unit);
    text_add(out, " (");
    text_add_real(out, "%.2f", percent_of(cost, table->whole));
    text_add(out, "%)");
}

static void write_function(struct annotation_printer *printer,
                           const struct annotated_function *function)
{
    write_sentence(printer, STYLE_BOLD, function->label);
    g_autoptr(GString) figures = g_string_new(NULL);
    add_figure(figures, printer->table, "Self ", function->tally.self);
    if (function->with_inlined.self != function->tally.self)
        add_figure(figures, printer->table, ", with inlined code ", function->with_inlined.self);
    add_figure(figures, printer->table, ", total ", function->tally.total);
    const bool is_sampled = annotation_is_sampled(printer->annotation);
    if (is_sampled || function->tally.count) {
        text_add(figures, ", ");
        text_add_count_of(figures, is_sampled ? function->tally.samples : function->tally.count,
                          is_sampled ? "sample" : "call");
    }
    write_sentence(printer, STYLE_PLAIN, figures->str);
    measure(printer, function);
    const unsigned end = function->first_row + function->row_count;
    for (unsigned index = function->first_row; index < end; index++) {
        if (row_at(printer, index)->starts_section) {
            text_add(printer->writer->text,
                     printer->is_markdown && index == function->first_row ? "" : "\n");
            write_section_head(printer, index, end);
        }
        write_row(printer, function, index);
    }
    text_add(printer->writer->text, "\n");
}

static void write_listing(const struct annotation *annotation, const struct table *rows,
                          bool is_markdown, struct writer *writer)
{
    g_autoptr(GString) cell = g_string_new(NULL);
    g_autoptr(GString) line = g_string_new(NULL);
    struct annotation_printer printer = {
        annotation,  rows,         writer,      terminal_of(is_markdown ? NULL : writer->file),
        is_markdown, .cell = cell, .line = line};
    for (unsigned i = 0; i < annotation->functions->len && !writer->failure; i++)
        write_function(&printer, annotation_function(annotation, i));
}

static char *describe(const struct annotation *annotation)
{
    const struct unit *unit = &annotation->data_quality.unit;
    GString *out = g_string_new(NULL);
    g_string_append_printf(out, "Total %s: ", unit->counter);
    text_add_cost_and_unit(out, annotation->stacks.totals.total, unit);
    data_quality_add_samples(out, &annotation->stacks.totals, unit);
    text_add(out, ".");
    if (annotation->omitted_functions) {
        g_string_append_printf(out, " Showing %u of ", annotation->functions->len);
        text_add_count_of(out, annotation->functions->len + annotation->omitted_functions,
                          "matching function");
        text_add(out, ".");
    }
    data_quality_add_margin(out, &annotation->data_quality);
    data_quality_add_caveats(out, &annotation->data_quality);
    return g_string_free(out, false);
}

static char *describe_in_json(const struct annotation *annotation)
{
    const struct walk_totals *totals = &annotation->stacks.totals;
    struct json_writer json = {.out = g_string_new(NULL)};
    data_quality_add_json(&json, &annotation->data_quality);
    data_quality_add_costs_json(&json, &annotation->data_quality, totals->source);
    json_writer_break(&json, 1);
    json_writer_number(&json, "total", totals->total);
    json_writer_number(&json, "omitted_functions", annotation->omitted_functions);
    return g_string_free(json.out, false);
}

void annotation_write(const struct annotation *annotation, enum mmprof_summary_format format,
                      struct writer *writer)
{
    const struct table tables[] = {lay_out_rows(annotation), lay_out_functions(annotation)};
    const bool is_listing = format == MMPROF_SUMMARY_TABLE || format == MMPROF_SUMMARY_MARKDOWN;
    if (is_listing)
        write_listing(annotation, tables, format == MMPROF_SUMMARY_MARKDOWN, writer);
    g_autofree char *json_members = describe_in_json(annotation);
    g_autofree char *paragraph = describe(annotation);
    const struct table_set table_set = {tables, is_listing ? 0 : G_N_ELEMENTS(tables), json_members,
                                        paragraph};
    table_set_write(writer, &table_set, format);
}
