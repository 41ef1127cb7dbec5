/* Tables as CSV. That holds one table only, so it gets the columns of them all, and a last one that
 * says which table a row is from. */
#include "analyzers/escape.h"
#include "analyzers/export/sheets.h"
#include "analyzers/text.h"

static GPtrArray *list_keys(const struct sheet *sheet)
{
    GPtrArray *keys = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < sheet->table_count; i++) {
        const struct table *table = &sheet->tables[i];
        for (size_t j = 0; j < table->column_count && (i == 0 || table->rows->len); j++)
            if (!g_ptr_array_find_with_equal_func(keys, table->columns[j].key, g_str_equal, NULL))
                g_ptr_array_add(keys, g_strdup(table->columns[j].key));
    }
    return keys;
}

static void write_row(GString *out, const GPtrArray *keys, const struct table *table, size_t row)
{
    escape_csv(out, table_label(table, row));
    for (unsigned key = 0; key < keys->len; key++) {
        text_add(out, ",");
        for (size_t i = 0; i < table->column_count; i++)
            if (strcmp(table->columns[i].key, keys->pdata[key]) == 0)
                table_add_cell(out, table, row, &table->columns[i], table_add_exact, escape_csv);
    }
    g_string_append_printf(out, ",%s\n", table->row_key);
}

void sheet_write_csv(struct writer *writer, const struct sheet *sheet)
{
    g_autoptr(GPtrArray) keys = list_keys(sheet);
    text_add(writer->text, "label");
    for (unsigned key = 0; key < keys->len; key++)
        g_string_append_printf(writer->text, ",%s", (const char *)keys->pdata[key]);
    text_add(writer->text, ",type\n");
    for (size_t i = 0; i < sheet->table_count; i++) {
        for (size_t row = 0; row < sheet->tables[i].rows->len; row++) {
            write_row(writer->text, keys, &sheet->tables[i], row);
            writer_advance(writer);
        }
    }
}
