/* The parts of a report's payload. */
#include "analyzers/report/data.h"

#include "analyzers/report/calls.h"
#include "analyzers/text.h"
#include "decoder/rustc.h"

enum {
    ROW_LIMIT = 10000,
    FRAME_LIMIT = 50000,
    CALL_LIMIT = 50000,
    SERIES_LIMIT = 200,
    WARNING_LIMIT = 10
};

/* Adds how many of `count` things the limit leaves out, and returns how many it keeps. */
static unsigned apply_limit(struct payload *payload, const char *key, unsigned count,
                            unsigned limit)
{
    payload_add_number(payload, key, count - MIN(count, limit));
    return MIN(count, limit);
}

void report_add_run(struct payload *payload, const char *key, const struct run *run)
{
    const struct coverage *coverage = &run->coverage;
    payload_begin(payload, key, '{');
    payload_add_text(payload, "name", run->name);
    payload_add_text(payload, "counter", coverage->unit.counter);
    payload_add_text(payload, "unit", coverage->unit.name);
    payload_add_flag(payload, "isTime", unit_is_time(&coverage->unit));
    payload_add_flag(payload, "isClock", unit_is_clock(&coverage->unit));
    payload_add_number(payload, "total", run->total);
    payload_add_number(payload, "processes", coverage->profiles);
    payload_add_number(payload, "lost", coverage->lost);
    payload_add_flag(payload, "incomplete", coverage->is_incomplete);
    payload_add_flag(payload, "invalid", coverage->is_invalid);
    payload_add_flag(payload, "countsRecursionTwice", run->is_measuremes);
    unsigned count = apply_limit(payload, "omittedWarnings", run->warnings->len, WARNING_LIMIT);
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
    payload_add_number(payload, "mean", figures->mean);
    payload_add_number(payload, "min", figures->min);
    payload_add_number(payload, "max", figures->max);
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

    unsigned count = apply_limit(payload, "omittedRows", summary->items->len, ROW_LIMIT);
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
        unsigned count = apply_limit(payload, "omitted", rows->len, SERIES_LIMIT);
        payload_begin(payload, "rows", '[');
        for (unsigned i = 0; i < count; i++)
            add_series_row(payload, type, &g_array_index(rows, struct series, i).figures);
        payload_end(payload, ']');
        payload_end(payload, '}');
    }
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
    unsigned count = apply_limit(payload, "omittedChanges", comparison->changes->len, ROW_LIMIT);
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

static int compare_totals(const void *left_number, const void *right_number, void *nodes)
{
    const GArray *array = nodes;
    uint64_t left = g_array_index(array, struct node, *(const uint32_t *)left_number).total;
    uint64_t right = g_array_index(array, struct node, *(const uint32_t *)right_number).total;
    return (left < right) - (left > right);
}

void report_add_frames(struct payload *payload, const struct stacks *stacks)
{
    g_autoptr(GArray) order = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t number = 0; number < stacks->nodes->len; number++)
        if (stacks_node(stacks, number)->total)
            g_array_append_val(order, number);
    /* The sort is stable, so a parent still comes before its children. */
    g_array_sort_with_data(order, compare_totals, stacks->nodes);
    unsigned count = apply_limit(payload, "omittedFrames", order->len, FRAME_LIMIT);
    uint32_t *places = g_new0(uint32_t, stacks->nodes->len);
    payload_begin(payload, "frames", '[');
    for (unsigned place = 0; place < count; place++) {
        const uint32_t number = g_array_index(order, uint32_t, place);
        const struct node *node = stacks_node(stacks, number);
        places[number] = place;
        payload_begin(payload, NULL, '[');
        payload_add_number(payload, NULL, places[node->parent]);
        payload_add_label(payload, NULL, number == ROOT_NODE ? NULL : stacks_label(stacks, number));
        payload_add_number(payload, NULL, node->count);
        payload_add_number(payload, NULL, node->self);
        payload_add_number(payload, NULL, node->total);
        payload_end(payload, ']');
    }
    payload_end(payload, ']');
    g_free(places);
}

void report_add_calls(struct payload *payload, const struct stacks *stacks)
{
    g_autoptr(GArray) pairs = call_pairs_list(stacks);
    unsigned count = apply_limit(payload, "omittedCalls", pairs->len, CALL_LIMIT);
    payload_begin(payload, "calls", '[');
    for (unsigned i = 0; i < count; i++) {
        const struct call_pair *pair = &g_array_index(pairs, struct call_pair, i);
        payload_begin(payload, NULL, '[');
        payload_add_label(payload, NULL,
                          pair->caller == TOP_LEVEL ? NULL
                                                    : names_text(stacks->labels, pair->caller));
        payload_add_label(payload, NULL, names_text(stacks->labels, pair->callee));
        payload_add_number(payload, NULL, pair->count);
        payload_add_number(payload, NULL, pair->cost);
        payload_end(payload, ']');
    }
    payload_end(payload, ']');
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
    payload_add_number(payload, "span", activity->span);
    payload_add_number(payload, "sliceWidth", activity->slice_width);
    payload_add_number(payload, "omittedLanes", activity->omitted_lanes);
    payload_begin(payload, "lanes", '[');
    for (unsigned i = 0; i < activity->lanes->len; i++)
        add_lane(payload, &g_array_index(activity->lanes, struct lane, i), activity, labels);
    payload_end(payload, ']');
}
