/* Several tables and what is said about them, in each format. */
#include "analyzers/text/table_formats.h"

#include "analyzers/text/text.h"

void table_set_write_postscript(struct writer *writer, const char *paragraph,
                                enum mmprof_summary_format format)
{
    if (format != MMPROF_SUMMARY_TABLE && format != MMPROF_SUMMARY_MARKDOWN)
        return;
    text_add(writer->text, "\n");
    table_set_write(writer, &(struct table_set){.paragraph = paragraph}, format);
}

void table_set_write(struct writer *writer, const struct table_set *table_set,
                     enum mmprof_summary_format format)
{
    const struct terminal terminal = terminal_of(writer->file);
    switch (format) {
    case MMPROF_SUMMARY_TABLE:
        for (size_t i = 0; i < table_set->table_count; i++)
            table_write_terminal(writer, &table_set->tables[i]);
        terminal_add_paragraph(writer->text, &terminal, table_set->paragraph);
        break;
    case MMPROF_SUMMARY_MARKDOWN:
        for (size_t i = 0; i < table_set->table_count; i++)
            table_write_markdown(writer, &table_set->tables[i]);
        escape_markdown(writer->text, table_set->paragraph);
        text_add(writer->text, "\n");
        break;
    case MMPROF_SUMMARY_JSON:
        g_string_append_printf(writer->text, "{%s", table_set->json_members);
        for (size_t i = 0; i < table_set->table_count; i++)
            table_write_json(writer, &table_set->tables[i]);
        text_add(writer->text, "}\n");
        break;
    case MMPROF_SUMMARY_CSV:
        table_set_write_csv(writer, table_set);
        break;
    }
}
