/* A table as GitHub Flavored Markdown. */
#include "analyzers/text/table_formats.h"
#include "analyzers/text/text.h"

static void write_headings(GString *out, const struct table *table)
{
    g_autoptr(GString) rule = g_string_new("|");
    text_add(out, "|");
    for (size_t i = 0; i < table->column_count; i++) {
        if (table->columns[i].heading) {
            g_string_append_printf(out, " %s |", table->columns[i].heading);
            text_add(rule, table->columns[i].quantity == QUANTITY_TEXT ? " :-- |" : " --: |");
        }
    }
    g_string_append_printf(out, "\n%s\n", rule->str);
}

static void write_row(GString *out, GString *cell, const struct table *table, size_t row)
{
    for (size_t i = 0; i < table->column_count; i++) {
        if (!table->columns[i].heading)
            continue;
        table_add_readable(g_string_truncate(cell, 0), table, row, &table->columns[i]);
        text_add(out, "| ");
        escape_markdown(out, cell->str);
        text_add(out, " ");
    }
    text_add(out, "|\n");
}

void table_write_markdown(struct writer *writer, const struct table *table)
{
    if (table->rows->len == 0)
        return;
    g_autoptr(GString) cell = g_string_new(NULL);
    write_headings(writer->text, table);
    for (size_t row = 0; row < table->rows->len; row++) {
        write_row(writer->text, cell, table, row);
        writer_advance(writer);
    }
    text_add(writer->text, "\n");
}
