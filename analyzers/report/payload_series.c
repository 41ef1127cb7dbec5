/* The part of a report's payload that is about events other than intervals. */
#include "analyzers/report/payload_parts.h"
#include "analyzers/summary/summary_tables.h"

enum {
    SERIES_LIMIT = 200
};

/* As text, since a value may use all of 64 bits. */
static void add_row(struct payload *payload, const struct table *table, size_t row)
{
    g_autoptr(GString) cell = g_string_new(NULL);
    payload_begin(payload, NULL, '{');
    for (size_t i = 0; i < table->column_count; i++) {
        table_add_readable(g_string_truncate(cell, 0), table, row, &table->columns[i]);
        payload_add_text(payload, i ? table->columns[i].heading : "Label", cell->str);
    }
    payload_end(payload, '}');
}

void report_add_series(struct payload *payload, const struct summary *summary)
{
    static const char *const headings[SERIES_TYPE_COUNT] = {
        [MMPROF_SERIES_INSTANTS] = "Instants",
        [MMPROF_SERIES_VALUES] = "Values",
        [MMPROF_SERIES_COUNTS] = "Counters",
        [MMPROF_SERIES_ARTIFACTS] = "Artifacts",
    };
    payload_begin(payload, "series", '[');
    for (int type = 0; type < SERIES_TYPE_COUNT; type++) {
        const struct table table = summary_lay_out_series(summary, type);
        if (table.rows->len == 0)
            continue;
        payload_begin(payload, NULL, '{');
        payload_add_text(payload, "heading", headings[type]);
        unsigned count = payload_apply_limit(payload, "omitted", table.rows->len, SERIES_LIMIT);
        payload_begin(payload, "rows", '[');
        for (unsigned i = 0; i < count; i++)
            add_row(payload, &table, i);
        payload_end(payload, ']');
        payload_end(payload, '}');
    }
    payload_end(payload, ']');
}
