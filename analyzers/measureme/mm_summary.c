/* The tables and the JSON of `summarize summarize`. */
#include "analyzers/measureme/notation.h"
#include "analyzers/measureme/outputs.h"
#include "analyzers/measureme/results.h"
#include "analyzers/text/escape.h"
#include "analyzers/text/text.h"

enum {
    LABEL_COLUMN = 0,
    SHARE_COLUMN = 2
};

static const struct {
    const char *heading;
    enum field field;
    bool is_optional;
} columns[] = {
    [LABEL_COLUMN] = {.heading = "Item"},
    {"Self time", FIELD_SELF, false},
    [SHARE_COLUMN] = {"% of total time", FIELD_SELF, false},
    {"Time", FIELD_TIME, false},
    {"Item count", FIELD_COUNT, false},
    {"Cache hits", FIELD_HITS, true},
    {"Blocked time", FIELD_BLOCKED, true},
    {"Incremental load time", FIELD_LOADING, true},
    {"Incremental result hashing time", FIELD_HASHING, true},
};

struct summary_layout {
    const struct run *run;
    const GArray *costs;
    size_t label_size;
};

static const struct cost *cost_at(const GArray *costs, size_t row)
{
    return &g_array_index(costs, struct cost, row);
}

static int compare_self_costs(const void *left_cost, const void *right_cost)
{
    const struct cost *left = left_cost;
    const struct cost *right = right_cost;
    return (left->self < right->self) - (left->self > right->self);
}

/* The sort is stable, so labels break ties. */
static GArray *list_costs(const struct run *run)
{
    GArray *costs = g_array_copy(run_program(run, 0)->costs);
    g_array_sort(costs, compare_self_costs);
    return costs;
}

static GArray *list_artifacts(const struct run *run)
{
    const GArray *sizes = run_program(run, 0)->artifacts;
    GArray *artifacts = g_array_new(false, false, sizeof(struct artifact));
    for (unsigned i = 0; i < sizes->len; i++) {
        struct artifact artifact = {cost_at(sizes, i)->label, (int64_t)cost_at(sizes, i)->self};
        g_array_append_val(artifacts, artifact);
    }
    return artifacts;
}

/* Divides first, as measureme does, which can decide a last digit. */
static double share_of(const struct run *run, const struct cost *cost)
{
    return (double)cost->self / (double)MAX(run->total, 1) * 100;
}

static void add_cell(GString *out, const void *context, size_t row, size_t column)
{
    const struct summary_layout *layout = context;
    const struct cost *cost = cost_at(layout->costs, row);
    enum field field = columns[column].field;
    if (column == LABEL_COLUMN)
        notation_add_dotted(out, cost->label, layout->label_size);
    else if (column == SHARE_COLUMN)
        text_add_real(out, "%.3f", share_of(layout->run, cost));
    else if (fields[field].is_cost)
        notation_add_rounded(out, field_of(cost, field), &layout->run->data_quality.unit);
    else
        text_add_unsigned(out, field_of(cost, field));
}

static bool is_used(const GArray *costs, enum field field)
{
    for (unsigned row = 0; row < costs->len; row++)
        if (field_of(cost_at(costs, row), field))
            return true;
    return false;
}

void measureme_write_summary(const struct run *run, double percent_above, struct writer *writer)
{
    g_autoptr(GArray) costs = list_costs(run);
    const char *headings[G_N_ELEMENTS(columns)] = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
        if (!columns[i].is_optional || is_used(costs, columns[i].field))
            headings[i] = columns[i].heading;
    struct summary_layout layout = {run, costs, 0};
    struct grid grid = {headings, G_N_ELEMENTS(columns), 0, add_cell, &layout};
    double shown_share = 0;
    for (unsigned row = 0; row < costs->len; row++) {
        size_t size = notation_label_size(cost_at(costs, row)->label);
        double share = share_of(run, cost_at(costs, row));
        layout.label_size = MAX(layout.label_size, size);
        if (share >= percent_above) {
            shown_share += share;
            grid.row_count++;
        }
    }
    grid_write(&grid, writer);

    text_add(writer->text, "Total cpu time: ");
    notation_add_exact(writer->text, run->total, &run->data_quality.unit);
    text_add(writer->text, "\n");
    if (percent_above > 0) {
        text_add(writer->text, "Filtered results account for ");
        text_add_real(writer->text, "%.3f", shown_share);
        text_add(writer->text, "% of total time.\n");
    }
    g_autoptr(GArray) artifacts = list_artifacts(run);
    artifacts_write(artifacts, "Artifact Size", writer);
}

void measureme_write_summary_json(const struct run *run, struct writer *writer)
{
    g_autoptr(GArray) costs = list_costs(run);
    g_autoptr(GArray) artifacts = list_artifacts(run);
    GString *out = writer->text;
    text_add(out, "{\"query_data\":[");
    for (unsigned row = 0; row < costs->len; row++) {
        const struct cost *cost = cost_at(costs, row);
        text_add(out, row ? ",{\"label\":" : "{\"label\":");
        escape_json(out, cost->label);
        for (enum field field = 0; field < FIELD_LIMIT; field++) {
            g_string_append_printf(out, ",\"%s\":", fields[field].key);
            if (fields[field].is_cost)
                notation_add_json(out, field_of(cost, field));
            else
                text_add_unsigned(out, field_of(cost, field));
        }
        text_add(out, "}");
        writer_advance(writer);
    }
    text_add(out, "],");
    artifacts_write_json(artifacts, "value", writer);
    text_add(out, ",\"total_time\":");
    notation_add_json(out, run->total);
    text_add(out, "}");
}
