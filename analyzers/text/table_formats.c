#include "analyzers/text/table_formats.h"

#include "analyzers/text/json_writer.h"
#include "analyzers/text/short_name.h"
#include "analyzers/text/text.h"

/* A table as aligned text. On a terminal it fits the width: long text loses its middle, and then
 * columns are left out, which a last line says. A pipe or a file gets all of the text. */

#define REMARK_INDENT "    "

enum {
    TEXT_WIDTH_WANTED = 32,
    TEXT_WIDTH_LEAST = 8,
    /* Without a terminal, wider text overflows its column, so one long name pads no other row. */
    TEXT_WIDTH_ALIGNED = 100,
    GUTTER = 2
};

/* Line 0 has the headings. */
struct terminal_layout {
    const struct table *table;
    struct terminal terminal;
    size_t widths[COLUMN_LIMIT]; /* 0 for a column that is left out */
    size_t text_limit;
    /* Scratch. */
    GString *plain;
    GString *cell;
    GString *line;
};

static bool is_text(const struct terminal_layout *layout, size_t column)
{
    return layout->table->columns[column].quantity == QUANTITY_TEXT;
}

static const GString *spell(const struct terminal_layout *layout, size_t line, size_t index)
{
    const struct column *column = &layout->table->columns[index];
    GString *plain = g_string_truncate(layout->plain, 0);
    if (line)
        table_add_readable(plain, layout->table, line - 1, column);
    else
        text_add(plain, column->heading);
    if (!is_text(layout, index))
        return plain;
    escape_terminal(g_string_truncate(layout->cell, 0), plain->str);
    escape_ci_commands(layout->cell, index == 0); /* before the writer does, to keep the columns */
    if (text_width(layout->cell->str) > layout->text_limit) {
        /* A function's own name is often in the middle, between two long lists. */
        g_string_assign(plain, layout->cell->str);
        short_name_add(g_string_truncate(layout->cell, 0), plain->str);
        text_shorten(layout->cell, layout->text_limit);
    }
    return layout->cell;
}

static void measure(struct terminal_layout *layout)
{
    const struct table *table = layout->table;
    for (size_t line = 0; line <= table->rows->len; line++) {
        for (size_t i = 0; i < table->column_count; i++) {
            size_t width = table->columns[i].heading ? text_width(spell(layout, line, i)->str) : 0;
            if (layout->terminal.width || width <= TEXT_WIDTH_ALIGNED)
                layout->widths[i] = MAX(layout->widths[i], width);
        }
    }
}

static size_t width_of_line(const struct terminal_layout *layout, size_t text_limit)
{
    size_t width = 0;
    for (size_t i = 0; i < layout->table->column_count; i++)
        if (layout->widths[i])
            width += GUTTER + MIN(layout->widths[i], is_text(layout, i) ? text_limit : SIZE_MAX);
    return width - GUTTER;
}

/* One column of figures always stays. */
static bool drop_column(struct terminal_layout *layout, GString *left_out)
{
    const struct column *columns = layout->table->columns;
    size_t shown = 0;
    size_t chosen = 0;
    for (size_t i = 0; i < layout->table->column_count; i++)
        if (layout->widths[i] && !is_text(layout, i) &&
            (shown++ == 0 || columns[i].spare >= columns[chosen].spare))
            chosen = i;
    if (shown < 2)
        return false;
    layout->widths[chosen] = 0;
    text_add(left_out, left_out->len ? ", " : "Widen the terminal, or use a pipe, to see ");
    text_add(left_out, columns[chosen].heading);
    return true;
}

static void fit(struct terminal_layout *layout, GString *left_out)
{
    const size_t width = layout->terminal.width;
    const size_t wanted = MIN(TEXT_WIDTH_WANTED, width / 3);
    while (width_of_line(layout, wanted) > width && drop_column(layout, left_out))
        continue;
    layout->text_limit = width;
    while (layout->text_limit > TEXT_WIDTH_LEAST &&
           width_of_line(layout, layout->text_limit) > width)
        layout->text_limit--;
    for (size_t i = 0; i < layout->table->column_count; i++)
        if (is_text(layout, i))
            layout->widths[i] = MIN(layout->widths[i], layout->text_limit);
}

static void add_line(GString *out, const struct terminal_layout *layout, size_t line)
{
    GString *text = g_string_truncate(layout->line, 0);
    size_t owed = 0; /* spaces, which are left off the end of the line */
    for (size_t i = 0; i < layout->table->column_count; i++) {
        if (!layout->widths[i])
            continue;
        const GString *cell = spell(layout, line, i);
        const size_t padding = layout->widths[i] - MIN(layout->widths[i], text_width(cell->str));
        if (cell->len) {
            text_add_spaces(text, owed + (is_text(layout, i) ? 0 : padding));
            text_add(text, cell->str);
            owed = 0;
        }
        owed += GUTTER + (is_text(layout, i) ? padding : 0);
    }
    terminal_add_styled(out, &layout->terminal,
                        line ? table_look(layout->table, line - 1)->style : STYLE_BOLD, text->str);
    text_add(out, "\n");
}

static void add_remark(GString *out, const struct terminal_layout *layout, const char *remark)
{
    escape_terminal(g_string_assign(layout->line, REMARK_INDENT), remark);
    if (layout->terminal.width)
        text_shorten(layout->line, layout->terminal.width);
    terminal_add_styled(out, &layout->terminal, STYLE_FAINT, layout->line->str);
    text_add(out, "\n");
}

void table_write_terminal(struct writer *writer, const struct table *table)
{
    if (table->rows->len == 0)
        return;
    g_autoptr(GString) plain = g_string_new(NULL);
    g_autoptr(GString) cell = g_string_new(NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GString) left_out = g_string_new(NULL);
    struct terminal_layout layout = {table,
                                     terminal_of(writer->file),
                                     .text_limit = SIZE_MAX,
                                     .plain = plain,
                                     .cell = cell,
                                     .line = text};
    measure(&layout);
    if (layout.terminal.width)
        fit(&layout, left_out);

    for (size_t line = 0; line <= table->rows->len; line++) {
        add_line(writer->text, &layout, line);
        if (line && table_look(table, line - 1)->remark)
            add_remark(writer->text, &layout, table_look(table, line - 1)->remark);
        writer_advance(writer);
    }
    if (left_out->len) {
        text_add(left_out, ".");
        terminal_add_paragraph(g_string_truncate(text, 0), &layout.terminal, left_out->str);
        terminal_add_styled(writer->text, &layout.terminal, STYLE_FAINT, text->str);
    }
    text_add(writer->text, "\n");
}

/* A table as GitHub Flavored Markdown. */

static void write_markdown_headings(GString *out, const struct table *table)
{
    g_autoptr(GString) rule = g_string_new("|");
    text_add(out, "|");
    for (size_t i = 0; i < table->column_count; i++) {
        if (table->columns[i].heading) {
            g_string_append_printf(out, " %s |", table->columns[i].heading);
            text_add(rule, table->columns[i].quantity == QUANTITY_TEXT ? " :-- |" : " --: |");
        }
    }
    g_string_append_printf(out, "\n%s\n", rule->str);
}

static void write_markdown_row(GString *out, GString *cell, const struct table *table, size_t row)
{
    for (size_t i = 0; i < table->column_count; i++) {
        if (!table->columns[i].heading)
            continue;
        table_add_readable(g_string_truncate(cell, 0), table, row, &table->columns[i]);
        text_add(out, "| ");
        escape_markdown(out, cell->str);
        text_add(out, " ");
    }
    text_add(out, "|\n");
}

void table_write_markdown(struct writer *writer, const struct table *table)
{
    if (table->rows->len == 0)
        return;
    g_autoptr(GString) cell = g_string_new(NULL);
    write_markdown_headings(writer->text, table);
    for (size_t row = 0; row < table->rows->len; row++) {
        write_markdown_row(writer->text, cell, table, row);
        writer_advance(writer);
    }
    text_add(writer->text, "\n");
}

/* A table as a JSON array, with a line for each row. */

static void write_json_row(struct json_writer *json, const struct table *table, size_t row)
{
    json_writer_break(json, 2);
    json_writer_begin(json, NULL, '{');
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        if (column->key &&
            !table_add_exact(json_writer_value(json, column->key), table, row, column, escape_json))
            text_add(json->out, "null");
    }
    json_writer_end(json, '}');
}

void table_write_json(struct writer *writer, const struct table *table)
{
    struct json_writer json = {.out = writer->text, .needs_comma = true};
    json_writer_break(&json, 1);
    json_writer_begin(&json, table->key, '[');
    for (size_t row = 0; row < table->rows->len; row++) {
        write_json_row(&json, table, row);
        writer_advance(writer);
    }
    json_writer_end(&json, ']');
}

/* Tables as CSV. */

static void list_keys(GPtrArray *keys, const struct table *table)
{
    for (size_t i = 0; i < table->column_count; i++) {
        const char *key = table->columns[i].key;
        if (key && !g_ptr_array_find_with_equal_func(keys, key, g_str_equal, NULL))
            g_ptr_array_add(keys, g_strdup(key));
    }
}

static void write_csv_row(GString *out, const GPtrArray *keys, const struct table *table,
                          size_t row)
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
            write_csv_row(writer->text, keys, &table_set->tables[i], row);
            writer_advance(writer);
        }
    }
}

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
