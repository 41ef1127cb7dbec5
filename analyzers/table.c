/* A table that is independent of its output format. */
#include "analyzers/table.h"

#include "analyzers/text.h"

union cell {
    uint64_t count;
    int64_t number;
    double real;
};

static const char *row_at(const struct table *table, size_t row)
{
    return table->rows->data + row * g_array_get_element_size(table->rows);
}

static union cell cell_at(const struct table *table, size_t row, const struct column *column)
{
    union cell cell;
    memcpy(&cell, row_at(table, row) + column->offset, sizeof cell);
    return cell;
}

void table_add_column(struct table *table, struct column column)
{
    g_assert(table->column_count < COLUMN_LIMIT);
    table->columns[table->column_count++] = column;
}

void table_add_column_if_used(struct table *table, struct column column)
{
    for (size_t row = 0; row < table->rows->len; row++) {
        if (cell_at(table, row, &column).count) {
            table_add_column(table, column);
            return;
        }
    }
}

const char *table_label(const struct table *table, size_t row)
{
    return *(const char *const *)(const void *)row_at(table, row);
}

void table_add_exact(GString *out, const struct table *table, size_t row,
                     const struct column *column)
{
    union cell cell = cell_at(table, row, column);
    switch (column->quantity) {
    case QUANTITY_COUNT:
    case QUANTITY_COST:
        text_add_exact_cost(out, cell.count, &table->unit);
        break;
    case QUANTITY_SHARE:
        text_add_real(out, "%.3f", cost_percent_of(cell.count, table->whole, &table->unit));
        break;
    case QUANTITY_SIGNED:
        text_add_signed(out, cell.number);
        break;
    case QUANTITY_REAL:
        text_add_real(out, "%.15g", cell.real);
        break;
    case QUANTITY_TEXT:
        break;
    }
}

void table_add_readable(GString *out, const struct table *table, size_t row,
                        const struct column *column)
{
    union cell cell = cell_at(table, row, column);
    switch (column->quantity) {
    case QUANTITY_COUNT:
        text_add_grouped(out, cell.count);
        break;
    case QUANTITY_COST:
        text_add_cost(out, cell.count, &table->unit);
        break;
    case QUANTITY_SHARE:
        text_add_real(out, "%.2f", cost_percent_of(cell.count, table->whole, &table->unit));
        break;
    case QUANTITY_SIGNED:
        text_add(out, cell.number < 0 ? "-" : "");
        text_add_grouped(out, cell.number < 0 ? -cell.count : cell.count);
        break;
    case QUANTITY_REAL: {
        size_t start = out->len + (cell.real < 0);
        text_add_real(out, ABS(cell.real) < 1e13 ? "%.2f" : "%.6e", cell.real);
        text_group_digits(out, start);
        break;
    }
    case QUANTITY_TEXT:
        break;
    }
}

void table_add_cell(GString *out, const struct table *table, size_t row,
                    const struct column *column, number_format *add_number, escape_function *escape)
{
    if (column->quantity == QUANTITY_TEXT)
        escape(out, *(const char *const *)(const void *)(row_at(table, row) + column->offset));
    else
        add_number(out, table, row, column);
}
