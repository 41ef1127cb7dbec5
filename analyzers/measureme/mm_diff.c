/* The tables and the JSON of `summarize diff`. */
#include <math.h>

#include "analyzers/measureme/notation.h"
#include "analyzers/measureme/outputs.h"
#include "analyzers/measureme/results.h"
#include "analyzers/text/escape.h"
#include "analyzers/text/text.h"

static const struct {
    const char *heading;
    enum field field;
    bool is_relative;
} columns[] = {
    {.heading = "Item"},
    {"Self Time", FIELD_SELF, false},
    {"Self Time Change", FIELD_SELF, true},
    {"Time", FIELD_TIME, false},
    {"Time Change", FIELD_TIME, true},
    {"Item count", FIELD_COUNT, false},
    {"Cache hits", FIELD_HITS, false},
    {"Blocked time", FIELD_BLOCKED, false},
    {"Incremental load time", FIELD_LOADING, false},
    {"Incremental hashing time", FIELD_HASHING, false},
};

struct diff_layout {
    const GArray *changes;
    const struct unit *unit;
    size_t label_size;
};

struct difference {
    uint64_t size;
    bool is_negative;
    double percent; /* infinite for a new cost; not a number where there is none on either side */
};

static struct difference subtract(uint64_t before, uint64_t after)
{
    struct difference difference = {distance(before, after), after < before, NAN};
    /* Divides first, as measureme does, which decides the last digits in JSON. */
    if (before)
        difference.percent =
            (double)difference.size / (double)before * (after < before ? -100 : 100);
    else if (after)
        difference.percent = INFINITY;
    return difference;
}

static struct difference difference_of(const struct change *change, enum field field)
{
    struct difference difference =
        subtract(field_of(change->before, field), field_of(change->after, field));
    if (change->presence != PRESENCE_BOTH)
        difference.percent = change->presence == PRESENCE_NEW ? INFINITY : -100;
    difference.is_negative |= change->presence == PRESENCE_GONE && fields[field].is_cost;
    return difference;
}

static const struct change *change_at(const GArray *changes, size_t row)
{
    return &g_array_index(changes, struct change, row);
}

static bool is_excluded(const char *label, char *const *excluded)
{
    for (; excluded && *excluded; excluded++)
        if (strstr(label, *excluded))
            return true;
    return false;
}

static int compare_growth(const void *left_artifact, const void *right_artifact)
{
    const struct artifact *left = left_artifact;
    const struct artifact *right = right_artifact;
    return (left->size < right->size) - (left->size > right->size);
}

static GArray *list_artifacts(const struct comparison *comparison, char *const *excluded)
{
    GArray *artifacts = g_array_new(false, false, sizeof(struct artifact));
    for (unsigned i = 0; i < comparison->artifacts->len; i++) {
        const struct change *change = change_at(comparison->artifacts, i);
        struct artifact artifact = {change->label,
                                    (int64_t)(change->after->self - change->before->self)};
        if (!is_excluded(change->label, excluded))
            g_array_append_val(artifacts, artifact);
    }
    g_array_sort(artifacts, compare_growth);
    return artifacts;
}

static void add_signed_cost(GString *out, struct difference difference, const struct unit *unit)
{
    text_add(out, difference.is_negative ? "-" : "+");
    notation_add_exact(out, difference.size, unit);
}

static void add_percent(GString *out, double percent)
{
    if (isfinite(percent)) {
        text_add_real(out, "%+.2f", percent);
        text_add(out, "%");
    } else {
        text_add(out, isnan(percent) ? "NaN%" : "new");
    }
}

static void add_cell(GString *out, const void *context, size_t row, size_t column)
{
    const struct diff_layout *layout = context;
    const struct change *change = change_at(layout->changes, row);
    const struct difference difference = difference_of(change, columns[column].field);
    if (column == 0) {
        notation_add_dotted(out, change->label, layout->label_size);
    } else if (columns[column].is_relative) {
        add_percent(out, difference.percent);
    } else if (fields[columns[column].field].is_cost) {
        add_signed_cost(out, difference, layout->unit);
    } else {
        text_add(out, difference.is_negative ? "-" : "+");
        text_add_unsigned(out, difference.size);
    }
}

void measureme_write_diff(const struct comparison *comparison, char *const *excluded,
                          struct writer *writer)
{
    g_autoptr(GArray) changes = g_array_new(false, false, sizeof(struct change));
    struct diff_layout layout = {changes, &comparison->after->data_quality.unit, 0};
    for (unsigned row = 0; row < comparison->changes->len; row++) {
        const struct change *change = change_at(comparison->changes, row);
        size_t size = notation_label_size(change->label);
        layout.label_size = MAX(layout.label_size, size);
        if (!is_excluded(change->label, excluded))
            g_array_append_vals(changes, change, 1);
    }
    const char *headings[G_N_ELEMENTS(columns)];
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
        headings[i] = columns[i].heading;
    grid_write(&(struct grid){headings, G_N_ELEMENTS(columns), changes->len, add_cell, &layout},
               writer);

    text_add(writer->text, "Total cpu time: ");
    add_signed_cost(writer->text, subtract(comparison->before->total, comparison->after->total),
                    layout.unit);
    text_add(writer->text, "\n");
    g_autoptr(GArray) artifacts = list_artifacts(comparison, excluded);
    artifacts_write(artifacts, "Artifact Size Change", writer);
}

static void add_cost_json(GString *out, struct difference difference)
{
    text_add(out, "{\"duration\":");
    notation_add_json(out, difference.size);
    text_add(out, difference.is_negative ? ",\"is_positive\":false}" : ",\"is_positive\":true}");
}

/* The fewest digits that read back as the same number. */
static void add_real_json(GString *out, double number)
{
    static const char *const formats[] = {"%.15g", "%.16g", "%.17g"};
    if (!isfinite(number)) {
        text_add(out, "null");
        return;
    }
    const size_t start = out->len;
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        text_add_real(g_string_truncate(out, start), formats[i], number);
        if (g_ascii_strtod(out->str + start, NULL) == number)
            break;
    }
    if (!strpbrk(out->str + start, ".e"))
        text_add(out, ".0");
}

static void add_change_json(GString *out, const struct change *change)
{
    text_add(out, "{\"label\":");
    escape_json(out, change->label);
    for (enum field field = 0; field < FIELD_LIMIT; field++) {
        const struct difference difference = difference_of(change, field);
        g_string_append_printf(out, ",\"%s\":", fields[field].key);
        if (fields[field].is_cost) {
            add_cost_json(out, difference);
        } else {
            text_add(out, difference.is_negative ? "-" : "");
            text_add_unsigned(out, difference.size);
        }
        if (field == FIELD_TIME || field == FIELD_SELF) {
            g_string_append_printf(out, ",\"%s_change\":", fields[field].key);
            add_real_json(out, difference.percent);
        }
    }
    text_add(out, "}");
}

void measureme_write_diff_json(const struct comparison *comparison, struct writer *writer)
{
    text_add(writer->text, "{\"query_data\":[");
    for (unsigned row = 0; row < comparison->changes->len; row++) {
        text_add(writer->text, row ? "," : "");
        add_change_json(writer->text, change_at(comparison->changes, row));
        writer_advance(writer);
    }
    text_add(writer->text, "],");
    g_autoptr(GArray) artifacts = list_artifacts(comparison, NULL);
    artifacts_write_json(artifacts, "size_change", writer);
    text_add(writer->text, ",\"total_time\":");
    add_cost_json(writer->text, subtract(comparison->before->total, comparison->after->total));
    text_add(writer->text, "}");
}
