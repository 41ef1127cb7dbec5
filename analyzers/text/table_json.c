/* A table as a JSON array, with a line for each row. */
#include "analyzers/text/table_formats.h"
#include "analyzers/text/text.h"

static void write_row(GString *out, const struct table *table, size_t row)
{
    const char *separator = row ? ",\n  {" : "\n  {";
    for (size_t i = 0; i < table->column_count; i++) {
        if (!table->columns[i].key)
            continue;
        text_add(out, separator);
        escape_json(out, table->columns[i].key);
        text_add(out, ": ");
        if (!table_add_exact(out, table, row, &table->columns[i], escape_json))
            text_add(out, "null");
        separator = ", ";
    }
    text_add(out, "}");
}

void table_write_json(struct writer *writer, const struct table *table)
{
    g_string_append_printf(writer->text, ",\n \"%s\": [", table->key);
    for (size_t row = 0; row < table->rows->len; row++) {
        write_row(writer->text, table, row);
        writer_advance(writer);
    }
    text_add(writer->text, "]");
}
