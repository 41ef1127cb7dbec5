/* Tables as one JSON object, with an array for each table and a line for each row. */
#include "analyzers/escape.h"
#include "analyzers/export/sheets.h"
#include "analyzers/text.h"

static void write_row(GString *out, const struct table *table, size_t row)
{
    text_add(out, row ? ",\n  {\"label\": " : "\n  {\"label\": ");
    escape_json(out, table_label(table, row));
    for (size_t i = 0; i < table->column_count; i++) {
        text_add(out, ", ");
        escape_json(out, table->columns[i].key);
        text_add(out, ": ");
        table_add_cell(out, table, row, &table->columns[i], table_add_exact, escape_json);
    }
    text_add(out, "}");
}

void sheet_write_json(struct writer *writer, const struct sheet *sheet)
{
    g_string_append_printf(writer->text, "{%s", sheet->json_members);
    for (size_t i = 0; i < sheet->table_count; i++) {
        const struct table *table = &sheet->tables[i];
        g_string_append_printf(writer->text, ",\n \"%s\": [", table->key);
        for (size_t row = 0; row < table->rows->len; row++) {
            write_row(writer->text, table, row);
            writer_advance(writer);
        }
        text_add(writer->text, "]");
    }
    text_add(writer->text, "}\n");
}
