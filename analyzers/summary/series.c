#include "analyzers/summary/series.h"

#include <string.h>

void series_set_init(struct series_set *set)
{
    for (int type = 0; type < SERIES_TYPE_COUNT; type++) {
        set->rows[type] = g_array_new(false, false, sizeof(struct series));
        set->numbers[type] = g_hash_table_new(NULL, NULL);
    }
}

void series_set_finish(struct series_set *set)
{
    for (int type = 0; type < SERIES_TYPE_COUNT; type++) {
        g_array_unref(set->rows[type]);
        g_hash_table_destroy(set->numbers[type]);
    }
}

static enum mmprof_series_type type_of(const struct catalog *catalog, const struct event *event)
{
    if (event->type == EVENT_INSTANT)
        return MMPROF_SERIES_INSTANTS;
    switch (catalog_kind(catalog, event->kind)->value_meaning) {
    case VALUE_AMOUNT:
        return MMPROF_SERIES_COUNTS;
    case VALUE_SIZE:
        return MMPROF_SERIES_ARTIFACTS;
    default:
        return MMPROF_SERIES_VALUES;
    }
}

static struct series *find_row(struct series_set *set, enum mmprof_series_type type,
                               const struct catalog *catalog, uint32_t label)
{
    GArray *rows = set->rows[type];
    void *key = GUINT_TO_POINTER(label);
    unsigned number = GPOINTER_TO_UINT(g_hash_table_lookup(set->numbers[type], key));
    if (number == 0) {
        struct series row = {.figures.label = names_text(&catalog->labels, label)};
        g_array_append_val(rows, row);
        number = rows->len;
        g_hash_table_insert(set->numbers[type], key, GUINT_TO_POINTER(number));
    }
    return &g_array_index(rows, struct series, number - 1);
}

static void add_level(struct series *row, uint64_t time, unsigned profile_number, int64_t level)
{
    struct mmprof_series *figures = &row->figures;
    bool is_first = figures->count == 0;
    figures->min = is_first ? level : MIN(figures->min, level);
    figures->max = is_first ? level : MAX(figures->max, level);
    row->level_sum += (long double)level;
    /* Among equal times the one stored last wins, and within a profile the walk meets it first. */
    if (is_first || time > row->last_time ||
        (time == row->last_time && profile_number != row->last_profile)) {
        figures->last = level;
        row->last_time = time;
        row->last_profile = profile_number;
    }
}

#define OVERFLOW_WARNING "the sum of '%s' does not fit in 64 bits; showing the limit"

/* Returns false the first time that the row's sum overflows. */
static bool add_amount(struct series *row, int64_t amount)
{
    if (row->has_overflowed || !__builtin_add_overflow(row->figures.sum, amount, &row->figures.sum))
        return true;
    row->has_overflowed = true;
    row->figures.sum = amount < 0 ? INT64_MIN : INT64_MAX;
    return false;
}

/* Without a clock, only the stored order can tell which value is the last. */
static uint64_t date_of(const struct profile *profile, const struct event *event)
{
    return unit_is_clock(&profile->unit) ? profile->process.start_time + event->start : 0;
}

void series_set_add(struct series_set *set, struct profile *profile, unsigned profile_number,
                    const struct event *event)
{
    enum mmprof_series_type type = type_of(profile->catalog, event);
    struct series *row = find_row(set, type, profile->catalog, event->label);
    if (type == MMPROF_SERIES_VALUES)
        add_level(row, date_of(profile, event), profile_number, event->value);
    else if (type != MMPROF_SERIES_INSTANTS && !add_amount(row, event->value))
        profile_warn(profile, OVERFLOW_WARNING, row->figures.label);
    row->figures.count++;
}

void series_set_add_sum(struct series_set *set, struct profile *profile,
                        const struct point_sum *sum)
{
    const struct event last = {.start = sum->last_time,
                               .kind = sum->kind,
                               .type = sum->type == MM_SUM_INSTANTS ? EVENT_INSTANT : EVENT_VALUE};
    struct series *row =
        find_row(set, type_of(profile->catalog, &last), profile->catalog, sum->label);
    if (sum->type == MM_SUM_VALUES) {
        add_level(row, date_of(profile, &last), 0, sum->last);
        row->figures.min = MIN(row->figures.min, sum->least);
        row->figures.max = MAX(row->figures.max, sum->most);
        row->level_sum += (long double)sum->level_sum - (long double)sum->last;
    } else if (!add_amount(row, sum->amount)) {
        profile_warn(profile, OVERFLOW_WARNING, row->figures.label);
    }
    row->figures.count += sum->count;
}

static void merge_row(struct series *row, const struct series *later, struct inputs *inputs)
{
    struct mmprof_series *figures = &row->figures;
    bool is_first = figures->count == 0;
    figures->min = is_first ? later->figures.min : MIN(figures->min, later->figures.min);
    figures->max = is_first ? later->figures.max : MAX(figures->max, later->figures.max);
    figures->count += later->figures.count;
    row->level_sum += later->level_sum;
    if (later->last_time >= row->last_time) {
        figures->last = later->figures.last;
        row->last_time = later->last_time;
    }
    if (later->has_overflowed) {
        row->has_overflowed = true;
        figures->sum = later->figures.sum;
    } else if (!add_amount(row, later->figures.sum)) {
        inputs_warn(inputs, OVERFLOW_WARNING, figures->label);
    }
}

void series_set_merge(struct series_set *set, const struct series_set *part, struct inputs *inputs)
{
    for (enum mmprof_series_type type = 0; (int)type < SERIES_TYPE_COUNT; type++) {
        for (unsigned i = 0; i < part->rows[type]->len; i++) {
            const struct series *later = &g_array_index(part->rows[type], struct series, i);
            uint32_t label = names_intern(&inputs->catalog.labels, later->figures.label);
            merge_row(find_row(set, type, &inputs->catalog, label), later, inputs);
        }
    }
}

static int compare_labels(const void *left, const void *right)
{
    return strcmp(((const struct series *)left)->figures.label,
                  ((const struct series *)right)->figures.label);
}

void series_set_close(struct series_set *set)
{
    for (int type = 0; type < SERIES_TYPE_COUNT; type++) {
        for (unsigned i = 0; i < set->rows[type]->len; i++) {
            struct series *row = &g_array_index(set->rows[type], struct series, i);
            row->figures.mean = (double)(row->level_sum / (long double)row->figures.count);
        }
        g_array_sort(set->rows[type], compare_labels);
    }
}
