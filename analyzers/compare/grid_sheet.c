/* Several grids and what is said about their runs, in each of a summary's formats. */
#include "analyzers/compare/grid_sheet.h"

#include "analyzers/coverage.h"
#include "analyzers/escape.h"
#include "analyzers/text.h"

void grid_sheet_write(struct writer *writer, const struct grid_sheet *sheet,
                      enum mmprof_summary_format format)
{
    const struct terminal terminal = terminal_of(writer->file);
    switch (format) {
    case MMPROF_SUMMARY_TABLE:
        for (size_t i = 0; i < sheet->count; i++)
            grid_write_terminal(writer, &sheet->grids[i]);
        terminal_add_paragraph(writer->text, &terminal, sheet->paragraph);
        break;
    case MMPROF_SUMMARY_MARKDOWN:
        for (size_t i = 0; i < sheet->count; i++)
            grid_write_markdown(writer, &sheet->grids[i]);
        escape_markdown(writer->text, sheet->paragraph);
        text_add(writer->text, "\n");
        break;
    case MMPROF_SUMMARY_JSON:
        g_string_append_printf(writer->text, "{%s", sheet->json_members);
        for (size_t i = 0; i < sheet->count; i++)
            grid_write_json(writer, &sheet->grids[i], sheet->keys[i]);
        text_add(writer->text, "}\n");
        break;
    case MMPROF_SUMMARY_CSV:
        grid_write_csv(writer, sheet->grids);
        break;
    }
}

void run_add_json(GString *out, const struct run *run)
{
    g_autofree char *name = g_utf8_make_valid(run->name, -1);
    text_add(out, "{\"name\": ");
    escape_json(out, name);
    text_add(out, ", ");
    coverage_add_json(out, &run->coverage);
    text_add(out, run->failure ? ", \"failed\": true" : ", \"failed\": false");
    text_add(out, ", \"total\": ");
    text_add_unsigned(out, run->total);
    text_add(out, "}");
}

void run_add_caveats(GString *out, const struct run *run)
{
    g_autoptr(GString) caveats = g_string_new(NULL);
    coverage_add_caveats(caveats, &run->coverage);
    if (run->failure)
        g_string_append_printf(caveats, " The command %s.", run->failure);
    g_autofree char *name = g_utf8_make_valid(run->name, -1);
    if (caveats->len)
        g_string_append_printf(out, " In %s:%s", name, caveats->str);
}
