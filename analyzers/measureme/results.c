#include "analyzers/measureme/results.h"

#include "analyzers/compare/document.h"
#include "analyzers/measureme/outputs.h"
#include "decoder/model/rustc.h"

const struct field_description fields[FIELD_LIMIT] = {
    [FIELD_TIME] = {"time", NULL, true},
    [FIELD_SELF] = {"self_time", NULL, true},
    [FIELD_MISSES] = {"number_of_cache_misses", "cache_misses", false},
    [FIELD_HITS] = {"number_of_cache_hits", "cache_hits", false},
    [FIELD_COUNT] = {"invocation_count", NULL, false},
    [FIELD_BLOCKED] = {"blocked_time", "blocked", true},
    [FIELD_LOADING] = {"incremental_load_time", "incremental_load", true},
    [FIELD_HASHING] = {"incremental_hashing_time", "incremental_hashing", true},
};

/* The time spent loading each label's results, with what the loading nests. A summary has only the
 * self cost of that. */
struct loads {
    const struct catalog *catalog;
    unsigned column;
    uint64_t *durations; /* by label */
    uint32_t label_count;
    bool has_overflowed;
};

bool measureme_check_source(const char *name, enum cost_source source, GError **error)
{
    return source == COSTS_OF_INTERVALS ||
           FAIL(error, ERROR_UNSUPPORTED,
                "%s has the costs of %s, and this command can show only intervals; use mmprof's "
                "own verbs, such as summarize",
                name, cost_source_name(source));
}

static unsigned column_of(enum field field)
{
    for (unsigned column = NO_COLUMN + 1; column < EXTRA_COLUMN_LIMIT; column++)
        if (g_strcmp0(extra_columns[column].key, fields[field].extra_key) == 0)
            return column;
    return NO_COLUMN;
}

uint64_t field_of(const struct cost *cost, enum field field)
{
    if (fields[field].extra_key)
        return cost_extra(cost, column_of(field));
    return field == FIELD_TIME ? cost->total : field == FIELD_SELF ? cost->self : cost->count;
}

static void add_load(void *context, const struct frame *frame)
{
    struct loads *loads = context;
    if (catalog_kind(loads->catalog, frame->event.kind)->self_column != loads->column ||
        frame->event.label >= loads->label_count)
        return;
    uint64_t *sum = &loads->durations[frame->event.label];
    loads->has_overflowed |= __builtin_add_overflow(*sum, frame_duration(frame), sum);
}

static bool add_loads(void *context, struct profile *profile, GError **error)
{
    static const struct visitor visitor = {.leave = add_load};
    struct walk_totals totals = {0};
    return walk_profile(profile, &visitor, context, &totals, error);
}

/* Reads the inputs again, but only those of an incremental build. */
static bool measure_loads(struct loads *loads, struct inputs *inputs, GError **error)
{
    for (uint32_t kind = 0; kind < inputs->catalog.kinds->len; kind++)
        if (catalog_kind(&inputs->catalog, kind)->self_column == loads->column)
            return inputs_visit(inputs, add_loads, loads, error);
    return true;
}

static bool replace_total(struct item *item, const struct loads *loads)
{
    uint32_t label;
    uint64_t loading = names_find(&loads->catalog->labels, item->figures.label, &label)
                           ? loads->durations[label]
                           : 0;
    uint64_t *time = &item->figures.total;
    return !item->call_sum_carry && !loads->has_overflowed &&
           !__builtin_add_overflow(item->call_sum, item->extras[column_of(FIELD_BLOCKED)], time) &&
           !__builtin_add_overflow(*time, loading, time);
}

static bool replace_totals(struct summary *summary, struct inputs *inputs, GError **error)
{
    struct loads loads = {&inputs->catalog, column_of(FIELD_LOADING),
                          .label_count = names_count(&inputs->catalog.labels)};
    loads.durations = g_new0(uint64_t, (size_t)loads.label_count + 1);
    bool is_done = measure_loads(&loads, inputs, error);
    for (unsigned i = 0; is_done && i < summary->items->len; i++)
        is_done = replace_total(&g_array_index(summary->items, struct item, i), &loads) ||
                  FAIL(error, EOVERFLOW,
                       "counting recursion at every level takes a time past 64 bits; mmprof "
                       "summarize counts it once");
    g_free(loads.durations);
    return is_done;
}

bool results_add_up(struct run *run, struct inputs *inputs, GError **error)
{
    static const struct mmprof_summary_options options = {.size = sizeof options};
    struct summary summary;
    bool is_added = summary_init(&summary, inputs, &options, error) &&
                    measureme_check_source("the input", summary.totals.source, error) &&
                    replace_totals(&summary, inputs, error);
    if (is_added) {
        run->data_quality = summary.data_quality;
        run->is_measuremes = true;
        program_add_summary(run_add_program(run, NULL), &summary);
    }
    summary_finish(&summary);
    return is_added && run_close(run, error);
}

static bool read_profiles(struct run *run, GError **error)
{
    if (!inputs_add(&run->inputs, run->name, error) || !results_add_up(run, &run->inputs, error))
        return false;
    for (unsigned i = 0; i < run->inputs.warnings->len; i++)
        g_ptr_array_add(run->warnings, g_strdup(run->inputs.warnings->pdata[i]));
    return true;
}

bool results_read_pair(struct run *before, struct run *after, GError **error)
{
    struct run *runs[] = {before, after};
    const struct run *ours = NULL; /* a summary that counts recursion once */
    for (size_t i = 0; i < G_N_ELEMENTS(runs); i++) {
        if (document_is_json(runs[i]->name) && !run_read(runs[i], error))
            return false;
        if (runs[i]->is_saved && !runs[i]->is_measuremes)
            ours = runs[i];
    }
    for (size_t i = 0; i < G_N_ELEMENTS(runs); i++) {
        if (ours && runs[i]->is_measuremes)
            return FAIL(error, ERROR_NOT_COMPARABLE,
                        "%s counts recursion once but %s counts it at every level; save both "
                        "summaries with one command",
                        ours->name, runs[i]->name);
        if (!runs[i]->is_saved &&
            !(ours ? run_read(runs[i], error) : read_profiles(runs[i], error)))
            return false;
        if (!measureme_check_source(runs[i]->name, runs[i]->source, error))
            return false;
    }
    return true;
}
