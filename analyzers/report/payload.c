/* Builds the JSON object that a report carries. */
#include "analyzers/report/payload.h"

#include "analyzers/callgraph/callgraph_stacks.h"
#include "analyzers/costs/data_quality.h"
#include "analyzers/summary/summary_tables.h"
#include "analyzers/text/escape.h"
#include "analyzers/text/text.h"
#include "decoder/model/rustc.h"

enum {
    TEXT_WIDTH_LIMIT = 1000
};

void payload_init(struct payload *payload)
{
    *payload = (struct payload){.json = g_string_new("{")};
    names_init(&payload->labels);
}

void payload_finish(struct payload *payload)
{
    g_string_free(payload->json, true);
    names_finish(&payload->labels);
}

static GString *begin_value(struct payload *payload, const char *key)
{
    GString *json = payload->json;
    if (!strchr("[{", json->str[json->len - 1]))
        text_add(json, ",");
    if (key) {
        escape_json(json, key);
        text_add(json, ":");
    }
    return json;
}

void payload_begin(struct payload *payload, const char *key, char bracket)
{
    text_add_bytes(begin_value(payload, key), &bracket, 1);
}

void payload_end(struct payload *payload, char bracket)
{
    text_add_bytes(payload->json, &bracket, 1);
}

void payload_add_number(struct payload *payload, const char *key, uint64_t number)
{
    text_add_unsigned(begin_value(payload, key), number);
}

void payload_add_flag(struct payload *payload, const char *key, bool flag)
{
    text_add(begin_value(payload, key), flag ? "true" : "false");
}

void payload_add_text(struct payload *payload, const char *key, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autoptr(GString) shown = g_string_new(NULL);
    escape_terminal(shown, valid);
    payload->shortened_texts += text_width(shown->str) > TEXT_WIDTH_LIMIT;
    text_shorten(shown, TEXT_WIDTH_LIMIT);

    g_autoptr(GString) quoted = g_string_new(NULL);
    escape_json(quoted, shown->str);
    GString *json = begin_value(payload, key);
    for (const char *at = quoted->str; *at; at++) {
        if (*at == '<') /* Nothing else can end a script element, or start a comment in one. */
            text_add(json, "\\u003c");
        else
            text_add_bytes(json, at, 1);
    }
}

void payload_add_label(struct payload *payload, const char *key, const char *label)
{
    int64_t index = label ? (int64_t)names_intern(&payload->labels, label) : -1;
    text_add_signed(begin_value(payload, key), index);
}

unsigned payload_apply_limit(struct payload *payload, const char *key, unsigned count,
                             unsigned limit)
{
    payload_add_number(payload, key, count - MIN(count, limit));
    return MIN(count, limit);
}

void payload_close(struct payload *payload)
{
    payload_begin(payload, "labels", '[');
    for (uint32_t label = 0; label < names_count(&payload->labels); label++)
        payload_add_text(payload, NULL, names_text(&payload->labels, label));
    payload_end(payload, ']');
    payload_add_number(payload, "shortenedTexts", payload->shortened_texts);
    payload_end(payload, '}');
}

enum {
    ROW_LIMIT = 10000,
    FRAME_LIMIT = 50000,
    CALL_LIMIT = 50000,
    WARNING_LIMIT = 10
};

void report_add_run(struct payload *payload, const char *key, const struct run *run)
{
    const struct data_quality *data_quality = &run->data_quality;
    payload_begin(payload, key, '{');
    payload_add_text(payload, "name", run->name);
    payload_add_text(payload, "counter", data_quality->unit.counter);
    payload_add_text(payload, "unit", data_quality->unit.name);
    payload_add_flag(payload, "isTime", unit_is_time(&data_quality->unit));
    payload_add_number(payload, "total", run->total);
    payload_add_number(payload, "processes", data_quality->profiles);
    payload_add_number(payload, "lost", data_quality->lost);
    payload_add_flag(payload, "incomplete", data_quality->is_incomplete);
    payload_add_flag(payload, "invalid", data_quality->is_invalid);
    g_autoptr(GString) limits = g_string_new(NULL);
    data_quality_add_scarcity(limits, data_quality);
    data_quality_add_limits(limits, data_quality);
    payload_add_text(payload, "limits", g_strchug(limits->str));
    g_autoptr(GString) margin = g_string_new(NULL);
    data_quality_add_margin_points(margin, data_quality);
    payload_add_text(payload, "margin", margin->str);
    payload_add_text(payload, "failure", run->failure ? run->failure : "");
    payload_add_flag(payload, "countsRecursionTwice", run->is_measuremes);
    unsigned count =
        payload_apply_limit(payload, "omittedWarnings", run->warnings->len, WARNING_LIMIT);
    payload_begin(payload, "warnings", '[');
    for (unsigned i = 0; i < count; i++)
        payload_add_text(payload, NULL, run->warnings->pdata[i]);
    payload_end(payload, ']');
    payload_end(payload, '}');
}

static void add_cost(struct payload *payload, uint64_t count, uint64_t self, uint64_t total)
{
    payload_add_number(payload, "count", count);
    payload_add_number(payload, "self", self);
    payload_add_number(payload, "total", total);
}

static void add_row(struct payload *payload, const struct item *item)
{
    const struct mmprof_item *figures = &item->figures;
    payload_begin(payload, NULL, '{');
    payload_add_label(payload, "label", figures->label);
    add_cost(payload, figures->count, figures->self, figures->total);
    payload_add_number(payload, "samples", figures->samples);
    payload_add_number(payload, "mean", figures->mean);
    payload_add_number(payload, "min", figures->min);
    payload_add_number(payload, "max", figures->max);
    payload_add_number(payload, "p50", figures->p50);
    payload_add_number(payload, "p90", figures->p90);
    payload_add_number(payload, "p99", figures->p99);
    payload_add_number(payload, "unfinished", figures->unfinished);
    payload_begin(payload, "extras", '[');
    for (size_t column = NO_COLUMN + 1; column < EXTRA_COLUMN_LIMIT; column++)
        if (extra_columns[column].heading)
            payload_add_number(payload, NULL, item->extras[column]);
    payload_end(payload, ']');
    payload_end(payload, '}');
}

static int compare_self_costs(const void *left_item, const void *right_item)
{
    const uint64_t left = (*(const struct item *const *)left_item)->figures.self;
    const uint64_t right = (*(const struct item *const *)right_item)->figures.self;
    return (left < right) - (left > right);
}

/* The summary is by falling total, so no label that is left out has a great self cost either. */
void report_add_summary(struct payload *payload, const struct summary *summary)
{
    payload_add_number(payload, "exactPercentileLimit", DISTRIBUTION_EXACT_LIMIT);
    payload_add_flag(payload, "isSampled", summary->totals.source == COSTS_OF_SAMPLES);
    payload_add_number(payload, "samples", summary->totals.samples);
    g_autoptr(GString) waiting = g_string_new(NULL);
    waiting_describe(waiting, &summary->waiting);
    payload_add_text(payload, "waiting", waiting->str);
    payload_add_number(payload, "gaps", summary->totals.gaps);
    payload_add_number(payload, "threads", summary->totals.threads);
    payload_add_number(payload, "unfinished", summary->unfinished);
    payload_begin(payload, "extras", '[');
    for (size_t column = NO_COLUMN + 1; column < EXTRA_COLUMN_LIMIT; column++) {
        if (!extra_columns[column].heading)
            continue;
        payload_begin(payload, NULL, '{');
        payload_add_text(payload, "heading", extra_columns[column].heading);
        payload_add_flag(payload, "isCost", extra_columns[column].is_cost);
        payload_end(payload, '}');
    }
    payload_end(payload, ']');

    unsigned count = payload_apply_limit(payload, "omittedRows", summary->items->len, ROW_LIMIT);
    uint64_t omitted_self = summary->totals.total - summary->totals.gaps;
    g_autoptr(GPtrArray) items = g_ptr_array_new();
    for (unsigned i = 0; i < count; i++) {
        struct item *item = &g_array_index(summary->items, struct item, i);
        g_ptr_array_add(items, item);
        omitted_self -= item->figures.self;
    }
    g_ptr_array_sort(items, compare_self_costs);
    payload_add_number(payload, "omittedSelf", omitted_self);
    payload_begin(payload, "rows", '[');
    for (unsigned i = 0; i < count; i++)
        add_row(payload, items->pdata[i]);
    payload_end(payload, ']');
}

static void add_side(struct payload *payload, const char *key, const struct cost *cost)
{
    payload_begin(payload, key, '{');
    add_cost(payload, cost->count, cost->self, cost->total);
    payload_end(payload, '}');
}

void report_add_changes(struct payload *payload, const struct comparison *comparison)
{
    unsigned count =
        payload_apply_limit(payload, "omittedChanges", comparison->changes->len, ROW_LIMIT);
    payload_begin(payload, "changes", '[');
    for (unsigned i = 0; i < count; i++) {
        const struct change *change = &g_array_index(comparison->changes, struct change, i);
        payload_begin(payload, NULL, '{');
        payload_add_label(payload, "label", change->label);
        payload_add_text(payload, "presence", presence_name(change->presence));
        add_side(payload, "before", change->before);
        add_side(payload, "after", change->after);
        payload_end(payload, '}');
    }
    payload_end(payload, ']');
}

void report_add_frames(struct payload *payload, const struct stacks *stacks)
{
    g_autoptr(GArray) order = stacks_list_widest_first(stacks);
    unsigned count = payload_apply_limit(payload, "omittedFrames", order->len, FRAME_LIMIT);
    uint32_t *places = g_new0(uint32_t, stacks->nodes->len);
    payload_begin(payload, "frames", '[');
    for (unsigned place = 0; place < count; place++) {
        const uint32_t number = g_array_index(order, uint32_t, place);
        const struct node *node = stacks_node(stacks, number);
        places[number] = place;
        payload_begin(payload, NULL, '[');
        payload_add_number(payload, NULL, places[node->parent]);
        payload_add_label(payload, NULL, number == ROOT_NODE ? NULL : stacks_label(stacks, number));
        payload_add_number(payload, NULL, stacks_count(stacks, number));
        payload_add_number(payload, NULL, node->self);
        payload_add_number(payload, NULL, node->total);
        payload_end(payload, ']');
    }
    payload_end(payload, ']');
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

void report_add_calls(struct payload *payload, const struct stacks *stacks)
{
    struct callgraph graph;
    callgraph_init(&graph);
    callgraph_add_stacks(&graph, stacks);
    const uint32_t top_level = add_top_level(&graph, stacks);
    g_array_sort(graph.edges, compare_edges);
    unsigned count = payload_apply_limit(payload, "omittedCalls", graph.edges->len, CALL_LIMIT);
    payload_begin(payload, "calls", '[');
    for (uint32_t number = 0; number < count; number++) {
        const struct call_edge *edge = callgraph_edge(&graph, number);
        const char *caller = callgraph_function(&graph, edge->caller)->label;
        payload_begin(payload, NULL, '[');
        payload_add_label(payload, NULL, edge->caller == top_level ? NULL : caller);
        payload_add_label(payload, NULL, callgraph_function(&graph, edge->callee)->label);
        payload_add_number(payload, NULL, edge->count);
        payload_add_number(payload, NULL, edge->total);
        payload_end(payload, ']');
    }
    payload_end(payload, ']');
    callgraph_finish(&graph);
}

static void add_lane(struct payload *payload, const struct lane *lane,
                     const struct activity *activity, const struct names *labels)
{
    payload_begin(payload, NULL, '{');
    payload_add_text(payload, "title", lane->title);
    payload_add_text(payload, "name", lane->name ? lane->name : "");
    payload_add_number(payload, "pid", lane->process_id);
    payload_add_number(payload, "id", lane->thread_id);
    payload_add_number(payload, "busy", lane->busy);
    payload_begin(payload, "slices", '[');
    for (size_t i = 0; i < SLICE_COUNT && i * activity->slice_width < activity->span; i++) {
        const struct slice *slice = &lane->slices[i];
        payload_begin(payload, NULL, '[');
        if (slice->busy) {
            payload_add_number(payload, NULL, slice->busy);
            payload_add_label(payload, NULL, names_text(labels, slice->label));
            payload_add_number(payload, NULL, slice->label_self);
        }
        payload_end(payload, ']');
    }
    payload_end(payload, ']');
    payload_end(payload, '}');
}

void report_add_activity(struct payload *payload, const struct activity *activity,
                         const struct names *labels)
{
    payload_add_flag(payload, "isOnClock", activity->is_on_clock);
    payload_add_number(payload, "span", activity->span);
    payload_add_number(payload, "sliceWidth", activity->slice_width);
    payload_add_number(payload, "omittedLanes", activity->omitted_lanes);
    payload_begin(payload, "lanes", '[');
    for (unsigned i = 0; i < activity->lanes->len; i++)
        add_lane(payload, &g_array_index(activity->lanes, struct lane, i), activity, labels);
    payload_end(payload, ']');
}

enum {
    SERIES_LIMIT = 200
};

/* As text, since a value may use all of 64 bits. */
static void add_series_row(struct payload *payload, const struct table *table, size_t row)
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
            add_series_row(payload, &table, i);
        payload_end(payload, ']');
        payload_end(payload, '}');
    }
    payload_end(payload, ']');
}
