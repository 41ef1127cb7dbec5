/* Adds up the walk's intervals by label, and its other events into series. */
#include "analyzers/summary.h"

#include "analyzers/text.h"

struct adder {
    struct summary *summary;
    struct profile *profile;
    unsigned profile_number; /* from 1 */
    /* The starts of two arrays that move only between batches. */
    struct item *items;
    const struct kind *kinds;
};

static bool prepare(void *context, GError **error G_GNUC_UNUSED)
{
    struct adder *adder = context;
    const struct catalog *catalog = adder->profile->catalog;
    GArray *items = g_array_set_size(adder->summary->items, names_count(&catalog->labels));
    adder->items = &g_array_index(items, struct item, 0);
    adder->kinds = catalog_kind(catalog, 0);
    return true;
}

static void add_interval(void *context, const struct frame *frame)
{
    const struct adder *adder = context;
    const struct kind *kind = &adder->kinds[frame->event.kind];
    struct item *item = &adder->items[frame->event.label];
    struct mmprof_item *figures = &item->figures;
    const uint64_t duration = frame_duration(frame);
    item->is_used = true;
    figures->self += frame->self;
    figures->total += frame->is_recursive ? 0 : duration;
    figures->unfinished += frame->event.is_unfinished;
    if (G_UNLIKELY(kind->is_overhead)) {
        item->extras[kind->self_column] += frame->self;
        item->extras[kind->duration_column] += duration;
        return;
    }
    figures->min = figures->count ? MIN(figures->min, duration) : duration;
    figures->max = MAX(figures->max, duration);
    figures->count++;
    item->call_sum_carry += __builtin_add_overflow(item->call_sum, duration, &item->call_sum);
    item->extras[kind->call_column]++;
}

static void add_point(void *context, const struct event *event)
{
    const struct adder *adder = context;
    const struct kind *kind = &adder->kinds[event->kind];
    struct item *item = &adder->items[event->label];
    if (event->type == EVENT_VALUE && kind->value_meaning == VALUE_TALLY) {
        item->is_used = true;
        item->extras[kind->tally_column] += (uint64_t)event->value;
        item->tallied_in = adder->profile_number;
    } else if (event->type == EVENT_INSTANT && kind->tally_column) {
        item->is_used = true;
        item->extras[kind->tally_column] += item->tallied_in != adder->profile_number;
    } else {
        series_set_add(&adder->summary->series, adder->profile, adder->profile_number, event);
    }
}

static bool add_profile(void *context, struct profile *profile, GError **error)
{
    static const struct visitor visitor = {
        .prepare = prepare, .leave = add_interval, .point = add_point};
    struct adder *adder = context;
    adder->profile = profile;
    adder->profile_number++;
    return walk_profile(profile, &visitor, adder, &adder->summary->totals, error);
}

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
        [MMPROF_SORT_LABEL] = 0,
    };
    return keys[sort];
}

static int compare_items(const void *left_item, const void *right_item, void *context)
{
    const struct mmprof_item *left = &((const struct item *)left_item)->figures;
    const struct mmprof_item *right = &((const struct item *)right_item)->figures;
    uint64_t left_key = sort_key(left, *(enum mmprof_sort *)context);
    uint64_t right_key = sort_key(right, *(enum mmprof_sort *)context);
    if (left_key != right_key)
        return left_key > right_key ? -1 : 1;
    return strcmp(left->label, right->label);
}

/* Until here, the items are indexed by label. */
static void choose_items(struct summary *summary, const struct names *labels,
                         const struct mmprof_summary_options *options)
{
    GArray *items = summary->items;
    unsigned used = 0;
    unsigned kept = 0;
    for (uint32_t label = 0; label < items->len; label++) {
        struct item item = g_array_index(items, struct item, label);
        used += item.is_used;
        summary->unfinished += item.figures.unfinished;
        if (!item.is_used ||
            percent_of(item.figures.self, summary->totals.total) < options->min_percent)
            continue;
        item.figures.label = names_text(labels, label);
        item.figures.mean = mean_of(&item);
        g_array_index(items, struct item, kept++) = item;
    }
    g_array_set_size(items, kept);
    enum mmprof_sort sort = options->sort;
    g_array_sort_with_data(items, compare_items, &sort);
    if (options->top && options->top < kept)
        g_array_set_size(items, (unsigned)options->top);
    summary->omitted_items = used - items->len;
}

bool summary_init(struct summary *summary, struct inputs *inputs,
                  const struct mmprof_summary_options *options, GError **error)
{
    *summary = (struct summary){.items = g_array_new(false, true, sizeof(struct item))};
    series_set_init(&summary->series);
    struct adder adder = {.summary = summary};
    if (!inputs_visit(inputs, add_profile, &adder, error))
        return false;
    summary->coverage = inputs->coverage;
    choose_items(summary, &inputs->catalog.labels, options);
    series_set_close(&summary->series);
    return true;
}

void summary_finish(struct summary *summary)
{
    g_array_unref(summary->items);
    series_set_finish(&summary->series);
}
