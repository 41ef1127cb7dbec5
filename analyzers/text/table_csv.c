/* Tables as CSV. */
#include "analyzers/text/table_formats.h"
#include "analyzers/text/text.h"

static void list_keys(GPtrArray *keys, const struct table *table)
{
    for (size_t i = 0; i < table->column_count; i++) {
        const char *key = table->columns[i].key;
        if (key && !g_ptr_array_find_with_equal_func(keys, key, g_str_equal, NULL))
            g_ptr_array_add(keys, g_strdup(key));
    }
}

static void write_row(GString *out, const GPtrArray *keys, const struct table *table, size_t row)
{
    for (unsigned key = 0; key < keys->len; key++) {
        text_add(out, key ? "," : "");
        for (size_t i = 0; i < table->column_count; i++)
            if (g_strcmp0(table->columns[i].key, keys->pdata[key]) == 0)
                table_add_exact(out, table, row, &table->columns[i], escape_csv);
    }
    if (table->row_key)
        g_string_append_printf(out, ",%s", table->row_key);
    text_add(out, "\n");
}

void table_set_write_csv(struct writer *writer, const struct table_set *table_set)
{
    const bool merges = table_set->tables->row_key != NULL;
    const size_t count = merges ? table_set->table_count : 1;
    g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < count; i++)
        if (i == 0 || table_set->tables[i].rows->len)
            list_keys(keys, &table_set->tables[i]);
    for (unsigned key = 0; key < keys->len; key++)
        g_string_append_printf(writer->text, key ? ",%s" : "%s", (const char *)keys->pdata[key]);
    text_add(writer->text, merges ? ",type\n" : "\n");
    for (size_t i = 0; i < count; i++) {
        for (size_t row = 0; row < table_set->tables[i].rows->len; row++) {
            write_row(writer->text, keys, &table_set->tables[i], row);
            writer_advance(writer);
        }
    }
}
