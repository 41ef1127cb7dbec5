#include "analyzers/compare/run_text.h"

#include "analyzers/costs/data_quality.h"
#include "analyzers/text/text.h"

static const char *reword_for_samples(const char *heading)
{
    return g_strcmp0(heading, "Calls") == 0     ? "Samples"
           : g_strcmp0(heading, "± Calls") == 0 ? "± Samples"
                                                : heading;
}

struct table run_lay_out(const struct run *run, const char *key, const struct column *columns,
                         GArray *rows)
{
    struct table table = {
        .key = key, .rows = rows, .unit = run->data_quality.unit, .has_looks = true};
    table_add_columns(&table, columns);
    for (size_t i = 0; run->source == COSTS_OF_SAMPLES && i < table.column_count; i++)
        table.columns[i].heading = reword_for_samples(table.columns[i].heading);
    if (run->source != COSTS_OF_CALLS)
        table_remove(&table, "mangled");
    return table;
}

const char *run_counted_things(const struct run *run)
{
    return run->source == COSTS_OF_SAMPLES ? "samples" : "calls";
}

void run_add_json(struct json_writer *json, const char *key, const struct run *run)
{
    g_autofree char *name = g_utf8_make_valid(run->name, -1);
    json_writer_begin(json, key, '{');
    json_writer_text(json, "name", name);
    data_quality_add_json(json, &run->data_quality);
    data_quality_add_costs_json(json, &run->data_quality, run->source);
    json_writer_flag(json, "failed", run->failure != NULL);
    json_writer_number(json, "total", run->total);
    json_writer_end(json, '}');
}

static uint64_t count_negative(const struct run *run)
{
    uint64_t count = 0;
    for (unsigned number = 0; number < run->programs->len; number++) {
        const GArray *costs = run_program(run, number)->costs;
        for (unsigned i = 0; i < costs->len; i++)
            count += cost_is_negative(g_array_index(costs, struct cost, i).self,
                                      &run->data_quality.unit);
    }
    return count;
}

void run_add_caveats(GString *out, const struct run *run)
{
    g_autoptr(GString) caveats = g_string_new(NULL);
    data_quality_add_negative_note(caveats, count_negative(run));
    data_quality_add_caveats(caveats, &run->data_quality);
    if (run->failure)
        g_string_append_printf(caveats, " The command %s.", run->failure);
    g_autofree char *name = g_utf8_make_valid(run->name, -1);
    if (caveats->len)
        g_string_append_printf(out, " In %s:%s", name, caveats->str);
}

enum {
    PATH_FRAME_LIMIT = 12
};

void text_add_call_path(GString *out, const struct stacks *stacks, uint32_t node)
{
    uint32_t frames[PATH_FRAME_LIMIT];
    size_t count = 0;
    for (; node != ROOT_NODE && count < PATH_FRAME_LIMIT; node = stacks_node(stacks, node)->parent)
        frames[count++] = node;
    text_add(out, node == ROOT_NODE ? "" : "… > ");
    while (count-- > 0) {
        text_add(out, stacks_label(stacks, frames[count]));
        text_add(out, count ? " > " : "");
    }
}
