/* Spells the cells of a comparison's table, and writes it as Markdown, JSON or CSV. */
#include "analyzers/compare/grid.h"

#include "analyzers/escape.h"
#include "analyzers/text.h"

enum {
    MARKDOWN_TEXT_WIDTH = 120
};

struct grid grid_of(const struct grid_column *columns, GArray *rows, const struct unit *unit)
{
    struct grid grid = {.rows = rows, .row_count = rows->len, .unit = *unit};
    for (; columns->key || columns->heading; columns++) {
        g_assert(grid.column_count < GRID_COLUMN_LIMIT);
        grid.columns[grid.column_count++] = *columns;
    }
    return grid;
}

void grid_hide(struct grid *grid, const char *key)
{
    for (size_t i = 0; i < grid->column_count; i++)
        if (g_strcmp0(grid->columns[i].key, key) == 0)
            grid->columns[i].heading = NULL;
}

const struct grid_row *grid_row(const struct grid *grid, size_t row)
{
    return (const void *)(grid->rows->data + row * g_array_get_element_size(grid->rows));
}

static const void *member_at(const struct grid *grid, size_t row, size_t offset)
{
    return (const char *)grid_row(grid, row) + offset;
}

static const char *text_at(const struct grid *grid, size_t row, size_t offset)
{
    return *(const char *const *)member_at(grid, row, offset);
}

static uint64_t figure_at(const struct grid *grid, size_t row, size_t offset)
{
    return *(const uint64_t *)member_at(grid, row, offset);
}

static const char *sign_of(uint64_t before, uint64_t after)
{
    return after > before ? "+" : after < before ? "-" : "";
}

void text_add_cost_change(GString *out, uint64_t before, uint64_t after, const struct unit *unit)
{
    text_add(out, sign_of(before, after));
    text_add_cost(out, distance(before, after), unit);
}

void text_add_percent_change(GString *out, uint64_t before, uint64_t after)
{
    if (before == 0 && after != 0) {
        text_add(out, "from 0");
        return;
    }
    double size = percent_of(distance(before, after), before);
    text_add(out, sign_of(before, after));
    if (size > 0 && size < 0.001)
        text_add(out, "<0.001");
    else
        text_add_real(out, size > 0 && size < 1 ? "%.3f" : "%.2f", size);
    text_add(out, "%");
}

void text_add_movement(GString *out, uint64_t before, uint64_t after, const struct unit *unit)
{
    if (before != after) {
        text_add_cost(out, before, unit);
        text_add(out, " to ");
    }
    text_add_cost_and_unit(out, after, unit);
    if (before == after) {
        text_add(out, ", unchanged");
        return;
    }
    text_add(out, ", ");
    text_add_cost_change(out, before, after, unit);
    text_add(out, " (");
    text_add_percent_change(out, before, after);
    text_add(out, ")");
}

void grid_add_readable(GString *out, const struct grid *grid, size_t row,
                       const struct grid_column *column)
{
    static const struct unit calls = {"calls", "calls"};
    const enum presence presence = grid_row(grid, row)->presence;
    const size_t at = column->offset;
    switch (column->type) {
    case CELL_TEXT:
        text_add(out, text_at(grid, row, at) ? text_at(grid, row, at) : "");
        break;
    case CELL_COUNT:
    case CELL_COST:
        text_add_cost(out, figure_at(grid, row, at),
                      column->type == CELL_COST ? &grid->unit : &calls);
        break;
    case CELL_PERCENT:
        text_add_real(out, "%.2f", *(const double *)member_at(grid, row, at));
        text_add(out, "%");
        break;
    case CELL_COUNT_CHANGE:
    case CELL_COST_CHANGE:
        text_add_cost_change(out, figure_at(grid, row, column->base), figure_at(grid, row, at),
                             column->type == CELL_COST_CHANGE ? &grid->unit : &calls);
        break;
    case CELL_PERCENT_CHANGE:
        if (presence == PRESENCE_BOTH)
            text_add_percent_change(out, figure_at(grid, row, column->base),
                                    figure_at(grid, row, at));
        else
            text_add(out, presence_name(presence));
        break;
    }
}

/* False, with nothing added, where the cell has no value. */
static bool add_exact(GString *out, const struct grid *grid, size_t row,
                      const struct grid_column *column, escape_function *escape)
{
    if (column->type == CELL_TEXT) {
        const char *text = text_at(grid, row, column->offset);
        if (text)
            escape(out, text);
        return text != NULL;
    }
    if (column->type == CELL_PERCENT) {
        text_add_real(out, "%.6g", *(const double *)member_at(grid, row, column->offset));
        return true;
    }
    const bool is_change = column->type != CELL_COUNT && column->type != CELL_COST;
    const uint64_t before = is_change ? figure_at(grid, row, column->base) : 0;
    const uint64_t after = figure_at(grid, row, column->offset);
    if (column->type != CELL_PERCENT_CHANGE) {
        text_add(out, after < before ? "-" : "");
        text_add_unsigned(out, distance(before, after));
        return true;
    }
    if (before)
        text_add_real(out, "%.6g", percent_change(before, after));
    return before != 0;
}

static void write_markdown_headings(GString *out, const struct grid *grid)
{
    g_autoptr(GString) rule = g_string_new("|");
    text_add(out, "|");
    for (size_t i = 0; i < grid->column_count; i++) {
        if (grid->columns[i].heading) {
            g_string_append_printf(out, " %s |", grid->columns[i].heading);
            text_add(rule, grid->columns[i].type == CELL_TEXT ? " :-- |" : " --: |");
        }
    }
    g_string_append_printf(out, "\n%s\n", rule->str);
}

void grid_write_markdown(struct writer *writer, const struct grid *grid)
{
    if (grid->row_count == 0)
        return;
    g_autoptr(GString) cell = g_string_new(NULL);
    write_markdown_headings(writer->text, grid);
    for (size_t row = 0; row < grid->row_count; row++) {
        for (size_t i = 0; i < grid->column_count; i++) {
            if (!grid->columns[i].heading)
                continue;
            grid_add_readable(g_string_truncate(cell, 0), grid, row, &grid->columns[i]);
            text_shorten(cell, MARKDOWN_TEXT_WIDTH);
            text_add(writer->text, "| ");
            escape_markdown(writer->text, cell->str);
            text_add(writer->text, " ");
        }
        text_add(writer->text, "|\n");
        writer_advance(writer);
    }
    text_add(writer->text, "\n");
}

void grid_write_json(struct writer *writer, const struct grid *grid, const char *key)
{
    GString *out = writer->text;
    g_string_append_printf(out, ",\n \"%s\": [", key);
    for (size_t row = 0; row < grid->row_count; row++) {
        const char *separator = row ? ",\n  {" : "\n  {";
        for (size_t i = 0; i < grid->column_count; i++) {
            if (!grid->columns[i].key)
                continue;
            text_add(out, separator);
            escape_json(out, grid->columns[i].key);
            text_add(out, ": ");
            if (!add_exact(out, grid, row, &grid->columns[i], escape_json))
                text_add(out, "null");
            separator = ", ";
        }
        text_add(out, "}");
        writer_advance(writer);
    }
    text_add(out, "]");
}

void grid_write_csv(struct writer *writer, const struct grid *grid)
{
    for (size_t line = 0; line <= grid->row_count; line++) {
        const char *separator = "";
        for (size_t i = 0; i < grid->column_count; i++) {
            if (!grid->columns[i].key)
                continue;
            text_add(writer->text, separator);
            if (line == 0)
                text_add(writer->text, grid->columns[i].key);
            else
                add_exact(writer->text, grid, line - 1, &grid->columns[i], escape_csv);
            separator = ",";
        }
        text_add(writer->text, "\n");
        writer_advance(writer);
    }
}
