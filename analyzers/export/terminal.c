/* Tables as aligned text. */
#include "analyzers/escape.h"
#include "analyzers/export/sheets.h"
#include "analyzers/text.h"

enum {
    LABEL_WIDTH_LIMIT = 60,
    GUTTER = 2
};

/* Line 0 has the headings, and cell 0 the label. False for a column that is not for people. */
static bool format_cell(GString *text, const struct table *table, size_t line, size_t cell)
{
    g_string_truncate(text, 0);
    const char *heading = cell ? table->columns[cell - 1].heading : table->heading;
    if (!heading)
        return false;
    if (line == 0) {
        text_add(text, heading);
    } else if (cell == 0) {
        escape_terminal(text, table_label(table, line - 1));
        text_shorten(text, LABEL_WIDTH_LIMIT);
    } else {
        table_add_readable(text, table, line - 1, &table->columns[cell - 1]);
    }
    return true;
}

static void write_table(struct writer *writer, const struct table *table)
{
    g_autoptr(GString) text = g_string_new(NULL);
    size_t widths[1 + COLUMN_LIMIT] = {0};
    for (size_t line = 0; line <= table->rows->len; line++)
        for (size_t cell = 0; cell <= table->column_count; cell++)
            if (format_cell(text, table, line, cell))
                widths[cell] = MAX(widths[cell], text_width(text->str));

    for (size_t line = 0; line <= table->rows->len; line++) {
        for (size_t cell = 0; cell <= table->column_count; cell++) {
            if (!format_cell(text, table, line, cell))
                continue;
            size_t padding = widths[cell] - text_width(text->str);
            text_add_spaces(writer->text, cell ? GUTTER + padding : 0);
            text_add(writer->text, text->str);
            text_add_spaces(writer->text, cell ? 0 : padding);
        }
        text_add(writer->text, "\n");
        writer_advance(writer);
    }
    text_add(writer->text, "\n");
}

void sheet_write_terminal(struct writer *writer, const struct sheet *sheet)
{
    for (size_t i = 0; i < sheet->table_count; i++)
        if (sheet->tables[i].rows->len)
            write_table(writer, &sheet->tables[i]);
    escape_terminal(writer->text, sheet->paragraph);
    text_add(writer->text, "\n");
}
