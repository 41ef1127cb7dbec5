/* The part of a report's payload that is about events other than intervals. */
#include "analyzers/report/data.h"
#include "analyzers/text.h"

enum {
    SERIES_LIMIT = 200
};

/* As text, since a value may use all of 64 bits. */
static void add_value(struct payload *payload, const char *heading, int64_t value)
{
    g_autoptr(GString) text = g_string_new(value < 0 ? "−" : "");
    text_add_grouped(text, value < 0 ? -(uint64_t)value : (uint64_t)value);
    payload_add_text(payload, heading, text->str);
}

static void add_series_row(struct payload *payload, int type, const struct mmprof_series *row)
{
    payload_begin(payload, NULL, '{');
    payload_add_text(payload, "Label", row->label);
    if (type == MMPROF_SERIES_INSTANTS || type == MMPROF_SERIES_VALUES)
        add_value(payload, "Count", (int64_t)row->count);
    else
        add_value(payload, type == MMPROF_SERIES_COUNTS ? "Total" : "Size", row->sum);
    if (type == MMPROF_SERIES_VALUES) {
        add_value(payload, "Last", row->last);
        add_value(payload, "Min", row->min);
        add_value(payload, "Max", row->max);
    }
    payload_end(payload, '}');
}

void report_add_series(struct payload *payload, const struct series_set *series)
{
    static const char *const headings[SERIES_TYPE_COUNT] = {
        [MMPROF_SERIES_INSTANTS] = "Instants",
        [MMPROF_SERIES_VALUES] = "Values",
        [MMPROF_SERIES_COUNTS] = "Counters",
        [MMPROF_SERIES_ARTIFACTS] = "Artifacts",
    };
    payload_begin(payload, "series", '[');
    for (int type = 0; type < SERIES_TYPE_COUNT; type++) {
        const GArray *rows = series->rows[type];
        if (rows->len == 0)
            continue;
        payload_begin(payload, NULL, '{');
        payload_add_text(payload, "heading", headings[type]);
        unsigned count = payload_apply_limit(payload, "omitted", rows->len, SERIES_LIMIT);
        payload_begin(payload, "rows", '[');
        for (unsigned i = 0; i < count; i++)
            add_series_row(payload, type, &g_array_index(rows, struct series, i).figures);
        payload_end(payload, ']');
        payload_end(payload, '}');
    }
    payload_end(payload, ']');
}
