#include "analyzers/measureme/notation.h"

#include <inttypes.h>

#include "analyzers/text/escape.h"
#include "analyzers/text/text.h"

enum {
    NANOSECONDS_PER_SECOND = 1000000000
};

struct scale {
    uint64_t size;
    int digits;
    const char *name;
};

static const struct scale *scale_of(uint64_t nanoseconds)
{
    static const struct scale scales[] = {
        {NANOSECONDS_PER_SECOND, 9, "s"}, {1000000, 6, "ms"}, {1000, 3, "µs"}, {1, 0, "ns"}};
    const struct scale *scale = scales;
    while (scale->size > MAX(nanoseconds, 1))
        scale++;
    return scale;
}

void notation_add_exact(GString *out, uint64_t cost, const struct unit *unit)
{
    if (!unit_is_time(unit)) {
        g_string_append_printf(out, "%" PRIu64 " ", cost);
        escape_terminal(out, unit->name);
        return;
    }
    const struct scale *scale = scale_of(cost);
    text_add_unsigned(out, cost / scale->size);
    if (cost % scale->size) {
        g_string_append_printf(out, ".%0*" PRIu64, scale->digits, cost % scale->size);
        while (out->str[out->len - 1] == '0')
            g_string_truncate(out, out->len - 1);
    }
    text_add(out, scale->name);
}

void notation_add_rounded(GString *out, uint64_t cost, const struct unit *unit)
{
    if (!unit_is_time(unit)) {
        notation_add_exact(out, cost, unit);
        return;
    }
    const struct scale *scale = scale_of(cost);
    uint64_t fraction = cost % scale->size * 100;
    uint64_t hundredths = cost / scale->size * 100 + fraction / scale->size;
    /* A tie goes to the even digit. */
    hundredths += 2 * (fraction % scale->size) + hundredths % 2 > scale->size && scale->size > 1;
    g_string_append_printf(out, "%" PRIu64 ".%02" PRIu64 "%s", hundredths / 100, hundredths % 100,
                           scale->name);
}

void notation_add_json(GString *out, uint64_t cost)
{
    text_add(out, "{\"secs\":");
    text_add_unsigned(out, cost / NANOSECONDS_PER_SECOND);
    text_add(out, ",\"nanos\":");
    text_add_unsigned(out, cost % NANOSECONDS_PER_SECOND);
    text_add(out, "}");
}

size_t notation_label_size(const char *label)
{
    g_autoptr(GString) escaped = g_string_new(NULL);
    escape_terminal(escaped, label);
    return escaped->len;
}

static void add_repeated(GString *out, char character, size_t count)
{
    memset(text_reserve(out, count), character, count);
    text_commit(out, count);
}

void notation_add_dotted(GString *out, const char *label, size_t size)
{
    size_t end = out->len + size;
    escape_terminal(out, label);
    text_add(out, " ");
    add_repeated(out, '.', end - MIN(end, out->len));
}

/* Row 0 is the headings. Returns the width of what it added. */
static size_t add_cell(GString *out, const struct grid *grid, size_t row, size_t column)
{
    size_t start = out->len;
    if (row == 0)
        text_add(out, grid->headings[column]);
    else
        grid->add_cell(out, grid->context, row - 1, column);
    return text_width(out->str + start);
}

static void add_rule(GString *out, const struct grid *grid, const size_t *widths)
{
    for (size_t column = 0; column < grid->column_count; column++) {
        if (grid->headings[column]) {
            text_add(out, "+");
            add_repeated(out, '-', widths[column] + 2);
        }
    }
    text_add(out, "+\n");
}

static void add_row(GString *out, const struct grid *grid, const size_t *widths, size_t row)
{
    for (size_t column = 0; column < grid->column_count; column++) {
        if (grid->headings[column]) {
            text_add(out, "| ");
            text_add_spaces(out, widths[column] + 1 - add_cell(out, grid, row, column));
        }
    }
    text_add(out, "|\n");
}

void grid_write(const struct grid *grid, struct writer *writer)
{
    size_t *widths = g_new0(size_t, grid->column_count);
    g_autoptr(GString) cell = g_string_new(NULL);
    for (size_t column = 0; column < grid->column_count; column++) {
        for (size_t row = 0; grid->headings[column] && row <= grid->row_count; row++) {
            size_t width = add_cell(g_string_truncate(cell, 0), grid, row, column);
            widths[column] = MAX(widths[column], width);
        }
    }
    add_rule(writer->text, grid, widths);
    add_row(writer->text, grid, widths, 0);
    add_rule(writer->text, grid, widths);
    for (size_t row = 1; row <= grid->row_count && !writer->failure; row++) {
        add_row(writer->text, grid, widths, row);
        writer_advance(writer);
    }
    add_rule(writer->text, grid, widths);
    g_free(widths);
}

static void add_artifact_cell(GString *out, const void *context, size_t row, size_t column)
{
    const struct artifact *artifact = &g_array_index((const GArray *)context, struct artifact, row);
    if (column == 0) {
        escape_terminal(out, artifact->label);
    } else {
        text_add_signed(out, artifact->size);
        text_add(out, " bytes");
    }
}

void artifacts_write(const GArray *artifacts, const char *heading, struct writer *writer)
{
    const char *headings[] = {"Item", heading};
    struct grid grid = {headings, G_N_ELEMENTS(headings), artifacts->len, add_artifact_cell,
                        artifacts};
    grid_write(&grid, writer);
}

void artifacts_write_json(const GArray *artifacts, const char *key, struct writer *writer)
{
    text_add(writer->text, "\"artifact_sizes\":[");
    for (unsigned i = 0; i < artifacts->len; i++) {
        const struct artifact *artifact = &g_array_index(artifacts, struct artifact, i);
        text_add(writer->text, i ? ",{\"label\":" : "{\"label\":");
        escape_json(writer->text, artifact->label);
        g_string_append_printf(writer->text, ",\"%s\":%" G_GINT64_FORMAT "}", key, artifact->size);
        writer_advance(writer);
    }
    text_add(writer->text, "]");
}
