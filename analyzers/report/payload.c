#include "analyzers/report/payload.h"

#include "analyzers/callgraph/callgraph.h"
#include "analyzers/costs/data_quality.h"
#include "analyzers/summary/summary_tables.h"
#include "analyzers/text/escape.h"
#include "analyzers/text/text.h"
#include "decoder/model/rustc.h"

enum {
    ROW_LIMIT = 10000,
    FRAME_LIMIT = 50000,
    CALL_LIMIT = 50000,
    WARNING_LIMIT = 10,
    SERIES_LIMIT = 200,
    TEXT_WIDTH_LIMIT = 1000,
};

void payload_init(struct payload *payload)
{
    *payload = (struct payload){.json = {.out = g_string_new(NULL), .is_compact = true}};
    json_writer_begin(&payload->json, NULL, '{');
    names_init(&payload->labels);
}

void payload_finish(struct payload *payload)
{
    g_string_free(payload->json.out, true);
    names_finish(&payload->labels);
}

/* Adds text as people should see it: with control characters spelled out, and of a bounded length.
 */
static void add_text(struct payload *payload, const char *key, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autoptr(GString) shown = g_string_new(NULL);
    escape_terminal(shown, valid);
    payload->shortened_texts += text_width(shown->str) > TEXT_WIDTH_LIMIT;
    text_shorten(shown, TEXT_WIDTH_LIMIT);

    g_autoptr(GString) quoted = g_string_new(NULL);
    escape_json(quoted, shown->str);
    GString *json = json_writer_value(&payload->json, key);
    for (const char *at = quoted->str; *at; at++) {
        if (*at == '<') /* Only < can end a script element, or start a comment in one. */
            text_add(json, "\\u003c");
        else
            text_add_bytes(json, at, 1);
    }
}

/* Adds a label as an index into the member "labels", or -1 for NULL. */
static void add_label(struct payload *payload, const char *key, const char *label)
{
    int64_t index = label ? (int64_t)names_intern(&payload->labels, label) : -1;
    text_add_signed(json_writer_value(&payload->json, key), index);
}

/* Adds how many of `count` things a limit leaves out, and returns how many it keeps. */
static unsigned apply_limit(struct payload *payload, const char *key, unsigned count,
                            unsigned limit)
{
    json_writer_number(&payload->json, key, count - MIN(count, limit));
    return MIN(count, limit);
}

void payload_close(struct payload *payload)
{
    json_writer_begin(&payload->json, "labels", '[');
    for (uint32_t label = 0; label < names_count(&payload->labels); label++)
        add_text(payload, NULL, names_text(&payload->labels, label));
    json_writer_end(&payload->json, ']');
    json_writer_number(&payload->json, "shortenedTexts", payload->shortened_texts);
    json_writer_end(&payload->json, '}');
}

void payload_add_run(struct payload *payload, const char *key, const struct run *run)
{
    const struct data_quality *data_quality = &run->data_quality;
    json_writer_begin(&payload->json, key, '{');
    add_text(payload, "name", run->name);
    add_text(payload, "counter", data_quality->unit.counter);
    add_text(payload, "unit", data_quality->unit.name);
    json_writer_flag(&payload->json, "isTime", unit_is_time(&data_quality->unit));
    json_writer_number(&payload->json, "total", run->total);
    json_writer_number(&payload->json, "processes", data_quality->profiles);
    json_writer_number(&payload->json, "lost", data_quality->lost);
    json_writer_flag(&payload->json, "incomplete", data_quality->is_incomplete);
    json_writer_flag(&payload->json, "invalid", data_quality->is_invalid);
    g_autoptr(GString) limits = g_string_new(NULL);
    data_quality_add_scarcity(limits, data_quality);
    data_quality_add_limits(limits, data_quality);
    add_text(payload, "limits", g_strchug(limits->str));
    g_autoptr(GString) margin = g_string_new(NULL);
    data_quality_add_margin_points(margin, data_quality);
    add_text(payload, "margin", margin->str);
    add_text(payload, "failure", run->failure ? run->failure : "");
    json_writer_flag(&payload->json, "countsRecursionTwice", run->is_measuremes);
    unsigned count = apply_limit(payload, "omittedWarnings", run->warnings->len, WARNING_LIMIT);
    json_writer_begin(&payload->json, "warnings", '[');
    for (unsigned i = 0; i < count; i++)
        add_text(payload, NULL, run->warnings->pdata[i]);
    json_writer_end(&payload->json, ']');
    json_writer_end(&payload->json, '}');
}

static void add_cost(struct payload *payload, uint64_t count, uint64_t self, uint64_t total)
{
    json_writer_number(&payload->json, "count", count);
    json_writer_number(&payload->json, "self", self);
    json_writer_number(&payload->json, "total", total);
}

static void add_row(struct payload *payload, const struct item *item)
{
    const struct mmprof_item *figures = &item->figures;
    json_writer_begin(&payload->json, NULL, '{');
    add_label(payload, "label", figures->label);
    add_cost(payload, figures->count, figures->self, figures->total);
    json_writer_number(&payload->json, "samples", figures->samples);
    json_writer_number(&payload->json, "mean", figures->mean);
    json_writer_number(&payload->json, "min", figures->min);
    json_writer_number(&payload->json, "max", figures->max);
    json_writer_number(&payload->json, "p50", figures->p50);
    json_writer_number(&payload->json, "p90", figures->p90);
    json_writer_number(&payload->json, "p99", figures->p99);
    json_writer_number(&payload->json, "unfinished", figures->unfinished);
    json_writer_begin(&payload->json, "extras", '[');
    for (size_t column = NO_COLUMN + 1; column < EXTRA_COLUMN_LIMIT; column++)
        if (extra_columns[column].heading)
            json_writer_number(&payload->json, NULL, item->extras[column]);
    json_writer_end(&payload->json, ']');
    json_writer_end(&payload->json, '}');
}

static int compare_self_costs(const void *left_item, const void *right_item)
{
    const uint64_t left = (*(const struct item *const *)left_item)->figures.self;
    const uint64_t right = (*(const struct item *const *)right_item)->figures.self;
    return (left < right) - (left > right);
}

/* The summary is by falling total, so no label that is left out has a great self cost either. */
void payload_add_summary(struct payload *payload, const struct summary *summary)
{
    json_writer_number(&payload->json, "exactPercentileLimit", DISTRIBUTION_EXACT_LIMIT);
    json_writer_flag(&payload->json, "isSampled", summary->totals.source == COSTS_OF_SAMPLES);
    json_writer_flag(&payload->json, "isCounted", summary->totals.source == COSTS_OF_FUNCTIONS);
    json_writer_number(&payload->json, "samples", summary->totals.samples);
    g_autoptr(GString) waiting = g_string_new(NULL);
    wait_summary_describe(waiting, &summary->waiting);
    add_text(payload, "waiting", waiting->str);
    json_writer_number(&payload->json, "gaps", summary->totals.gaps);
    json_writer_number(&payload->json, "threads", summary->totals.threads);
    json_writer_number(&payload->json, "unfinished", summary->unfinished);
    json_writer_begin(&payload->json, "extras", '[');
    for (size_t column = NO_COLUMN + 1; column < EXTRA_COLUMN_LIMIT; column++) {
        if (!extra_columns[column].heading)
            continue;
        json_writer_begin(&payload->json, NULL, '{');
        add_text(payload, "heading", extra_columns[column].heading);
        json_writer_flag(&payload->json, "isCost", extra_columns[column].is_cost);
        json_writer_end(&payload->json, '}');
    }
    json_writer_end(&payload->json, ']');

    unsigned count = apply_limit(payload, "omittedRows", summary->items->len, ROW_LIMIT);
    uint64_t omitted_self = summary->totals.total - summary->totals.gaps;
    g_autoptr(GPtrArray) items = g_ptr_array_new();
    for (unsigned i = 0; i < count; i++) {
        struct item *item = &g_array_index(summary->items, struct item, i);
        g_ptr_array_add(items, item);
        omitted_self -= item->figures.self;
    }
    g_ptr_array_sort(items, compare_self_costs);
    json_writer_number(&payload->json, "omittedSelf", omitted_self);
    json_writer_begin(&payload->json, "rows", '[');
    for (unsigned i = 0; i < count; i++)
        add_row(payload, items->pdata[i]);
    json_writer_end(&payload->json, ']');
}

static void add_side(struct payload *payload, const char *key, const struct cost *cost)
{
    json_writer_begin(&payload->json, key, '{');
    add_cost(payload, cost->count, cost->self, cost->total);
    json_writer_end(&payload->json, '}');
}

void payload_add_changes(struct payload *payload, const struct comparison *comparison)
{
    unsigned count = apply_limit(payload, "omittedChanges", comparison->changes->len, ROW_LIMIT);
    json_writer_begin(&payload->json, "changes", '[');
    for (unsigned i = 0; i < count; i++) {
        const struct change *change = &g_array_index(comparison->changes, struct change, i);
        json_writer_begin(&payload->json, NULL, '{');
        add_label(payload, "label", change->label);
        add_text(payload, "presence", presence_name(change->presence));
        add_side(payload, "before", change->before);
        add_side(payload, "after", change->after);
        json_writer_end(&payload->json, '}');
    }
    json_writer_end(&payload->json, ']');
}

void payload_add_frames(struct payload *payload, const struct stacks *stacks)
{
    g_autoptr(GArray) order = stacks_list_widest_first(stacks);
    unsigned count = apply_limit(payload, "omittedFrames", order->len, FRAME_LIMIT);
    uint32_t *places = g_new0(uint32_t, stacks->nodes->len);
    json_writer_begin(&payload->json, "frames", '[');
    for (unsigned place = 0; place < count; place++) {
        const uint32_t number = g_array_index(order, uint32_t, place);
        const struct node *node = stacks_node(stacks, number);
        places[number] = place;
        json_writer_begin(&payload->json, NULL, '[');
        json_writer_number(&payload->json, NULL, places[node->parent]);
        add_label(payload, NULL, number == ROOT_NODE ? NULL : stacks_label(stacks, number));
        json_writer_number(&payload->json, NULL, stacks_count(stacks, number));
        json_writer_number(&payload->json, NULL, node->self);
        json_writer_number(&payload->json, NULL, node->total);
        json_writer_end(&payload->json, ']');
    }
    json_writer_end(&payload->json, ']');
    g_free(places);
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

void payload_add_calls(struct payload *payload, const struct stacks *stacks)
{
    struct callgraph graph;
    callgraph_init(&graph);
    callgraph_add_stacks(&graph, stacks);
    const uint32_t top_level = add_top_level(&graph, stacks);
    g_array_sort(graph.edges, compare_edges);
    unsigned count = apply_limit(payload, "omittedCalls", graph.edges->len, CALL_LIMIT);
    json_writer_begin(&payload->json, "calls", '[');
    for (uint32_t number = 0; number < count; number++) {
        const struct call_edge *edge = callgraph_edge(&graph, number);
        const char *caller = callgraph_function(&graph, edge->caller)->label;
        json_writer_begin(&payload->json, NULL, '[');
        add_label(payload, NULL, edge->caller == top_level ? NULL : caller);
        add_label(payload, NULL, callgraph_function(&graph, edge->callee)->label);
        json_writer_number(&payload->json, NULL, edge->count);
        json_writer_number(&payload->json, NULL, edge->total);
        json_writer_end(&payload->json, ']');
    }
    json_writer_end(&payload->json, ']');
    callgraph_finish(&graph);
}

static void add_lane(struct payload *payload, const struct activity_lane *lane,
                     const struct activity *activity, const struct names *labels)
{
    json_writer_begin(&payload->json, NULL, '{');
    add_text(payload, "title", lane->title);
    add_text(payload, "name", lane->name ? lane->name : "");
    json_writer_number(&payload->json, "pid", lane->process_id);
    json_writer_number(&payload->json, "id", lane->thread_id);
    json_writer_number(&payload->json, "busy", lane->busy);
    json_writer_begin(&payload->json, "slices", '[');
    for (size_t i = 0; i < SLICE_COUNT && i * activity->slice_width < activity->span; i++) {
        const struct slice *slice = &lane->slices[i];
        json_writer_begin(&payload->json, NULL, '[');
        if (slice->busy) {
            json_writer_number(&payload->json, NULL, slice->busy);
            add_label(payload, NULL, names_text(labels, slice->label));
            json_writer_number(&payload->json, NULL, slice->label_self);
        }
        json_writer_end(&payload->json, ']');
    }
    json_writer_end(&payload->json, ']');
    json_writer_end(&payload->json, '}');
}

void payload_add_activity(struct payload *payload, const struct activity *activity,
                          const struct names *labels)
{
    json_writer_flag(&payload->json, "isOnClock", activity->is_on_clock);
    json_writer_number(&payload->json, "span", activity->span);
    json_writer_number(&payload->json, "sliceWidth", activity->slice_width);
    json_writer_number(&payload->json, "omittedLanes", activity->omitted_lanes);
    json_writer_begin(&payload->json, "lanes", '[');
    for (unsigned i = 0; i < activity->lanes->len; i++)
        add_lane(payload, &g_array_index(activity->lanes, struct activity_lane, i), activity,
                 labels);
    json_writer_end(&payload->json, ']');
}

/* The cells are text, since a value may use all of 64 bits. */
static void add_series_row(struct payload *payload, const struct table *table, size_t row)
{
    g_autoptr(GString) cell = g_string_new(NULL);
    json_writer_begin(&payload->json, NULL, '{');
    for (size_t i = 0; i < table->column_count; i++) {
        table_add_readable(g_string_truncate(cell, 0), table, row, &table->columns[i]);
        add_text(payload, i ? table->columns[i].heading : "Label", cell->str);
    }
    json_writer_end(&payload->json, '}');
}

void payload_add_series(struct payload *payload, const struct summary *summary)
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
        add_text(payload, "heading", headings[type]);
        unsigned count = apply_limit(payload, "omitted", table.rows->len, SERIES_LIMIT);
        json_writer_begin(&payload->json, "rows", '[');
        for (unsigned i = 0; i < count; i++)
            add_series_row(payload, &table, i);
        json_writer_end(&payload->json, ']');
        json_writer_end(&payload->json, '}');
    }
    json_writer_end(&payload->json, ']');
}
