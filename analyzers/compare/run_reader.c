/* Reads a run from its profiles, or from the JSON that `mmprof summarize` or measureme's
 * `summarize` saved. A first visit groups the profiles by program, and each group is then
 * summarized. Unknown JSON members are skipped, so that summaries of later releases read too. */
#include "analyzers/compare/document.h"
#include "analyzers/compare/run.h"
#include "analyzers/costs/data_quality.h"
#include "analyzers/summary/groups.h"
#include "decoder/model/calls.h"
#include "decoder/model/rustc.h"

enum {
    NANOSECONDS_PER_SECOND = 1000000000
};

struct saved_row {
    const struct unit *unit;
    struct cost cost;
    struct cost_details details;
};

typedef bool row_reader(const struct document_place *row, struct saved_row *saved, GError **error);

static bool read_item(const struct document_place *row, struct saved_row *saved, GError **error)
{
    /* The first key is the label. */
    for (size_t i = 1; i < GROUP_KEY_COUNT; i++)
        if (document_find(row, grouping_keys[i].name))
            return FAIL_AT(row, error, "is grouped by %s; save the summary by label alone",
                           grouping_keys[i].name);
    for (size_t i = NO_COLUMN + 1; i < EXTRA_COLUMN_LIMIT; i++)
        if (!document_get_optional_number(row, extra_columns[i].key, &saved->details.extras[i],
                                          error))
            return false;
    if (document_find(row, "mangled") &&
        !document_get_text(row, "mangled", &saved->details.mangled, error))
        return false;
    const bool is_signed = unit_is_ticks(saved->unit);
    return document_get_number(row, "count", &saved->cost.count, error) &&
           (is_signed ? document_get_signed : document_get_number)(row, "self", &saved->cost.self,
                                                                   error) &&
           document_get_number(row, "total", &saved->cost.total, error);
}

static bool read_size(const struct document_place *row, struct saved_row *saved, GError **error)
{
    return document_get_number(row, document_find(row, "value") ? "value" : "size",
                               &saved->cost.self, error);
}

static bool read_duration(const struct document_place *row, const char *key, uint64_t *nanoseconds,
                          GError **error)
{
    struct document_place duration = *row;
    uint64_t seconds;
    uint64_t rest;
    if (!document_get(row, key, json_type_object, &duration.object, error))
        return false;
    if (document_find(&duration, "is_positive"))
        return FAIL_AT(row, error, "holds changes, not costs; name a summary, not a diff");
    if (!document_get_number(&duration, "secs", &seconds, error) ||
        !document_get_number(&duration, "nanos", &rest, error))
        return false;
    return (!__builtin_mul_overflow(seconds, NANOSECONDS_PER_SECOND, nanoseconds) &&
            !__builtin_add_overflow(*nanoseconds, rest, nanoseconds)) ||
           FAIL_AT(row, error, "has a \"%s\" beyond 64 bits", key);
}

/* measureme calls our "blocked" "blocked_time", and our "cache_hits" "number_of_cache_hits". */
static bool read_query_extra(const struct document_place *row, const struct extra_column *column,
                             uint64_t *figure, GError **error)
{
    char key[64];
    g_snprintf(key, sizeof key, column->is_cost ? "%s_time" : "number_of_%s", column->key);
    if (!document_find(row, key))
        return true;
    return column->is_cost ? read_duration(row, key, figure, error)
                           : document_get_number(row, key, figure, error);
}

static bool read_query(const struct document_place *row, struct saved_row *saved, GError **error)
{
    if (!read_duration(row, "self_time", &saved->cost.self, error) ||
        !read_duration(row, "time", &saved->cost.total, error))
        return false;
    for (size_t i = NO_COLUMN + 1; i < EXTRA_COLUMN_LIMIT; i++)
        if (!read_query_extra(row, &extra_columns[i], &saved->details.extras[i], error))
            return false;
    return document_get_number(row, "invocation_count", &saved->cost.count, error);
}

static bool read_rows(struct run *run, struct program *program, const struct document_place *top,
                      const char *key, row_reader *read_row, GArray *costs, GError **error)
{
    json_object *rows;
    if (!document_find(top, key))
        return true;
    if (!document_get(top, key, json_type_array, &rows, error))
        return false;
    for (size_t i = 0; i < json_object_array_length(rows); i++) {
        g_autoptr(json_object) object = document_unfold(json_object_array_get_idx(rows, i));
        struct document_place row = {top->path, "the row", NULL, object};
        struct saved_row saved = {.unit = &run->data_quality.unit};
        if (!document_get_text(&row, "label", &row.name, error) || !read_row(&row, &saved, error))
            return false;
        if (saved.details.mangled)
            saved.details.mangled = run_keep(run, saved.details.mangled);
        saved.cost.label = run_keep(run, row.name);
        saved.cost.details = program_keep_details(program, &saved.details);
        g_array_append_val(costs, saved.cost);
    }
    return true;
}

static bool read_sampling(struct data_quality *data_quality, const struct document_place *top,
                          GError **error)
{
    struct sample_tally *samples = &data_quality->samples;
    const char *sampler = NULL;
    uint64_t margin = 0;
    if (!document_get_optional_number(top, "samples", &samples->count, error) ||
        !document_get_optional_number(top, "margin", &margin, error) ||
        !document_get_optional_number(top, "cut_samples", &samples->cut, error) ||
        !document_get_optional_number(top, "not_sampled", &samples->not_sampled, error) ||
        !document_get_optional_number(top, "merged", &samples->merged, error) ||
        !document_get_number(top, "total", &samples->cost, error) ||
        (document_find(top, "sampler") && !document_get_text(top, "sampler", &sampler, error)))
        return false;
    samples->squares = squares_of_margin(margin);
    data_quality->sampler = sampler_named(sampler);
    return true;
}

static bool read_range(struct data_quality *data_quality, const struct document_place *top,
                       GError **error)
{
    struct time_range range = {END_OF_TIME, END_OF_TIME};
    bool lacks_costs = false;
    if (!document_get_optional_number(top, "from", &range.from, error) ||
        !document_get_optional_number(top, "to", &range.to, error) ||
        !document_get_optional_flag(top, "untimed_costs_left_out", &lacks_costs, error))
        return false;
    if (range.from < range.to)
        data_quality->range = range;
    data_quality->range_tally.untimed_costs = lacks_costs;
    return true;
}

static bool read_data_quality(struct run *run, const struct document_place *top, GError **error)
{
    struct data_quality *data_quality = &run->data_quality;
    const char *counter;
    const char *unit;
    uint64_t processes = 1;
    if (!document_get_text(top, "counter", &counter, error) ||
        !document_get_text(top, "unit", &unit, error) ||
        !document_get_source(top, &run->source, error) ||
        !document_get_optional_number(top, "processes", &processes, error) ||
        !document_get_optional_number(top, "lost", &data_quality->lost, error) ||
        !document_get_optional_number(top, "dropped_functions", &data_quality->dropped, error) ||
        (costs_have_stacks(run->source) && !read_sampling(data_quality, top, error)) ||
        !document_get_optional_flag(top, "incomplete", &data_quality->is_incomplete, error) ||
        !document_get_optional_flag(top, "invalid", &data_quality->is_invalid, error) ||
        !read_range(data_quality, top, error))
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
                                       const struct document_place *top, GError **error)
{
    uint64_t omitted = 0;
    uint64_t sum = program->total;
    if (!document_get_optional_number(top, "omitted_items", &omitted, error) ||
        !document_get_optional_number(top, "gaps", &sum, error))
        return false;
    for (unsigned i = 0; i < program->costs->len; i++)
        sum = sum_or_most(sum, g_array_index(program->costs, struct cost, i).self);
    /* The totals of functions need not add up, but every filter of those does count. */
    return (omitted == 0 && (sum >= program->total || run->source == COSTS_OF_CALLS)) ||
           FAIL_AT(top, error,
                   "leaves labels out, which would seem new or gone; save it without filters "
                   "such as --top");
}

static bool read_ours(struct run *run, struct program *program, const struct document_place *top,
                      GError **error)
{
    return read_data_quality(run, top, error) &&
           document_get_number(top, "total", &program->total, error) &&
           read_rows(run, program, top, "items", read_item, program->costs, error) &&
           read_rows(run, program, top, "artifacts", read_size, program->artifacts, error) &&
           check_all_labels_are_there(run, program, top, error);
}

/* It names no counter, and writes every cost as a time. */
static bool read_measuremes(struct run *run, struct program *program,
                            const struct document_place *top, GError **error)
{
    run->is_measuremes = true;
    run->data_quality = (struct data_quality){.unit = {"wall-time", "ns"}, .profiles = 1};
    return read_duration(top, "total_time", &program->total, error) &&
           read_rows(run, program, top, "query_data", read_query, program->costs, error) &&
           read_rows(run, program, top, "artifact_sizes", read_size, program->artifacts, error);
}

/* Gives the run one program, without a title, from the file of the run's name. */
static bool read_saved_summary(struct run *run, GError **error)
{
    g_autoptr(json_object) document = document_load(run->name, error);
    if (!document)
        return false;
    const struct document_place top = {run->name, "the summary", NULL, document};
    bool is_ours = document_find(&top, "items") != NULL;
    if (!is_ours && !document_find(&top, "query_data"))
        return FAIL(error, ERROR_NOT_A_PROFILE,
                    "%s is JSON, but not a summary; save one with mmprof summarize --format json",
                    run->name);
    run->is_saved = true;
    struct program *program = run_add_program(run, NULL);
    bool is_read = (is_ours ? read_ours : read_measuremes)(run, program, &top, error);
    program->processes = run->data_quality.profiles;
    return is_read;
}

struct program_survey {
    struct run *run;
    GHashTable *programs; /* by title */
    const char *first_name;
};

static void note_conditions(struct run *run, const struct profile *profile)
{
    for (enum condition i = 0; i < CONDITION_COUNT; i++) {
        const char *text = condition_of(profile, i);
        const bool has_globs = text && (i == CONDITION_CHOSEN || i == CONDITION_EXCLUDED);
        g_auto(GStrv) globs = has_globs ? g_strsplit(text, "\n", -1) : NULL;
        g_autofree char *sorted = condition_join_globs(globs);
        text = has_globs ? sorted : text;
        if (text && !run->conditions[i])
            run->conditions[i] = run_keep(run, text);
        if (text && (strcmp(text, run->conditions[i]) != 0 || strcmp(text, CONDITION_MIXED) == 0))
            run->mixed_condition = condition_keys[i];
    }
}

static uint64_t number_of_fact(const struct profile *profile, const char *key)
{
    const char *text = profile_find_fact(profile, key);
    return text ? MIN(g_ascii_strtoull(text, NULL, 10), UINT32_MAX) : 0;
}

static void note_failure(struct run *run, const char *status)
{
    if (!status)
        return;
    g_autofree char *text = failure_describe(status);
    run->failure = run_keep(run, text);
}

static bool note_profile(void *context, struct profile *profile, GError **error)
{
    struct program_survey *survey = context;
    struct run *run = survey->run;
    if (!survey->first_name) {
        survey->first_name = run_keep(run, profile->name);
        run->source = profile->cost_source;
        run->has_counts = true;
        run->start = (struct run_start){number_of_fact(profile, "path_bytes"),
                                        number_of_fact(profile, "variables")};
    }
    run->has_counts &= profile->has_counts;
    if (!sources_check(survey->first_name, run->source, profile->name, profile->cost_source, error))
        return false;
    note_conditions(run, profile);
    if (!inputs_have_folder(&run->inputs))
        note_failure(run, failure_of_process(profile));

    struct program *program = g_hash_table_lookup(survey->programs, profile->process.pairing_name);
    if (!program) {
        program = run_add_program(run, profile->process.pairing_name);
        g_hash_table_insert(survey->programs, g_strdup(profile->process.pairing_name), program);
        program->inputs = g_new(struct inputs, 1);
        inputs_init(program->inputs);
        program->inputs->choice = run->inputs.choice;
    }
    program->has_intervals |=
        profile->offer != OFFER_FUNCTIONS && profile->cost_source == COSTS_OF_INTERVALS;
    inputs_add_profile(program->inputs, profile);
    return true;
}

static bool pass_over(void *context G_GNUC_UNUSED, struct profile *profile G_GNUC_UNUSED,
                      GError **error G_GNUC_UNUSED)
{
    return true;
}

/* A pattern has to match somewhere in the run, but not in each of its programs. */
static bool has_thread(struct inputs *inputs, const char *pattern)
{
    g_autoptr(GError) error = NULL;
    inputs_select_thread(inputs, pattern);
    bool is_read = inputs_visit(inputs, pass_over, NULL, &error);
    g_ptr_array_set_size(inputs->thread_patterns, 0);
    return is_read || error->code != ERROR_NOTHING_THERE;
}

/* Leaves the program without inputs if it has none of the threads that were asked for. */
static void select_threads(struct program *program, const GPtrArray *patterns)
{
    g_autoptr(GPtrArray) matching = g_ptr_array_new();
    for (unsigned i = 0; i < patterns->len; i++)
        if (has_thread(program->inputs, patterns->pdata[i]))
            g_ptr_array_add(matching, patterns->pdata[i]);
    for (unsigned i = 0; i < matching->len; i++)
        inputs_select_thread(program->inputs, matching->pdata[i]);
    if (matching->len == 0)
        program_close_inputs(program);
}

static void add_data_quality(struct run *run, const struct inputs *inputs)
{
    data_quality_merge(&run->data_quality, &inputs->data_quality);
    for (unsigned i = 0; i < inputs->warnings->len; i++)
        g_ptr_array_add(run->warnings, g_strdup(inputs->warnings->pdata[i]));
}

static bool summarize_program(struct run *run, struct program *program, GError **error)
{
    const struct mmprof_summary_options options = {.size = sizeof options,
                                                   .sort = MMPROF_SORT_LABEL};
    struct summary summary;
    bool is_read = summary_init(&summary, program->inputs, &options, error);
    if (is_read)
        program_add_summary(program, &summary);
    summary_finish(&summary);
    add_data_quality(run, program->inputs);
    return is_read;
}

static bool summarize_programs(struct run *run, GError **error)
{
    for (unsigned i = 0; i < run->programs->len; i++) {
        struct program *program = run->programs->pdata[i];
        if (run->programs->len == 1) {
            program_close_inputs(program);
            program->inputs = &run->inputs;
        } else if (run->inputs.thread_patterns->len) {
            select_threads(program, run->inputs.thread_patterns);
        }
        if (program->inputs && !summarize_program(run, program, error))
            return false;
    }
    /* A file's losses come with its first profile, which may have none of the threads. */
    run->data_quality.lost = MAX(run->data_quality.lost, run->inputs.data_quality.lost);
    return true;
}

static bool read_profiles(struct run *run, GError **error)
{
    g_autoptr(GHashTable) programs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct program_survey survey = {run, programs, NULL};
    g_autofree char *status = failure_noted_at(run->name);
    note_failure(run, status);
    if (!inputs_add(&run->inputs, run->name, error) ||
        !inputs_visit(&run->inputs, note_profile, &survey, error))
        return false;
    run->data_quality.unit = run->inputs.data_quality.unit;
    /* Only this visit meets the empty and the skipped files, which belong to no program. */
    run->data_quality.is_incomplete = run->inputs.data_quality.is_incomplete;
    run->data_quality.is_invalid = run->inputs.data_quality.is_invalid;
    run->data_quality.lacks_periods = run->inputs.lacks_periods;
    if (run->programs->len > 1 && run->inputs.data_quality.flawed_skips)
        g_ptr_array_add(
            run->warnings,
            g_strdup_printf(
                "%s has another process that is incomplete or invalid; mmprof info says why",
                run->name));
    if (run->programs->len > 1 && run->inputs.data_quality.empty_files)
        g_ptr_array_add(run->warnings,
                        g_strdup_printf("%s has an empty profile, so it is incomplete", run->name));
    return summarize_programs(run, error);
}

bool run_read(struct run *run, GError **error)
{
    if (!document_is_json(run->name))
        return read_profiles(run, error) && run_close(run, error);
    if (run->inputs.thread_patterns->len)
        return FAIL(error, ERROR_UNSUPPORTED,
                    "%s is a saved summary, which has no threads to choose from; name the profile",
                    run->name);
    if (time_range_is_set(run->inputs.range))
        return FAIL(error, ERROR_UNSUPPORTED,
                    "%s is a saved summary, which has no time range to choose; name the profile",
                    run->name);
    return read_saved_summary(run, error) && run_close(run, error);
}
