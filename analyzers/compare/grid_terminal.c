/* A comparison's table as aligned text. To fit a terminal it drops spare columns, and then takes
 * the middle out of long text. */
#include "analyzers/compare/grid.h"
#include "analyzers/escape.h"
#include "analyzers/text.h"

#define REMARK_INDENT "    "

enum {
    TEXT_WIDTH_LIMIT = 80, /* where there is no terminal to go by */
    TEXT_WIDTH_WANTED = 24,
    TEXT_WIDTH_LEAST = 8,
    GAP = 2
};

/* Line 0 has the headings. */
struct page {
    const struct grid *grid;
    struct terminal terminal;
    size_t widths[GRID_COLUMN_LIMIT]; /* 0 for a column that is left out */
    GString *plain;
    GString *cell;
};

static GString *spell(const struct page *page, size_t line, size_t index, size_t width)
{
    const struct grid_column *column = &page->grid->columns[index];
    g_string_truncate(page->plain, 0);
    if (line)
        grid_add_readable(page->plain, page->grid, line - 1, column);
    escape_terminal(g_string_truncate(page->cell, 0), line ? page->plain->str : column->heading);
    if (column->type == CELL_TEXT)
        text_shorten(page->cell, width);
    return page->cell;
}

/* With no text wider than `text_limit`. */
static size_t line_width(const struct page *page, size_t text_limit)
{
    size_t width = 0;
    for (size_t i = 0; i < page->grid->column_count; i++) {
        bool is_text = page->grid->columns[i].type == CELL_TEXT;
        if (page->widths[i])
            width += (width ? GAP : 0) + MIN(page->widths[i], is_text ? text_limit : SIZE_MAX);
    }
    return width;
}

static bool drop_spare_column(struct page *page, GString *dropped)
{
    const struct grid_column *columns = page->grid->columns;
    size_t chosen = 0;
    for (size_t i = 1; i < page->grid->column_count; i++)
        if (page->widths[i] && columns[i].spare > columns[chosen].spare)
            chosen = i;
    if (!columns[chosen].spare)
        return false;
    page->widths[chosen] = 0;
    g_string_append_printf(dropped, "%s%s", dropped->len ? ", " : "No room here for ",
                           columns[chosen].heading);
    return true;
}

static void fit_terminal(struct page *page, GString *dropped)
{
    const size_t room = page->terminal.width;
    while (line_width(page, TEXT_WIDTH_WANTED) > room && drop_spare_column(page, dropped))
        continue;
    size_t limit = room;
    while (limit > TEXT_WIDTH_LEAST && line_width(page, limit) > room)
        limit--;
    for (size_t i = 0; i < page->grid->column_count; i++)
        if (page->grid->columns[i].type == CELL_TEXT)
            page->widths[i] = MIN(page->widths[i], limit);
}

static void add_line(GString *out, const struct page *page, size_t line)
{
    g_autoptr(GString) text = g_string_new(NULL);
    size_t owed = 0; /* spaces, which are left off the end of the line */
    for (size_t i = 0; i < page->grid->column_count; i++) {
        if (!page->widths[i])
            continue;
        const GString *cell = spell(page, line, i, page->widths[i]);
        size_t padding = page->widths[i] - MIN(page->widths[i], text_width(cell->str));
        bool is_text = page->grid->columns[i].type == CELL_TEXT;
        if (cell->len) {
            text_add_spaces(text, owed + (is_text ? 0 : padding));
            text_add(text, cell->str);
            owed = 0;
        }
        owed += GAP + (is_text ? padding : 0);
    }
    terminal_add_styled(out, &page->terminal,
                        line ? grid_row(page->grid, line - 1)->style : STYLE_BOLD, text->str);
    text_add(out, "\n");
}

static void add_remark(GString *out, const struct page *page, const char *remark)
{
    escape_terminal(g_string_assign(page->cell, REMARK_INDENT), remark);
    if (page->terminal.width)
        text_shorten(page->cell, page->terminal.width);
    terminal_add_styled(out, &page->terminal, STYLE_FAINT, page->cell->str);
    text_add(out, "\n");
}

void grid_write_terminal(struct writer *writer, const struct grid *grid)
{
    if (grid->row_count == 0)
        return;
    g_autoptr(GString) plain = g_string_new(NULL);
    g_autoptr(GString) cell = g_string_new(NULL);
    g_autoptr(GString) dropped = g_string_new(NULL);
    struct page page = {grid, terminal_of(writer->file), .plain = plain, .cell = cell};
    const size_t limit = page.terminal.width ? page.terminal.width : TEXT_WIDTH_LIMIT;
    for (size_t i = 0; i < grid->column_count; i++) {
        for (size_t line = 0; line <= grid->row_count && grid->columns[i].heading; line++) {
            size_t width = text_width(spell(&page, line, i, limit)->str);
            page.widths[i] = MAX(page.widths[i], width);
        }
    }
    if (page.terminal.width)
        fit_terminal(&page, dropped);

    for (size_t line = 0; line <= grid->row_count; line++) {
        add_line(writer->text, &page, line);
        if (line && grid_row(grid, line - 1)->remark)
            add_remark(writer->text, &page, grid_row(grid, line - 1)->remark);
        writer_advance(writer);
    }
    if (dropped->len)
        terminal_add_paragraph(writer->text, &page.terminal, g_string_append_c(dropped, '.')->str);
    text_add(writer->text, "\n");
}
