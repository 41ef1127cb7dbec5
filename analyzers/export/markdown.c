/* Tables as GitHub Flavored Markdown. */
#include "analyzers/escape.h"
#include "analyzers/export/sheets.h"
#include "analyzers/text.h"

static void write_headings(GString *out, const struct table *table)
{
    g_autoptr(GString) rule = g_string_new("| :-- |");
    g_string_append_printf(out, "| %s |", table->heading);
    for (size_t i = 0; i < table->column_count; i++) {
        if (table->columns[i].heading) {
            g_string_append_printf(out, " %s |", table->columns[i].heading);
            text_add(rule, table->columns[i].quantity == QUANTITY_TEXT ? " :-- |" : " --: |");
        }
    }
    g_string_append_printf(out, "\n%s\n", rule->str);
}

static void write_row(GString *out, const struct table *table, size_t row)
{
    text_add(out, "| ");
    escape_markdown(out, table_label(table, row));
    for (size_t i = 0; i < table->column_count; i++) {
        if (table->columns[i].heading) {
            text_add(out, " | ");
            table_add_cell(out, table, row, &table->columns[i], table_add_readable,
                           escape_markdown);
        }
    }
    text_add(out, " |\n");
}

void sheet_write_markdown(struct writer *writer, const struct sheet *sheet)
{
    for (size_t i = 0; i < sheet->table_count; i++) {
        const struct table *table = &sheet->tables[i];
        if (table->rows->len == 0)
            continue;
        write_headings(writer->text, table);
        for (size_t row = 0; row < table->rows->len; row++) {
            write_row(writer->text, table, row);
            writer_advance(writer);
        }
        text_add(writer->text, "\n");
    }
    escape_markdown(writer->text, sheet->paragraph);
    text_add(writer->text, "\n");
}
