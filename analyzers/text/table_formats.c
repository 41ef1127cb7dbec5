/* Several tables and what is said about them, in each format. */
#include "analyzers/text/table_formats.h"

#include "analyzers/text/text.h"

void sheet_write_postscript(struct writer *writer, const char *paragraph,
                            enum mmprof_summary_format format)
{
    if (format != MMPROF_SUMMARY_TABLE && format != MMPROF_SUMMARY_MARKDOWN)
        return;
    text_add(writer->text, "\n");
    sheet_write(writer, &(struct sheet){.paragraph = paragraph}, format);
}

void sheet_write(struct writer *writer, const struct sheet *sheet,
                 enum mmprof_summary_format format)
{
    const struct terminal terminal = terminal_of(writer->file);
    switch (format) {
    case MMPROF_SUMMARY_TABLE:
        for (size_t i = 0; i < sheet->table_count; i++)
            table_write_terminal(writer, &sheet->tables[i]);
        terminal_add_paragraph(writer->text, &terminal, sheet->paragraph);
        break;
    case MMPROF_SUMMARY_MARKDOWN:
        for (size_t i = 0; i < sheet->table_count; i++)
            table_write_markdown(writer, &sheet->tables[i]);
        escape_markdown(writer->text, sheet->paragraph);
        text_add(writer->text, "\n");
        break;
    case MMPROF_SUMMARY_JSON:
        g_string_append_printf(writer->text, "{%s", sheet->json_members);
        for (size_t i = 0; i < sheet->table_count; i++)
            table_write_json(writer, &sheet->tables[i]);
        text_add(writer->text, "}\n");
        break;
    case MMPROF_SUMMARY_CSV:
        sheet_write_csv(writer, sheet);
        break;
    }
}
