#include "analyzers/summary/summary_tables.h"

#include "analyzers/costs/data_quality.h"
#include "analyzers/text/table_formats.h"
#include "analyzers/text/text.h"
#include "decoder/model/rustc.h"

#define ITEM(member) .offset = offsetof(struct item, figures.member)
#define PER_CALL(member) ITEM(member), .base = offsetof(struct item, figures.count)
#define SERIES(member) .offset = offsetof(struct series, figures.member)

static const struct column interval_columns[] = {
    {"count", "Count", QUANTITY_COUNT, ITEM(count)},
    {"self", "Self", QUANTITY_COST, ITEM(self)},
    {"self_percent", "Self %", QUANTITY_SHARE, ITEM(self)},
    {"total", "Total", QUANTITY_COST, ITEM(total)},
    {"mean", "Mean", QUANTITY_CALL_COST, PER_CALL(mean), .spare = 1},
    {"min", "Min", QUANTITY_CALL_COST, PER_CALL(min), .spare = 3},
    {"p50", "p50", QUANTITY_CALL_COST, PER_CALL(p50)},
    {"p90", "p90", QUANTITY_CALL_COST, PER_CALL(p90), .spare = 2},
    {"p99", "p99", QUANTITY_CALL_COST, PER_CALL(p99)},
    {"max", "Max", QUANTITY_CALL_COST, PER_CALL(max)},
    {0},
};

static const struct column sample_columns[] = {
    {"count", "Self samples", QUANTITY_COUNT, ITEM(count)},
    {"self", "Self", QUANTITY_COST, ITEM(self)},
    {"self_percent", "Self %", QUANTITY_SHARE, ITEM(self)},
    {"samples", "Total samples", QUANTITY_COUNT, ITEM(samples), .spare = 1},
    {"total", "Total", QUANTITY_COST, ITEM(total)},
    {"total_percent", "Total %", QUANTITY_SHARE, ITEM(total)},
    {0},
};

static const struct column call_columns[] = {
    {"mangled", NULL, QUANTITY_TEXT, ITEM(mangled)},
    {"count", "Calls", QUANTITY_COUNT, ITEM(count)},
    {"self", "Self", QUANTITY_COST, ITEM(self)},
    {"self_percent", "Self %", QUANTITY_SHARE, ITEM(self)},
    {"total", "Total", QUANTITY_COST, ITEM(total)},
    {"total_percent", "Total %", QUANTITY_SHARE, ITEM(total)},
    {0},
};

static const struct {
    const char *row_key;
    const struct column *columns;
} item_layouts[] = {
    [COSTS_OF_INTERVALS] = {"interval", interval_columns},
    [COSTS_OF_SAMPLES] = {"sample", sample_columns},
    [COSTS_OF_CALLS] = {"function", call_columns},
    [COSTS_OF_FUNCTIONS] = {"function", call_columns + 1}, /* which have no symbols */
};

static const struct {
    const char *key;
    const char *row_key;
    const char *heading;
    struct column columns[6];
} series_layouts[SERIES_TYPE_COUNT] = {
    [MMPROF_SERIES_INSTANTS] = {"instants", "instant", "Instant",
                                .columns = {{"count", "Count", QUANTITY_COUNT, SERIES(count)}}},
    [MMPROF_SERIES_VALUES] = {"values", "value", "Value",
                              .columns = {{"count", "Count", QUANTITY_COUNT, SERIES(count)},
                                          {"last", "Last", QUANTITY_SIGNED, SERIES(last)},
                                          {"mean", "Mean", QUANTITY_REAL, SERIES(mean)},
                                          {"min", "Min", QUANTITY_SIGNED, SERIES(min)},
                                          {"max", "Max", QUANTITY_SIGNED, SERIES(max)}}},
    [MMPROF_SERIES_COUNTS] = {"counts", "count", "Counter",
                              .columns = {{"total", "Total", QUANTITY_SIGNED, SERIES(sum)}}},
    [MMPROF_SERIES_ARTIFACTS] = {"artifacts", "artifact", "Artifact",
                                 .columns = {{"size", "Size", QUANTITY_SIGNED, SERIES(sum)}}},
};

static struct table begin_table(const struct summary *summary, const char *key, const char *row_key,
                                GArray *rows)
{
    return (struct table){key, row_key, rows, .unit = summary->data_quality.unit,
                          .whole = summary->totals.total};
}

struct table summary_lay_out_series(const struct summary *summary, int type)
{
    struct table table = begin_table(summary, series_layouts[type].key,
                                     series_layouts[type].row_key, summary->series.rows[type]);
    table_add_column(&table, (struct column){"label", series_layouts[type].heading, QUANTITY_TEXT,
                                             SERIES(label)});
    table_add_columns(&table, series_layouts[type].columns);
    return table;
}

/* The first key is the rows' label, so people need no second column for it. */
static void add_key_columns(struct table *table, uint64_t group_by)
{
    for (size_t i = 0; i < GROUP_KEY_COUNT; i++) {
        const struct group_key *key = &grouping_keys[i];
        if (!(group_by & key->bit))
            continue;
        const bool is_first = table->column_count == 0;
        if (is_first)
            table_add_column(table,
                             (struct column){"label", key->heading, QUANTITY_TEXT, ITEM(label)});
        if (i > 0)
            table_add_column(table, (struct column){key->name, is_first ? NULL : key->heading,
                                                    QUANTITY_TEXT, .offset = key->offset});
    }
}

static struct table lay_out_items(const struct summary *summary)
{
    static const char *const sorted_keys[] = {
        [MMPROF_SORT_SELF] = "self",  [MMPROF_SORT_TOTAL] = "total", [MMPROF_SORT_COUNT] = "count",
        [MMPROF_SORT_MEAN] = "mean",  [MMPROF_SORT_MIN] = "min",     [MMPROF_SORT_MAX] = "max",
        [MMPROF_SORT_P50] = "p50",    [MMPROF_SORT_P90] = "p90",     [MMPROF_SORT_P99] = "p99",
        [MMPROF_SORT_LABEL] = "self",
    };
    const enum cost_source source = summary->totals.source;
    struct table table =
        begin_table(summary, "items", item_layouts[source].row_key, summary->items);
    add_key_columns(&table, summary->group_by);
    const size_t first = table.column_count;
    table_add_columns(&table, item_layouts[source].columns);
    if (summary->data_quality.has_late_probes)
        table.columns[first].heading = "Count, at least";
    table_add_column_if_used(
        &table, (struct column){"unfinished", "Unfinished", QUANTITY_COUNT, ITEM(unfinished)});
    for (size_t i = NO_COLUMN + 1; i < EXTRA_COLUMN_LIMIT; i++) {
        const struct extra_column *extra = &extra_columns[i];
        struct column column = {extra->key, extra->heading,
                                extra->is_cost ? QUANTITY_COST : QUANTITY_COUNT,
                                .offset = offsetof(struct item, extras) + i * sizeof(uint64_t)};
        table_add_column_if_used(&table, column);
    }
    table_keep(&table, sorted_keys[summary->sort]);
    return table;
}

static void add_share(GString *out, uint64_t part, const struct summary *summary)
{
    text_add_real(out, "%.2f",
                  cost_percent_of(part, summary->totals.total, &summary->data_quality.unit));
    text_add(out, "%");
}

static void describe_omissions(GString *out, const struct summary *summary)
{
    uint64_t shown = 0;
    for (unsigned i = 0; i < summary->items->len; i++)
        shown += g_array_index(summary->items, struct item, i).figures.self;
    text_add(out, " Showing ");
    text_add_grouped(out, summary->items->len);
    text_add(out, " of ");
    text_add_count_of(out, summary->items->len + summary->omitted_items,
                      summary->group_by == MMPROF_BY_LABEL ? "label" : "group");
    text_add(out, ", with ");
    add_share(out, shown, summary);
    text_add(out, " of the total.");
}

static bool has_estimates(const struct summary *summary)
{
    for (unsigned i = 0; i < summary->items->len; i++)
        if (g_array_index(summary->items, struct item, i).figures.count > DISTRIBUTION_EXACT_LIMIT)
            return true;
    return false;
}

static void describe_total(GString *out, const struct summary *summary)
{
    const struct walk_totals *totals = &summary->totals;
    const bool has_threads = totals->source != COSTS_OF_CALLS;
    if (has_threads && totals->threads == 0) {
        g_string_append_printf(out, "There are no %s.", cost_source_name(totals->source));
        return;
    }
    g_string_append_printf(out, "Total %s: ", summary->data_quality.unit.counter);
    text_add_cost_and_unit(out, totals->total, &summary->data_quality.unit);
    data_quality_add_samples(out, totals, &summary->data_quality.unit);
    if (has_threads) {
        text_add(out, " on ");
        text_add_count_of(out, data_quality_count_threads(&summary->data_quality, totals->threads),
                          "thread");
    }
    if (data_quality_count_processes(&summary->data_quality) > 1)
        g_string_append_printf(out, " of %u processes",
                               data_quality_count_processes(&summary->data_quality));
    if (totals->gaps) {
        text_add(out, ", ");
        add_share(out, totals->gaps, summary);
        text_add(out, " of it between intervals");
    }
    text_add(out, ".");
}

static char *describe(const struct summary *summary)
{
    GString *out = g_string_new(NULL);
    describe_total(out, summary);
    if (summary->omitted_items || summary->hides_labels)
        describe_omissions(out, summary);
    if (summary->totals.source == COSTS_OF_INTERVALS && has_estimates(summary))
        text_add(out, " Percentiles of more than " DISTRIBUTION_EXACT_TEXT
                      " calls are within " DISTRIBUTION_ERROR_TEXT ".");
    if (summary->unfinished) {
        text_add(out, " ");
        text_add_count_of(out, summary->unfinished, "interval");
        text_add(out, " had not ended when the recording did.");
    }
    data_quality_add_margin(out, &summary->data_quality);
    data_quality_add_negative_note(out, summary->negative_items);
    data_quality_add_caveats(out, &summary->data_quality);
    if (summary->data_quality.lacks_totals && summary->series.rows[MMPROF_SERIES_COUNTS]->len)
        text_add(out, " Counters are totals since the start, though.");
    return g_string_free(out, false);
}

static char *describe_in_json(const struct summary *summary)
{
    struct json_writer json = {.out = g_string_new(NULL)};
    data_quality_add_json(&json, &summary->data_quality);
    data_quality_add_costs_json(&json, &summary->data_quality, summary->totals.source);
    json_writer_break(&json, 1);
    json_writer_number(&json, "total", summary->totals.total);
    json_writer_number(&json, "gaps", summary->totals.gaps);
    json_writer_number(&json, "processes", data_quality_count_processes(&summary->data_quality));
    json_writer_number(&json, "threads",
                       data_quality_count_threads(&summary->data_quality, summary->totals.threads));
    json_writer_number(&json, "unfinished", summary->unfinished);
    json_writer_number(&json, "omitted_items", summary->omitted_items);
    wait_summary_add_json(&json, &summary->waiting);
    return g_string_free(json.out, false);
}

bool summary_write(const struct summary *summary, enum mmprof_summary_format format,
                   struct writer *writer, GError **error)
{
    if ((unsigned)format > MMPROF_SUMMARY_MARKDOWN)
        return FAIL(error, EINVAL, "there is no summary format %d", (int)format);

    struct table tables[1 + SERIES_TYPE_COUNT] = {lay_out_items(summary)};
    for (int type = 0; type < SERIES_TYPE_COUNT; type++)
        tables[1 + type] = summary_lay_out_series(summary, type);
    g_autofree char *json_members = describe_in_json(summary);
    g_autofree char *paragraph = describe(summary);
    struct table_set table_set = {tables, G_N_ELEMENTS(tables), json_members, paragraph};
    table_set_write(writer, &table_set, format);
    g_autoptr(GString) waiting = g_string_new(NULL);
    wait_summary_describe(waiting, &summary->waiting);
    if (waiting->len)
        table_set_write_postscript(writer, waiting->str, format);
    return true;
}
