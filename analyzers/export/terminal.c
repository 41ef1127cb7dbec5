/* Tables as aligned text. On a terminal they fit its width: long labels lose their middle, and then
 * columns are left out, which a last line says. */
#include "analyzers/terminal.h"

#include "analyzers/escape.h"
#include "analyzers/export/sheets.h"
#include "analyzers/text.h"

enum {
    LABEL_WIDTH_LIMIT = 60, /* where there is no terminal to go by */
    LABEL_WIDTH_WANTED = 32,
    LABEL_WIDTH_LEAST = 8,
    GUTTER = 2
};

/* Line 0 has the headings, and cell 0 the label. */
struct layout {
    const struct table *table;
    size_t widths[1 + COLUMN_LIMIT]; /* 0 for a column that is left out */
    size_t label_limit;
};

static bool is_text(const struct layout *layout, size_t cell)
{
    return cell == 0 || layout->table->columns[cell - 1].quantity == QUANTITY_TEXT;
}

static void format_cell(GString *text, const struct layout *layout, size_t line, size_t cell)
{
    const struct table *table = layout->table;
    g_string_truncate(text, 0);
    if (cell == 0)
        escape_terminal(text, line ? table_label(table, line - 1) : table->heading);
    else if (line == 0)
        text_add(text, table->columns[cell - 1].heading);
    else
        table_add_cell(text, table, line - 1, &table->columns[cell - 1], table_add_readable,
                       escape_terminal);
    if (is_text(layout, cell))
        text_shorten(text, layout->label_limit);
}

static void measure(struct layout *layout)
{
    const struct table *table = layout->table;
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t line = 0; line <= table->rows->len; line++) {
        for (size_t cell = 0; cell <= table->column_count; cell++) {
            if (cell && !table->columns[cell - 1].heading)
                continue;
            format_cell(text, layout, line, cell);
            size_t width = text_width(text->str);
            layout->widths[cell] = MAX(layout->widths[cell], width);
        }
    }
}

static size_t width_of_line(const struct layout *layout, size_t label_limit)
{
    size_t width = 0;
    for (size_t cell = 0; cell <= layout->table->column_count; cell++)
        if (layout->widths[cell])
            width +=
                GUTTER + MIN(layout->widths[cell], is_text(layout, cell) ? label_limit : SIZE_MAX);
    return width - GUTTER;
}

/* The table's own choice, or else the last. 0 if only one column of figures is left. */
static size_t choose_spare_cell(const struct layout *layout)
{
    const struct table *table = layout->table;
    size_t shown = 0;
    size_t last = 0;
    for (size_t cell = 1; cell <= table->column_count; cell++) {
        if (layout->widths[cell] && !is_text(layout, cell)) {
            shown++;
            last = cell;
        }
    }
    if (shown < 2)
        return 0;
    for (const char *const *key = table->spare_keys; key && *key; key++)
        for (size_t cell = 1; cell <= table->column_count; cell++)
            if (layout->widths[cell] && strcmp(table->columns[cell - 1].key, *key) == 0)
                return cell;
    return last;
}

static void fit(struct layout *layout, size_t width, GString *left_out)
{
    const size_t wanted = MIN(LABEL_WIDTH_WANTED, width / 3);
    size_t spare;
    while (width_of_line(layout, wanted) > width && (spare = choose_spare_cell(layout))) {
        layout->widths[spare] = 0;
        text_add(left_out, left_out->len ? ", " : "Widen the terminal, or use a pipe, to see ");
        text_add(left_out, layout->table->columns[spare - 1].heading);
    }
    layout->label_limit = width;
    while (layout->label_limit > LABEL_WIDTH_LEAST &&
           width_of_line(layout, layout->label_limit) > width)
        layout->label_limit--;
    for (size_t cell = 0; cell <= layout->table->column_count; cell++)
        if (is_text(layout, cell))
            layout->widths[cell] = MIN(layout->widths[cell], layout->label_limit);
}

static void format_line(GString *out, GString *text, const struct layout *layout, size_t line)
{
    g_string_truncate(out, 0);
    for (size_t cell = 0; cell <= layout->table->column_count; cell++) {
        if (!layout->widths[cell])
            continue;
        format_cell(text, layout, line, cell);
        size_t padding = layout->widths[cell] - text_width(text->str);
        text_add_spaces(out, (cell ? GUTTER : 0) + (is_text(layout, cell) ? 0 : padding));
        text_add(out, text->str);
        text_add_spaces(out, is_text(layout, cell) ? padding : 0);
    }
}

static void write_table(struct writer *writer, const struct terminal *terminal,
                        const struct table *table)
{
    g_autoptr(GString) left_out = g_string_new(NULL);
    g_autoptr(GString) cell = g_string_new(NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    struct layout layout = {table, .label_limit = terminal->width || table->has_whole_labels
                                                      ? SIZE_MAX
                                                      : LABEL_WIDTH_LIMIT};
    measure(&layout);
    if (terminal->width)
        fit(&layout, terminal->width, left_out);

    for (size_t line = 0; line <= table->rows->len; line++) {
        format_line(text, cell, &layout, line);
        terminal_add_styled(writer->text, terminal, line ? STYLE_PLAIN : STYLE_BOLD, text->str);
        text_add(writer->text, "\n");
        writer_advance(writer);
    }
    if (left_out->len) {
        g_string_truncate(text, 0);
        text_add(left_out, ".");
        terminal_add_paragraph(text, terminal, left_out->str);
        terminal_add_styled(writer->text, terminal, STYLE_FAINT, text->str);
    }
    text_add(writer->text, "\n");
}

void sheet_write_terminal(struct writer *writer, const struct sheet *sheet)
{
    const struct terminal terminal = terminal_of(writer->file);
    for (size_t i = 0; i < sheet->table_count; i++)
        if (sheet->tables[i].rows->len)
            write_table(writer, &terminal, &sheet->tables[i]);
    terminal_add_paragraph(writer->text, &terminal, sheet->paragraph);
}
