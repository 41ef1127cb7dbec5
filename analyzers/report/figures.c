#include "analyzers/report/figures.h"

#include "analyzers/callgraph/callgraph.h"
#include "analyzers/costs/data_quality.h"
#include "analyzers/summary/summary_tables.h"
#include "analyzers/text/text.h"
#include "decoder/model/rustc.h"

enum {
    ROW_LIMIT = 10000,
    FRAME_LIMIT = 150000,
    CALL_LIMIT = 50000,
    WARNING_LIMIT = 10,
    SERIES_LIMIT = 200,
};

static const struct mmprof_item *item_at(const struct summary *summary, unsigned index)
{
    return &g_array_index(summary->items, struct item, index).figures;
}

static int compare_totals(const void *left_item, const void *right_item)
{
    const uint64_t left = ((const struct item *)left_item)->figures.total;
    const uint64_t right = ((const struct item *)right_item)->figures.total;
    return (left < right) - (left > right);
}

static void take_saved_summary(struct summary *summary, const struct run *run)
{
    *summary = (struct summary){.data_quality = run->data_quality,
                                .totals = {.total = run->total, .source = run->source},
                                .items = g_array_new(false, true, sizeof(struct item)),
                                .texts = g_string_chunk_new(1)};
    series_set_init(&summary->series);
    series_set_close(&summary->series);
    wait_summary_init(&summary->waiting);
    const GArray *costs = run_program(run, 0)->costs;
    for (unsigned i = 0; i < costs->len; i++) {
        const struct cost *cost = &g_array_index(costs, struct cost, i);
        const struct item item = {.figures = {.label = cost->label,
                                              .count = cost->count,
                                              .self = cost->self,
                                              .total = cost->total}};
        g_array_append_val(summary->items, item);
    }
    g_array_sort(summary->items, compare_totals);
}

bool figures_init(struct figures *figures, struct run *run, GError **error)
{
    static const struct mmprof_summary_options by_total = {.size = sizeof by_total,
                                                           .sort = MMPROF_SORT_TOTAL};
    *figures = (struct figures){.warnings = g_ptr_array_new_with_free_func(g_free), .run = run};
    if (run->is_saved)
        take_saved_summary(&figures->summary, run);
    const bool is_read =
        run->is_saved || (stacks_init(&figures->stacks, &run->inputs, error) &&
                          summary_init(&figures->summary, &run->inputs, &by_total, error));
    const GPtrArray *warnings = run->is_saved ? run->warnings : run->inputs.warnings;
    for (unsigned i = 0; i < warnings->len; i++)
        g_ptr_array_add(figures->warnings, g_strdup(warnings->pdata[i]));
    return is_read;
}

void figures_finish(struct figures *figures)
{
    g_clear_pointer(&figures->warnings, g_ptr_array_unref);
    if (figures->summary.items)
        summary_finish(&figures->summary);
    if (figures->stacks.nodes)
        stacks_finish(&figures->stacks);
}

bool figures_check_units(const struct figures *before, const struct figures *after, GError **error)
{
    return sources_check(before->run->name, before->summary.totals.source, after->run->name,
                         after->summary.totals.source, error) &&
           units_check(before->run->name, &before->summary.data_quality.unit, after->run->name,
                       &after->summary.data_quality.unit, error);
}

bool figures_are_whole(const struct figures *figures)
{
    return figures->stacks.nodes && figures->stacks.nodes->len <= FRAME_LIMIT;
}

static void add_quality(struct payload *payload, const struct figures *figures)
{
    struct json_writer *json = &payload->json;
    struct data_quality data_quality = figures->summary.data_quality;
    json_writer_number(json, "lost", data_quality.lost);
    json_writer_flag(json, "incomplete", data_quality.is_incomplete);
    json_writer_flag(json, "invalid", data_quality.is_invalid);
    json_writer_flag(json, "lacksUntimedCosts", data_quality.range_tally.untimed_costs);
    data_quality.range = (struct time_range){0}; /* The page shows its range itself. */
    g_autoptr(GString) text = g_string_new(NULL);
    data_quality_add_scarcity(text, &data_quality);
    data_quality_add_limits(text, &data_quality);
    payload_add_text(payload, "limits", g_strchug(text->str));
    data_quality_add_margin_points(g_string_truncate(text, 0), &data_quality);
    payload_add_text(payload, "margin", text->str);
    wait_summary_describe(g_string_truncate(text, 0), &figures->summary.waiting);
    payload_add_text(payload, "waiting", text->str);

    const GPtrArray *warnings = figures->warnings;
    const unsigned count =
        payload_apply_limit(payload, "omittedWarnings", warnings->len, WARNING_LIMIT);
    json_writer_begin(json, "warnings", '[');
    for (unsigned i = 0; i < count; i++)
        payload_add_text(payload, NULL, warnings->pdata[i]);
    json_writer_end(json, ']');
}

static void add_totals(struct payload *payload, const struct summary *summary)
{
    struct json_writer *json = &payload->json;
    const struct unit *unit = &summary->data_quality.unit;
    payload_add_text(payload, "source", cost_source_name(summary->totals.source));
    payload_add_text(payload, "counter", unit->counter);
    payload_add_text(payload, "unit", unit->name);
    json_writer_flag(json, "isTime", unit_is_time(unit));
    json_writer_number(json, "total", summary->totals.total);
    json_writer_number(json, "gaps", summary->totals.gaps);
    json_writer_number(json, "samples", summary->totals.samples);
    json_writer_number(json, "processes", data_quality_count_processes(&summary->data_quality));
    json_writer_number(json, "threads",
                       data_quality_count_threads(&summary->data_quality, summary->totals.threads));
    json_writer_number(json, "unfinished", summary->unfinished);
    const bool has_sums = summary->data_quality.summed || summary->data_quality.overwritten;
    json_writer_number(json, "exactPercentileLimit", has_sums ? 0 : DISTRIBUTION_EXACT_LIMIT);
}

static void add_durations(struct payload *payload, const struct item *item)
{
    struct json_writer *json = &payload->json;
    const struct mmprof_item *figures = &item->figures;
    const uint64_t durations[] = {figures->min, figures->mean, figures->max,
                                  figures->p50, figures->p90,  figures->p99};
    json_writer_begin(json, "durations", '[');
    for (size_t i = 0; i < G_N_ELEMENTS(durations); i++)
        json_writer_number(json, NULL, durations[i]);
    json_writer_end(json, ']');
    if (figures->unfinished)
        json_writer_number(json, "unfinished", figures->unfinished);
    json_writer_begin(json, "extras", '[');
    for (size_t column = NO_COLUMN + 1; column < EXTRA_COLUMN_LIMIT; column++) {
        if (!extra_columns[column].heading || !item->extras[column])
            continue;
        json_writer_begin(json, NULL, '[');
        payload_add_text(payload, NULL, extra_columns[column].heading);
        json_writer_number(json, NULL, item->extras[column]);
        json_writer_flag(json, NULL, extra_columns[column].is_cost);
        json_writer_end(json, ']');
    }
    json_writer_end(json, ']');
}

/* The summary is by falling total, so no label that is left out has a great self cost either. */
static void add_rows(struct payload *payload, const struct figures *figures, GHashTable *chosen)
{
    struct json_writer *json = &payload->json;
    const struct summary *summary = &figures->summary;
    uint64_t omitted = 0, omitted_self = 0;
    json_writer_begin(json, "rows", '[');
    for (unsigned i = 0; i < summary->items->len; i++) {
        const struct mmprof_item *item = item_at(summary, i);
        if (!g_hash_table_contains(chosen, item->label)) {
            omitted++;
            omitted_self += item->self;
            continue;
        }
        json_writer_begin(json, NULL, '{');
        payload_add_label(payload, "label", item->label);
        json_writer_number(json, "count", item->count);
        json_writer_number(json, "self", item->self);
        json_writer_number(json, "total", item->total);
        if (summary->totals.source == COSTS_OF_SAMPLES && !figures->run->is_saved)
            json_writer_number(json, "samples", item->samples);
        if (summary->totals.source == COSTS_OF_INTERVALS && !figures->run->is_saved)
            add_durations(payload, &g_array_index(summary->items, struct item, i));
        json_writer_end(json, '}');
    }
    json_writer_end(json, ']');
    json_writer_number(json, "omittedRows", omitted);
    json_writer_number(json, "omittedSelf", omitted_self);
}

/* By node: its stack in the payload, or NO_STACK for one that is left out. */
static uint32_t *intern_frames(struct payload *payload, const struct stacks *stacks)
{
    const unsigned count = stacks->nodes->len;
    g_autoptr(GArray) widest = count > FRAME_LIMIT ? stacks_list_widest_first(stacks) : NULL;
    uint32_t *interned = g_new0(uint32_t, count);
    for (unsigned i = 1; i < (widest ? MIN(widest->len, FRAME_LIMIT) : count); i++) {
        const uint32_t number = widest ? g_array_index(widest, uint32_t, i) : i;
        interned[number] =
            stack_table_intern(&payload->stacks, interned[stacks_node(stacks, number)->parent],
                               names_intern(&payload->labels, stacks_label(stacks, number)));
    }
    return interned;
}

static void add_frame(struct payload *payload, uint32_t stack, uint64_t count, uint64_t cost)
{
    payload_add_stack(payload, stack);
    json_writer_number(&payload->json, NULL, count);
    json_writer_number(&payload->json, NULL, cost);
}

/* The page works the totals out, from "frames" and from what "rests" has of the omitted ones. */
static void add_frames(struct payload *payload, const struct stacks *stacks)
{
    uint32_t *interned = intern_frames(payload, stacks);
    uint64_t omitted = 0;
    json_writer_begin(&payload->json, "frames", '[');
    for (uint32_t number = ROOT_NODE + 1; number < stacks->nodes->len; number++) {
        const struct node *node = stacks_node(stacks, number);
        const uint64_t count = node->parent == ROOT_NODE ? 0 : node->count;
        omitted += !interned[number];
        if (interned[number] && (count || node->self))
            add_frame(payload, interned[number], count, node->self);
    }
    json_writer_end(&payload->json, ']');
    json_writer_number(&payload->json, "omittedFrames", omitted);

    json_writer_begin(&payload->json, "rests", '[');
    for (uint32_t number = ROOT_NODE; omitted && number < stacks->nodes->len; number++) {
        uint64_t samples = 0, total = 0;
        for (uint32_t child = stacks_node(stacks, number)->first_child; child != NO_NODE;
             child = stacks_node(stacks, child)->next_sibling) {
            samples += interned[child] ? 0 : stacks_node(stacks, child)->samples;
            total += interned[child] ? 0 : stacks_node(stacks, child)->total;
        }
        if (total && (interned[number] || number == ROOT_NODE))
            add_frame(payload, interned[number], samples, total);
    }
    json_writer_end(&payload->json, ']');
    g_free(interned);
}

/* A call graph has no edges from the top level, so this gives it a caller. Returns its number. */
static uint32_t add_top_level(struct callgraph *graph, const struct stacks *stacks)
{
    const uint32_t top_level = callgraph_find_function(graph, ""); /* No label is empty. */
    for (uint32_t number = ROOT_NODE + 1; number < stacks->nodes->len; number++) {
        const struct node *node = stacks_node(stacks, number);
        if (node->parent == ROOT_NODE || stacks_node(stacks, node->parent)->parent != ROOT_NODE)
            continue;
        uint32_t callee = callgraph_find_function(graph, stacks_label(stacks, number));
        struct call_edge *edge =
            callgraph_edge(graph, callgraph_find_edge(graph, top_level, callee));
        edge->count += stacks_count(stacks, number);
        edge->total += node->total;
    }
    return top_level;
}

static int compare_edges(const void *left_edge, const void *right_edge)
{
    const struct call_edge *left = left_edge;
    const struct call_edge *right = right_edge;
    return (left->total < right->total) - (left->total > right->total);
}

/* For a page that lacks some stacks, and so cannot work the callers and callees out. */
static void add_calls(struct payload *payload, const struct stacks *stacks)
{
    struct callgraph graph;
    callgraph_init(&graph);
    callgraph_add_stacks(&graph, stacks);
    const uint32_t top_level = add_top_level(&graph, stacks);
    g_array_sort(graph.edges, compare_edges);
    unsigned count = payload_apply_limit(payload, "omittedCalls", graph.edges->len, CALL_LIMIT);
    json_writer_begin(&payload->json, "calls", '[');
    for (uint32_t number = 0; number < count; number++) {
        const struct call_edge *edge = callgraph_edge(&graph, number);
        if (edge->caller == top_level)
            text_add_signed(json_writer_value(&payload->json, NULL), -1);
        else
            payload_add_label(payload, NULL, callgraph_function(&graph, edge->caller)->label);
        payload_add_label(payload, NULL, callgraph_function(&graph, edge->callee)->label);
        json_writer_number(&payload->json, NULL, edge->count);
        json_writer_number(&payload->json, NULL, edge->total);
    }
    json_writer_end(&payload->json, ']');
    callgraph_finish(&graph);
}

/* The cells are text, since a value may use all of 64 bits. */
static void add_series_row(struct payload *payload, const struct table *table, size_t row)
{
    g_autoptr(GString) cell = g_string_new(NULL);
    json_writer_begin(&payload->json, NULL, '{');
    for (size_t i = 0; i < table->column_count; i++) {
        table_add_readable(g_string_truncate(cell, 0), table, row, &table->columns[i]);
        payload_add_text(payload, i ? table->columns[i].heading : "Label", cell->str);
    }
    json_writer_end(&payload->json, '}');
}

static void add_series(struct payload *payload, const struct summary *summary)
{
    static const char *const headings[SERIES_TYPE_COUNT] = {
        [MMPROF_SERIES_INSTANTS] = "Instants",
        [MMPROF_SERIES_VALUES] = "Values",
        [MMPROF_SERIES_COUNTS] = "Counters",
        [MMPROF_SERIES_ARTIFACTS] = "Artifacts",
    };
    json_writer_begin(&payload->json, "series", '[');
    for (int type = 0; type < SERIES_TYPE_COUNT; type++) {
        const struct table table = summary_lay_out_series(summary, type);
        if (table.rows->len == 0)
            continue;
        json_writer_begin(&payload->json, NULL, '{');
        payload_add_text(payload, "heading", headings[type]);
        unsigned count = payload_apply_limit(payload, "omitted", table.rows->len, SERIES_LIMIT);
        json_writer_begin(&payload->json, "rows", '[');
        for (unsigned i = 0; i < count; i++)
            add_series_row(payload, &table, i);
        json_writer_end(&payload->json, ']');
        json_writer_end(&payload->json, '}');
    }
    json_writer_end(&payload->json, ']');
}

static int compare_self_costs(const void *left_item, const void *right_item)
{
    const uint64_t left = (*(const struct mmprof_item *const *)left_item)->self;
    const uint64_t right = (*(const struct mmprof_item *const *)right_item)->self;
    return (left < right) - (left > right);
}

/* Places the labels by falling self cost, so that the costliest differ most in colour. */
static void choose_rows(struct payload *payload, const struct summary *summary, GHashTable *chosen)
{
    g_autoptr(GArray) items = g_array_new(false, false, sizeof(const struct mmprof_item *));
    for (unsigned i = 0; i < MIN(summary->items->len, ROW_LIMIT); i++) {
        const struct mmprof_item *item = item_at(summary, i);
        g_array_append_val(items, item);
    }
    g_array_sort(items, compare_self_costs);
    for (unsigned i = 0; i < items->len; i++) {
        const char *label = g_array_index(items, const struct mmprof_item *, i)->label;
        payload_place_label(payload, label);
        g_hash_table_add(chosen, (void *)(uintptr_t)label);
    }
}

void figures_write(struct payload *payload, const struct figures *runs, unsigned count)
{
    g_autoptr(GHashTable) chosen = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = count; i-- > 0;)
        choose_rows(payload, &runs[i].summary, chosen);
    json_writer_begin(&payload->json, "costs", '[');
    for (const struct figures *figures = runs; figures < runs + count; figures++) {
        json_writer_begin(&payload->json, NULL, '{');
        add_totals(payload, &figures->summary);
        add_quality(payload, figures);
        add_rows(payload, figures, chosen);
        add_series(payload, &figures->summary);
        if (figures->stacks.nodes)
            add_frames(payload, &figures->stacks);
        if (figures->stacks.nodes && !figures_are_whole(figures))
            add_calls(payload, &figures->stacks);
        json_writer_end(&payload->json, '}');
    }
    json_writer_end(&payload->json, ']');
}
