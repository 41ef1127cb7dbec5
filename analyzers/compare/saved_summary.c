/* Reads the JSON that `mmprof summarize` or measureme's `summarize` wrote. Members that it has no
 * use for are passed over, so that summaries of later releases read too. */
#include "analyzers/compare/saved_summary.h"

#include "analyzers/compare/document.h"
#include "analyzers/costs/data_quality.h"
#include "analyzers/summary/groups.h"
#include "decoder/model/calls.h"
#include "decoder/model/rustc.h"

enum {
    NANOSECONDS_PER_SECOND = 1000000000
};

struct reading {
    const struct unit *unit;
    struct cost cost;
    struct cost_details details;
};

typedef bool row_reader(const struct place *row, struct reading *reading, GError **error);

static bool read_item(const struct place *row, struct reading *reading, GError **error)
{
    /* The first key is the label. */
    for (size_t i = 1; i < GROUP_KEY_COUNT; i++)
        if (place_find(row, grouping_keys[i].name))
            return FAIL_AT(row, error, "is grouped by %s; save the summary by label alone",
                           grouping_keys[i].name);
    for (size_t i = NO_COLUMN + 1; i < EXTRA_COLUMN_LIMIT; i++)
        if (!place_get_optional_number(row, extra_columns[i].key, &reading->details.extras[i],
                                       error))
            return false;
    if (place_find(row, "mangled") &&
        !place_get_text(row, "mangled", &reading->details.mangled, error))
        return false;
    const bool is_signed = unit_is_ticks(reading->unit);
    return place_get_number(row, "count", &reading->cost.count, error) &&
           (is_signed ? place_get_signed : place_get_number)(row, "self", &reading->cost.self,
                                                             error) &&
           place_get_number(row, "total", &reading->cost.total, error);
}

static bool read_size(const struct place *row, struct reading *reading, GError **error)
{
    return place_get_number(row, place_find(row, "value") ? "value" : "size", &reading->cost.self,
                            error);
}

static bool read_duration(const struct place *row, const char *key, uint64_t *nanoseconds,
                          GError **error)
{
    struct place duration = *row;
    uint64_t seconds;
    uint64_t rest;
    if (!place_get(row, key, json_type_object, &duration.object, error))
        return false;
    if (place_find(&duration, "is_positive"))
        return FAIL_AT(row, error, "holds changes, not costs; name a summary, not a diff");
    if (!place_get_number(&duration, "secs", &seconds, error) ||
        !place_get_number(&duration, "nanos", &rest, error))
        return false;
    return (!__builtin_mul_overflow(seconds, NANOSECONDS_PER_SECOND, nanoseconds) &&
            !__builtin_add_overflow(*nanoseconds, rest, nanoseconds)) ||
           FAIL_AT(row, error, "has a \"%s\" beyond 64 bits", key);
}

/* measureme calls our "blocked" "blocked_time", and our "cache_hits" "number_of_cache_hits". */
static bool read_query_extra(const struct place *row, const struct extra_column *column,
                             uint64_t *figure, GError **error)
{
    char key[64];
    g_snprintf(key, sizeof key, column->is_cost ? "%s_time" : "number_of_%s", column->key);
    if (!place_find(row, key))
        return true;
    return column->is_cost ? read_duration(row, key, figure, error)
                           : place_get_number(row, key, figure, error);
}

static bool read_query(const struct place *row, struct reading *reading, GError **error)
{
    if (!read_duration(row, "self_time", &reading->cost.self, error) ||
        !read_duration(row, "time", &reading->cost.total, error))
        return false;
    for (size_t i = NO_COLUMN + 1; i < EXTRA_COLUMN_LIMIT; i++)
        if (!read_query_extra(row, &extra_columns[i], &reading->details.extras[i], error))
            return false;
    return place_get_number(row, "invocation_count", &reading->cost.count, error);
}

static bool read_rows(struct run *run, struct program *program, const struct place *top,
                      const char *key, row_reader *read_row, GArray *costs, GError **error)
{
    json_object *rows;
    if (!place_find(top, key))
        return true;
    if (!place_get(top, key, json_type_array, &rows, error))
        return false;
    for (size_t i = 0; i < json_object_array_length(rows); i++) {
        g_autoptr(json_object) object = json_text_unfold(json_object_array_get_idx(rows, i));
        struct place row = {top->path, "the row", NULL, object};
        struct reading reading = {.unit = &run->data_quality.unit};
        if (!place_get_text(&row, "label", &row.name, error) || !read_row(&row, &reading, error))
            return false;
        if (reading.details.mangled)
            reading.details.mangled = run_keep(run, reading.details.mangled);
        reading.cost.label = run_keep(run, row.name);
        reading.cost.details = program_keep_details(program, &reading.details);
        g_array_append_val(costs, reading.cost);
    }
    return true;
}

static bool read_sampling(struct data_quality *data_quality, const struct place *top,
                          GError **error)
{
    struct sample_tally *samples = &data_quality->samples;
    const char *sampler = NULL;
    uint64_t margin = 0;
    if (!place_get_optional_number(top, "samples", &samples->count, error) ||
        !place_get_optional_number(top, "margin", &margin, error) ||
        !place_get_optional_number(top, "cut_samples", &samples->cut, error) ||
        !place_get_optional_number(top, "not_sampled", &samples->not_sampled, error) ||
        !place_get_number(top, "total", &samples->cost, error) ||
        (place_find(top, "sampler") && !place_get_text(top, "sampler", &sampler, error)))
        return false;
    samples->squares = squares_of_margin(margin);
    data_quality->sampler = sampler_named(sampler);
    return true;
}

static bool read_data_quality(struct run *run, const struct place *top, GError **error)
{
    struct data_quality *data_quality = &run->data_quality;
    const char *counter;
    const char *unit;
    uint64_t processes = 1;
    if (!place_get_text(top, "counter", &counter, error) ||
        !place_get_text(top, "unit", &unit, error) || !place_get_source(top, &run->source, error) ||
        !place_get_optional_number(top, "processes", &processes, error) ||
        !place_get_optional_number(top, "lost", &data_quality->lost, error) ||
        !place_get_optional_number(top, "dropped_functions", &data_quality->dropped, error) ||
        (run->source == COSTS_OF_SAMPLES && !read_sampling(data_quality, top, error)) ||
        !place_get_optional_flag(top, "incomplete", &data_quality->is_incomplete, error) ||
        !place_get_optional_flag(top, "invalid", &data_quality->is_invalid, error))
        return false;
    data_quality->unit = (struct unit){run_keep(run, counter), run_keep(run, unit)};
    data_quality->profiles = (unsigned)MIN(processes, UINT_MAX);
    if (data_quality->lost || data_quality->is_incomplete || data_quality->is_invalid)
        g_ptr_array_add(run->warnings,
                        g_strdup_printf("%s: its recording was not whole", run->name));
    return true;
}

/* Not every filter counts what it leaves out, but the self costs and the gaps make up the total. */
static bool check_all_labels_are_there(const struct run *run, const struct program *program,
                                       const struct place *top, GError **error)
{
    uint64_t omitted = 0;
    uint64_t sum = program->total;
    if (!place_get_optional_number(top, "omitted_items", &omitted, error) ||
        !place_get_optional_number(top, "gaps", &sum, error))
        return false;
    for (unsigned i = 0; i < program->costs->len; i++)
        sum = sum_or_most(sum, g_array_index(program->costs, struct cost, i).self);
    /* The totals of functions need not add up, but every filter of those does count. */
    return (omitted == 0 && (sum >= program->total || run->source == COSTS_OF_CALLS)) ||
           FAIL_AT(top, error,
                   "leaves labels out, which would seem new or gone; save it without filters "
                   "such as --top");
}

static bool read_ours(struct run *run, struct program *program, const struct place *top,
                      GError **error)
{
    return read_data_quality(run, top, error) &&
           place_get_number(top, "total", &program->total, error) &&
           read_rows(run, program, top, "items", read_item, program->costs, error) &&
           read_rows(run, program, top, "artifacts", read_size, program->artifacts, error) &&
           check_all_labels_are_there(run, program, top, error);
}

/* It names no counter, and writes every cost as a time. */
static bool read_measuremes(struct run *run, struct program *program, const struct place *top,
                            GError **error)
{
    run->is_measuremes = true;
    run->data_quality = (struct data_quality){.unit = {"wall-time", "ns"}, .profiles = 1};
    return read_duration(top, "total_time", &program->total, error) &&
           read_rows(run, program, top, "query_data", read_query, program->costs, error) &&
           read_rows(run, program, top, "artifact_sizes", read_size, program->artifacts, error);
}

bool saved_summary_read(struct run *run, GError **error)
{
    g_autoptr(json_object) document = document_load(run->name, error);
    if (!document)
        return false;
    const struct place top = {run->name, "the summary", NULL, document};
    bool is_ours = place_find(&top, "items") != NULL;
    if (!is_ours && !place_find(&top, "query_data"))
        return FAIL(error, ERROR_NOT_A_PROFILE,
                    "%s is JSON, but not a summary; save one with mmprof summarize --format json",
                    run->name);
    run->is_saved = true;
    struct program *program = run_add_program(run, NULL);
    bool is_read = (is_ours ? read_ours : read_measuremes)(run, program, &top, error);
    program->processes = run->data_quality.profiles;
    return is_read;
}
