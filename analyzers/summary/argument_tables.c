#include "analyzers/summary/argument_tables.h"

#include "analyzers/costs/data_quality.h"
#include "analyzers/summary/groups.h"
#include "analyzers/text/table_formats.h"
#include "analyzers/text/text.h"

#define ROW(member) .offset = offsetof(struct argument_sum, member)

static struct table lay_out(const struct argument_sums *sums)
{
    static const struct column figures[] = {
        {"count", "Count", QUANTITY_COUNT, ROW(count)},
        {"sum", "Sum", QUANTITY_SIGNED, ROW(sum)},
        {"mean", "Mean", QUANTITY_REAL, ROW(mean), .spare = 1},
        {"min", "Min", QUANTITY_SIGNED, ROW(min), .spare = 2},
        {"max", "Max", QUANTITY_SIGNED, ROW(max), .spare = 1},
        {0},
    };
    struct table table = {"sums", .rows = sums->rows, .unit = sums->data_quality.unit};
    for (const struct group_key *key = grouping_keys; key < grouping_keys + GROUP_KEY_COUNT; key++)
        if ((sums->options->summary.group_by | MMPROF_BY_LABEL) & key->bit)
            table_add_column(&table, (struct column){key->name, key->heading, QUANTITY_TEXT,
                                                     ROW(keys) + key->offset});
    if (sums->options->is_by_caller)
        table_add_column(&table, (struct column){"caller", "Caller", QUANTITY_TEXT, ROW(caller)});
    table_add_columns(&table, figures);
    table_add_column_if_used(&table,
                             (struct column){"without", "Without", QUANTITY_COUNT, ROW(without)});
    return table;
}

static char *describe(const struct argument_sums *sums)
{
    g_autofree char *subject = argument_sums_subject(sums->options);
    GString *out = g_string_new(NULL);
    g_string_printf(out, "The figures are of %s.", subject);
    if (sums->omitted_rows) {
        text_add(out, " Showing ");
        text_add_grouped(out, sums->rows->len);
        text_add(out, " of ");
        text_add_count_of(out, sums->rows->len + sums->omitted_rows, "row");
        text_add(out, ".");
    }
    if (sums->without) {
        text_add(out, " The sums leave out ");
        text_add_count_of(out, sums->without, "event");
        text_add(out, " without such an integer.");
    }
    data_quality_add_caveats(out, &sums->data_quality);
    return g_string_free(out, false);
}

static char *describe_in_json(const struct argument_sums *sums)
{
    struct json_writer json = {.out = g_string_new(NULL)};
    data_quality_add_json(&json, &sums->data_quality);
    json_writer_break(&json, 1);
    if (sums->options->position)
        json_writer_number(&json, "summed_argument", sums->options->position);
    else
        json_writer_text(&json, "summed_argument", sums->options->name);
    json_writer_number(&json, "without", sums->without);
    json_writer_number(&json, "omitted_sums", sums->omitted_rows);
    return g_string_free(json.out, false);
}

void argument_sums_write(const struct argument_sums *sums, enum mmprof_summary_format format,
                         struct writer *writer)
{
    const struct table table = lay_out(sums);
    g_autofree char *json_members = describe_in_json(sums);
    g_autofree char *paragraph = describe(sums);
    table_set_write(writer, &(struct table_set){&table, 1, json_members, paragraph}, format);
}
