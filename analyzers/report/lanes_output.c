/* Writes lanes into a payload, within the page's limits. */
#include "analyzers/report/lanes.h"

#include "analyzers/text/text.h"

enum {
    LANE_LIMIT = 2000,
    NEW_STACK_LIMIT = 100000,
    SLOWEST_LABEL_LIMIT = 2000,
};

static size_t count_marks(const struct thread_lane *lane)
{
    size_t count = 0;
    for (unsigned row = 0; row < lane->row_count; row++)
        count += lane->rows[row] ? lane->rows[row]->marks->len : 0;
    return count;
}

/* How many stacks the samples and waits would add to the payload's table. */
static size_t count_new_stacks(const struct payload *payload, const struct lanes *lanes)
{
    bool *is_counted = g_new0(bool, (size_t)payload->stacks.last + 1);
    size_t count = 0;
    for (unsigned number = 0; number < lanes->threads->len; number++) {
        const struct thread_lane *lane = lanes_thread(lanes, number);
        for (unsigned row = 0; row < MIN(lane->row_count, ROW_OF_INSTANTS); row++) {
            for (unsigned i = 0; lane->rows[row] && i < lane->rows[row]->marks->len; i++) {
                for (uint32_t stack = mark_at(lane->rows[row], i)->name;
                     !is_counted[stack] && !payload_has_stack(payload, stack);
                     stack = stack_table_parent(&payload->stacks, stack)) {
                    is_counted[stack] = true;
                    count++;
                }
            }
        }
    }
    g_free(is_counted);
    return count;
}

static int compare_work(const void *left_lane, const void *right_lane)
{
    const struct thread_lane *left = *(const struct thread_lane *const *)left_lane;
    const struct thread_lane *right = *(const struct thread_lane *const *)right_lane;
    return (left->busy < right->busy) - (left->busy > right->busy);
}

/* The busiest lanes that fit. */
static GPtrArray *choose_lanes(struct payload *payload, const struct lanes *lanes)
{
    GPtrArray *chosen = g_ptr_array_new();
    for (unsigned i = 0; i < lanes->threads->len; i++)
        if (lanes_thread(lanes, i)->row_count)
            g_ptr_array_add(chosen, lanes_thread(lanes, i));
    g_ptr_array_sort(chosen, compare_work);
    unsigned kept = 0;
    for (size_t marks = 0; kept < MIN(chosen->len, LANE_LIMIT) && marks <= lanes->marks.limit;)
        marks += count_marks(chosen->pdata[kept++]);
    g_ptr_array_set_size(chosen,
                         (int)payload_apply_limit(payload, "omittedLanes", chosen->len, kept));
    return chosen;
}

static void add_arguments(struct payload *payload, const struct lanes *lanes,
                          const struct mark_row *row)
{
    json_writer_begin(&payload->json, "arguments", '[');
    for (unsigned i = row->marks->len; i-- > 0;) {
        const struct mark *mark = mark_at(row, i);
        if (!mark->detail || mark->flags & MARK_FOLDED)
            continue;
        json_writer_begin(&payload->json, NULL, '[');
        json_writer_number(&payload->json, NULL, row->marks->len - 1 - i);
        payload_add_text(payload, NULL, names_text(&lanes->texts, (uint32_t)mark->detail));
        json_writer_end(&payload->json, ']');
    }
    json_writer_end(&payload->json, ']');
}

/* A start counts from the start before. The last three numbers of a value are text, since they may
 * use all of 64 bits. */
static void add_marks(struct payload *payload, const struct lanes *lanes,
                      const struct mark_row *row, bool has_stacks)
{
    struct json_writer *json = &payload->json;
    json_writer_begin(json, "marks", '[');
    uint64_t time = 0;
    for (unsigned i = row ? row->marks->len : 0; i-- > 0;) {
        const struct mark *mark = mark_at(row, i);
        json_writer_number(json, NULL, mark->start - time);
        json_writer_number(json, NULL, mark->end - mark->start);
        json_writer_number(json, NULL, mark->count);
        time = mark->start;
        if (row->has_values) {
            g_string_append_printf(json_writer_value(json, NULL),
                                   "\"%" G_GINT64_FORMAT "\",\"%" G_GINT64_FORMAT
                                   "\",\"%" G_GINT64_FORMAT "\"",
                                   mark->low, mark->high, (int64_t)mark->cost);
            continue;
        }
        json_writer_number(json, NULL, mark->cost);
        json_writer_number(json, NULL, mark->flags & ~(uint32_t)MARK_RESOLVED);
        if (has_stacks)
            payload_add_stack(payload, mark->name);
        else
            payload_add_label(payload, NULL, names_text(lanes->labels, mark->name));
    }
    json_writer_end(json, ']');
}

static void add_lane(struct payload *payload, const struct lanes *lanes,
                     const struct thread_lane *lane)
{
    struct json_writer *json = &payload->json;
    json_writer_begin(json, NULL, '{');
    json_writer_number(json, "process", lane->process);
    json_writer_number(json, "thread", lane->thread);
    json_writer_number(json, "id", lane->id);
    payload_add_text(payload, "name", lane->name ? lane->name : "");
    json_writer_number(json, "busy", lane->busy);
    json_writer_begin(json, "overwritten", '[');
    for (unsigned i = 0; lane->overwritten && i < lane->overwritten->len; i++) {
        const struct gap *gap = &g_array_index(lane->overwritten, struct gap, i);
        json_writer_begin(json, NULL, '[');
        json_writer_number(json, NULL, gap->start);
        json_writer_number(json, NULL, gap->end);
        json_writer_end(json, ']');
    }
    json_writer_end(json, ']');
    if (lane->detail_end)
        json_writer_number(json, "detailEnd", lane->detail_end);
    json_writer_flag(json, "isTooDeep", lane->is_too_deep);
    json_writer_begin(json, "rows", '[');
    for (unsigned row = 0; row < lane->row_count; row++) {
        json_writer_begin(json, NULL, '{');
        add_marks(payload, lanes, lane->rows[row], row < ROW_OF_INSTANTS);
        if (lanes->options.has_arguments && row >= ROW_OF_INSTANTS && lane->rows[row])
            add_arguments(payload, lanes, lane->rows[row]);
        json_writer_end(json, '}');
    }
    json_writer_end(json, ']');
    json_writer_end(json, '}');
}

static void add_values(struct payload *payload, const struct lanes *lanes, bool *is_used)
{
    json_writer_number(&payload->json, "omittedValues", lanes->omitted_values);
    json_writer_begin(&payload->json, "values", '[');
    for (unsigned i = 0; i < lanes->values->len; i++) {
        const struct value_lane *lane = &g_array_index(lanes->values, struct value_lane, i);
        is_used[lane->process] = true;
        json_writer_begin(&payload->json, NULL, '{');
        json_writer_number(&payload->json, "process", lane->process);
        payload_add_label(payload, "label", names_text(lanes->labels, lane->label));
        json_writer_flag(&payload->json, "isMemory", lane->is_memory);
        const GArray *breaks = lanes_process(lanes, lane->process)->breaks;
        json_writer_begin(&payload->json, "breaks", '[');
        for (unsigned at = 0; breaks && at < breaks->len; at++)
            json_writer_number(&payload->json, NULL, g_array_index(breaks, uint64_t, at));
        json_writer_end(&payload->json, ']');
        add_marks(payload, lanes, lane->row, false);
        json_writer_end(&payload->json, '}');
    }
    json_writer_end(&payload->json, ']');
}

static void add_processes(struct payload *payload, const struct lanes *lanes, const bool *is_used)
{
    json_writer_begin(&payload->json, "processes", '[');
    for (unsigned i = 0; i < lanes->processes->len; i++) {
        const struct lane_process *process = lanes_process(lanes, i);
        if (!is_used[i])
            continue;
        json_writer_begin(&payload->json, NULL, '{');
        json_writer_number(&payload->json, "number", i);
        json_writer_number(&payload->json, "id", process->id);
        json_writer_number(&payload->json, "start", process->start);
        payload_add_text(payload, "title", process->title);
        payload_add_text(payload, "program", process->program);
        json_writer_end(&payload->json, '}');
    }
    json_writer_end(&payload->json, ']');
}

static int compare_slowest(const void *left_label, const void *right_label, void *slowest)
{
    const struct slow_calls *left = ((GPtrArray *)slowest)->pdata[*(const uint32_t *)left_label];
    const struct slow_calls *right = ((GPtrArray *)slowest)->pdata[*(const uint32_t *)right_label];
    return (left->calls[0].duration < right->calls[0].duration) -
           (left->calls[0].duration > right->calls[0].duration);
}

static void add_slow_call(struct payload *payload, const struct lanes *lanes,
                          const struct slow_call *call)
{
    const uint64_t numbers[] = {call->start, call->duration, call->process, call->thread,
                                call->flags & ~(uint32_t)MARK_RESOLVED};
    json_writer_begin(&payload->json, NULL, '[');
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        json_writer_number(&payload->json, NULL, numbers[i]);
    payload_add_text(payload, NULL, names_text(&lanes->texts, (uint32_t)call->detail));
    json_writer_end(&payload->json, ']');
}

static void add_slowest(struct payload *payload, const struct lanes *lanes)
{
    g_autoptr(GArray) labels = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t label = 0; label < lanes->slowest->len; label++)
        if (lanes->slowest->pdata[label])
            g_array_append_val(labels, label);
    g_array_sort_with_data(labels, compare_slowest, lanes->slowest);
    json_writer_begin(&payload->json, "slowest", '[');
    for (unsigned i = 0; i < MIN(labels->len, SLOWEST_LABEL_LIMIT); i++) {
        const uint32_t label = g_array_index(labels, uint32_t, i);
        const struct slow_calls *slowest = lanes->slowest->pdata[label];
        json_writer_begin(&payload->json, NULL, '{');
        payload_add_label(payload, "label", names_text(lanes->labels, label));
        json_writer_begin(&payload->json, "calls", '[');
        for (unsigned call = 0; call < slowest->count; call++)
            add_slow_call(payload, lanes, &slowest->calls[call]);
        json_writer_end(&payload->json, ']');
        json_writer_end(&payload->json, '}');
    }
    json_writer_end(&payload->json, ']');
}

void lanes_write(struct payload *payload, struct lanes *lanes)
{
    struct json_writer *json = &payload->json;
    while (count_new_stacks(payload, lanes) > NEW_STACK_LIMIT && mark_set_coarsen(&lanes->marks))
        continue;
    json_writer_begin(json, "timeline", '{');
    json_writer_flag(json, "isClock", unit_is_clock(&lanes->unit));
    json_writer_flag(json, "isTime", unit_is_time(&lanes->unit));
    payload_add_text(payload, "unit", lanes->unit.name);
    json_writer_flag(json, "samplesAreTime", unit_is_time(&lanes->sample_unit));
    json_writer_number(json, "cell", lanes->marks.cell);
    bool *is_used = g_new0(bool, (size_t)lanes->processes->len + 1);
    g_autoptr(GPtrArray) chosen = choose_lanes(payload, lanes);
    json_writer_begin(json, "lanes", '[');
    for (unsigned i = 0; i < chosen->len; i++) {
        const struct thread_lane *lane = chosen->pdata[i];
        is_used[lane->process] = true;
        add_lane(payload, lanes, lane);
    }
    json_writer_end(json, ']');
    add_values(payload, lanes, is_used);
    add_processes(payload, lanes, is_used);
    g_free(is_used);
    add_slowest(payload, lanes);
    json_writer_end(json, '}');
}
