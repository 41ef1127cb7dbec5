#include "analyzers/growth/growth_listing.h"

#include <inttypes.h>

#include "analyzers/growth/growth_text.h"
#include "analyzers/text/table_formats.h"
#include "analyzers/text/text.h"

enum {
    GUTTER = 2,
    CELL_COUNT = 5,
    MOST_CONTEXT = 100000,
};

static void add_context(const struct function_change *change, uint64_t first, uint64_t end,
                        GArray *rows)
{
    for (uint64_t line = first; line < end && line <= UINT32_MAX; line++)
        function_change_add_context(change, (uint32_t)line, rows);
}

GArray *growth_listing_list_rows(const struct function_change *change, uint64_t context)
{
    g_autoptr(GArray) lines = line_changes_create();
    function_change_add_lines(change, lines);
    GArray *rows = line_changes_create();
    uint64_t next = change->new ? change->new->first_line : 0, context_end = next + 1;
    for (unsigned i = 0; i < lines->len; i++) {
        struct line_change *line = line_change_at(lines, i);
        if (line->line) {
            const uint64_t gap = MIN(context_end, line->line);
            add_context(change, next, gap, rows);
            add_context(change, MAX(gap, line->line - MIN(line->line, context)), line->line, rows);
            next = line->line + 1;
            context_end = next + context;
        }
        g_array_append_vals(rows, line, 1);
        *line = (struct line_change){0};
    }
    add_context(change, next, rows->len ? MIN(context_end, next + 1) : 0, rows);
    return rows;
}

/* A figure of 0 is left blank, so that the others stand out. */
static const char *spell(GString *cell, const struct line_change *row, size_t column,
                         const struct unit *unit)
{
    static const char *const headings[CELL_COUNT] = {"Before", "Now", "Change", "Was", "Line"};
    g_string_truncate(cell, 0);
    if (!row)
        return headings[column];
    const uint64_t figures[CELL_COUNT] = {row->before, row->after, row->before != row->after,
                                          row->line_before, row->line};
    if (figures[column] && column < 2)
        text_add_cost(cell, figures[column], unit);
    else if (figures[column] && column == 2)
        text_add_cost_change(cell, row->before, row->after, unit);
    else if (figures[column])
        text_add_unsigned(cell, figures[column]);
    return cell->str;
}

static void write_rows(struct writer *writer, const struct terminal *terminal, const char *indent,
                       const GArray *rows, const struct unit *unit)
{
    g_autoptr(GString) cell = g_string_new(NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    size_t widths[CELL_COUNT] = {0};
    for (unsigned i = 0; i <= rows->len; i++) {
        for (size_t column = 0; column < CELL_COUNT; column++) {
            const size_t width =
                text_width(spell(cell, i ? line_change_at(rows, i - 1) : NULL, column, unit));
            widths[column] = MAX(widths[column], width);
        }
    }
    for (unsigned i = 0; i <= rows->len; i++) {
        const struct line_change *row = i ? line_change_at(rows, i - 1) : NULL;
        g_string_assign(text, indent);
        for (size_t column = 0; column < CELL_COUNT; column++) {
            const char *figure = spell(cell, row, column, unit);
            text_add_spaces(text, widths[column] - text_width(figure));
            text_add(text, figure);
            text_add_spaces(text, GUTTER);
        }
        escape_terminal(text, row && row->text ? row->text : "");
        if (terminal->width)
            text_shorten(text, terminal->width);
        terminal_add_styled(writer->text, terminal, row ? row->look.style : STYLE_FAINT,
                            g_strchomp(text->str));
        text_add(writer->text, "\n");
        writer_advance(writer);
    }
    text_add(writer->text, "\n");
}

static void write_function(struct writer *writer, const struct function_change *change,
                           const struct unit *unit, uint64_t context, bool is_markdown)
{
    const struct terminal terminal = terminal_of(is_markdown ? NULL : writer->file);
    g_autoptr(GString) head = g_string_new(NULL);
    g_autoptr(GArray) rows = growth_listing_list_rows(change, MIN(context, MOST_CONTEXT));
    text_add_growth_paragraph(head, change, unit);
    if (rows->len == 0)
        text_add(head, " It has no source lines; build it with -g.");
    else if (change->new &&
             !function_costs_text(change->new_costs, change->new, change->new->first_line))
        text_add(head, " Its source is missing, or has changed since; --trust-sources shows one "
                       "that has changed.");
    if (is_markdown) {
        escape_markdown(writer->text, head->str);
        text_add(writer->text, "\n");
    } else {
        terminal_add_paragraph(writer->text, &terminal, head->str);
    }
    text_add(writer->text, "\n");
    if (rows->len)
        write_rows(writer, &terminal, is_markdown ? "    " : "", rows, unit);
}

void growth_listing_write(struct writer *writer, GArray *changes, const struct unit *unit,
                          uint64_t context, const struct table_set *summary,
                          enum mmprof_summary_format format)
{
    const bool is_listing = format == MMPROF_SUMMARY_TABLE || format == MMPROF_SUMMARY_MARKDOWN;
    g_autoptr(GArray) lines = line_changes_create();
    for (unsigned i = 0; i < changes->len && !writer->failure; i++)
        if (is_listing)
            write_function(writer, function_change_at(changes, i), unit, context,
                           format == MMPROF_SUMMARY_MARKDOWN);
        else
            function_change_add_lines(function_change_at(changes, i), lines);
    const struct table tables[] = {line_changes_lay_out(lines, unit),
                                   function_changes_lay_out(changes, unit)};
    table_set_write(writer,
                    &(struct table_set){tables, is_listing ? 0 : G_N_ELEMENTS(tables),
                                        summary->json_members, summary->paragraph},
                    format);
}
