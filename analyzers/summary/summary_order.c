/* Completes a summary's items, and keeps those that its options choose, in their order. */
#include "analyzers/summary/summary_order.h"

#include "analyzers/text/text.h"

static uint64_t mean_of(const struct item *item)
{
    uint64_t count = MAX(item->figures.count, 1);
    if (item->call_sum_carry == 0)
        return item->call_sum / count;
    return (uint64_t)(((long double)item->call_sum_carry * 0x1p64L + (long double)item->call_sum) /
                      (long double)count);
}

static uint64_t sort_key(const struct mmprof_item *item, enum mmprof_sort sort)
{
    const uint64_t keys[] = {
        [MMPROF_SORT_SELF] = item->self,   [MMPROF_SORT_TOTAL] = item->total,
        [MMPROF_SORT_COUNT] = item->count, [MMPROF_SORT_MEAN] = item->mean,
        [MMPROF_SORT_MIN] = item->min,     [MMPROF_SORT_MAX] = item->max,
        [MMPROF_SORT_P50] = item->p50,     [MMPROF_SORT_P90] = item->p90,
        [MMPROF_SORT_P99] = item->p99,     [MMPROF_SORT_LABEL] = 0,
    };
    return keys[sort];
}

bool summary_sort_needs_durations(enum mmprof_sort sort)
{
    return sort != MMPROF_SORT_SELF && sort != MMPROF_SORT_TOTAL && sort != MMPROF_SORT_COUNT &&
           sort != MMPROF_SORT_LABEL;
}

struct order {
    enum mmprof_sort sort;
    const struct unit *unit;
};

static int compare_items(const void *left_item, const void *right_item, void *context)
{
    const struct order *order = context;
    const struct mmprof_item *left = &((const struct item *)left_item)->figures;
    const struct mmprof_item *right = &((const struct item *)right_item)->figures;
    int by_key =
        cost_compare(sort_key(right, order->sort), sort_key(left, order->sort), order->unit);
    return by_key ? by_key : groups_compare(left, right);
}

static void work_out_figures(struct item *item)
{
    struct mmprof_item *figures = &item->figures;
    figures->mean = mean_of(item);
    uint64_t *const results[] = {&figures->p50, &figures->p90, &figures->p99};
    static const unsigned percents[] = {50, 90, 99};
    for (size_t i = 0; i < G_N_ELEMENTS(percents); i++) {
        uint64_t value = distribution_percentile(&item->durations, figures->count, percents[i]);
        *results[i] = CLAMP(value, figures->min, figures->max);
    }
}

static bool is_chosen(const struct summary *summary, const struct mmprof_summary_options *options,
                      const struct item *item)
{
    const uint64_t size = cost_size(item->figures.self, &summary->data_quality.unit);
    return percent_of(size, summary->totals.total) >= options->min_percent;
}

void summary_choose_items(struct summary *summary, const struct mmprof_summary_options *options,
                          struct label_filter *filter, const struct groups *groups)
{
    GArray *items = summary->items;
    unsigned used = 0;
    unsigned kept = 0;
    for (uint32_t number = 0; number < items->len; number++) {
        struct item item = g_array_index(items, struct item, number);
        summary->unfinished += item.figures.unfinished;
        summary->negative_items += cost_is_negative(item.figures.self, &summary->data_quality.unit);
        bool is_row = item.is_used && !(groups && number == NO_GROUP);
        bool is_kept = is_row && is_chosen(summary, options, &item) &&
                       (groups || label_filter_admits(filter, number));
        used += is_row;
        if (is_kept && summary->totals.source == COSTS_OF_INTERVALS)
            work_out_figures(&item);
        distribution_clear(&item.durations);
        if (!is_kept)
            continue;
        if (groups)
            groups_name_item(groups, number, summary->texts, &item.figures);
        else
            item.figures.label = names_text(filter->labels, number);
        g_array_index(items, struct item, kept++) = item;
    }
    g_array_set_size(items, kept);
    g_array_sort_with_data(items, compare_items,
                           &(struct order){options->sort, &summary->data_quality.unit});
    if (options->top && options->top < kept)
        g_array_set_size(items, (unsigned)options->top);
    summary->sort = options->sort;
    summary->omitted_items = used - items->len;
}
