#include "analyzers/text/table.h"

#include "analyzers/text/text.h"

static const struct unit plain_number = {"", ""};

union cell {
    uint64_t count;
    int64_t number;
    double real;
};

static const void *member_at(const struct table *table, size_t row, size_t offset)
{
    return table->rows->data + row * g_array_get_element_size(table->rows) + offset;
}

static union cell cell_at(const struct table *table, size_t row, size_t offset)
{
    union cell cell;
    memcpy(&cell, member_at(table, row, offset), sizeof cell);
    return cell;
}

static const char *text_at(const struct table *table, size_t row, size_t offset)
{
    return *(const char *const *)member_at(table, row, offset);
}

void table_add_column(struct table *table, struct column column)
{
    g_assert(table->column_count < COLUMN_LIMIT);
    table->columns[table->column_count++] = column;
}

void table_add_columns(struct table *table, const struct column *columns)
{
    for (; columns->key || columns->heading; columns++)
        table_add_column(table, *columns);
}

void table_add_column_if_used(struct table *table, struct column column)
{
    for (size_t row = 0; row < table->rows->len; row++) {
        if (cell_at(table, row, column.offset).count) {
            table_add_column(table, column);
            return;
        }
    }
}

void table_keep(struct table *table, const char *key)
{
    for (struct column *column = table->columns; column < table->columns + table->column_count;
         column++)
        column->spare = g_strcmp0(column->key, key) == 0 ? 0 : column->spare + 1;
}

void table_hide(struct table *table, const char *key)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (g_strcmp0(table->columns[i].key, key) == 0)
            table->columns[i].heading = NULL;
}

void table_remove(struct table *table, const char *key)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (g_strcmp0(table->columns[i].key, key) == 0)
            table->columns[i] = (struct column){0};
}

const struct row_look *table_look(const struct table *table, size_t row)
{
    static const struct row_look plain = {STYLE_PLAIN, NULL, NULL};
    return table->has_looks ? member_at(table, row, 0) : &plain;
}

static const struct unit *unit_of(const struct table *table, const struct column *column)
{
    return column->quantity == QUANTITY_COUNT || column->quantity == QUANTITY_COUNT_CHANGE
               ? &plain_number
               : &table->unit;
}

bool table_add_exact(GString *out, const struct table *table, size_t row,
                     const struct column *column, escape_function *escape)
{
    if (column->quantity == QUANTITY_TEXT) {
        const char *text = text_at(table, row, column->offset);
        if (text)
            escape(out, text);
        return text != NULL;
    }
    const union cell cell = cell_at(table, row, column->offset);
    const uint64_t base = cell_at(table, row, column->base).count;
    const struct unit *unit = unit_of(table, column);
    switch (column->quantity) {
    case QUANTITY_SHARE:
        text_add_real(out, "%.3f", cost_percent_of(cell.count, table->whole, unit));
        break;
    case QUANTITY_SIGNED:
        text_add_signed(out, cell.number);
        break;
    case QUANTITY_REAL:
    case QUANTITY_PERCENT:
        text_add_real(out, column->quantity == QUANTITY_REAL ? "%.15g" : "%.6g", cell.real);
        break;
    case QUANTITY_COUNT_CHANGE:
    case QUANTITY_COST_CHANGE:
        text_add_exact_change(out, base, cell.count, unit);
        break;
    case QUANTITY_PERCENT_CHANGE:
        return text_add_exact_percent_change(out, base, cell.count, unit);
    default:
        text_add_exact_cost(out, cell.count, unit);
    }
    return true;
}

static void add_readable_real(GString *out, double number)
{
    size_t start = out->len + (number < 0);
    text_add_real(out, ABS(number) < 1e13 ? "%.2f" : "%.6e", number);
    text_group_digits(out, start);
}

void table_add_readable(GString *out, const struct table *table, size_t row,
                        const struct column *column)
{
    if (column->quantity == QUANTITY_TEXT) {
        const char *text = text_at(table, row, column->offset);
        text_add(out, text ? text : "");
        return;
    }
    const union cell cell = cell_at(table, row, column->offset);
    const uint64_t base = cell_at(table, row, column->base).count;
    const struct unit *unit = unit_of(table, column);
    switch (column->quantity) {
    case QUANTITY_SHARE:
        text_add_real(out, "%.2f", cost_percent_of(cell.count, table->whole, unit));
        break;
    case QUANTITY_CALL_COST:
        if (base)
            text_add_cost(out, cell.count, unit);
        else
            text_add(out, "-");
        break;
    case QUANTITY_SIGNED:
        text_add(out, cell.number < 0 ? "-" : "");
        text_add_grouped(out, cell.number < 0 ? -cell.count : cell.count);
        break;
    case QUANTITY_REAL:
        add_readable_real(out, cell.real);
        break;
    case QUANTITY_PERCENT:
        text_add_real(out, "%.2f", cell.real);
        text_add(out, "%");
        break;
    case QUANTITY_COUNT_CHANGE:
    case QUANTITY_COST_CHANGE:
        text_add_cost_change(out, base, cell.count, unit);
        break;
    case QUANTITY_PERCENT_CHANGE:
        if (table_look(table, row)->novelty)
            text_add(out, table_look(table, row)->novelty);
        else
            text_add_percent_change(out, base, cell.count, unit);
        break;
    default:
        text_add_cost(out, cell.count, unit);
    }
}
