#include "analyzers/summary/summary.h"

#include "analyzers/costs/label_filter.h"
#include "analyzers/summary/groups.h"
#include "analyzers/summary/stack_items.h"
#include "analyzers/text/text.h"
#include "decoder/input/parallel.h"
#include "decoder/input/time_range.h"
#include "decoder/model/calls.h"

/* Completes a summary's items, and keeps those that its options choose, in their order. */

static uint64_t mean_of(const struct item *item)
{
    const uint64_t count = item->figures.count;
    if (count == 0)
        return 0;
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

static bool summary_sort_needs_durations(enum mmprof_sort sort)
{
    return sort != MMPROF_SORT_SELF && sort != MMPROF_SORT_TOTAL && sort != MMPROF_SORT_COUNT &&
           sort != MMPROF_SORT_LABEL;
}

struct item_order {
    enum mmprof_sort sort;
    const struct unit *unit;
};

static int compare_items(const void *left_item, const void *right_item, void *context)
{
    const struct item_order *order = context;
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
    /* The recorder takes the hooks' cost out of each call's extremes, and the reader out of each
     * stack's total, and the two stop at 0 in different places. The total decides, unless it is a
     * period's. */
    if (item->has_overhead && item->call_sum_carry == 0 && figures->count) {
        figures->max = CLAMP(figures->max, figures->mean, item->call_sum);
        figures->min = figures->count == 1 ? figures->max : MIN(figures->min, figures->mean);
    }
    /* A period has the whole length of a call that ends in it, but only its own part of the time.
     */
    figures->mean = CLAMP(figures->mean, figures->min, figures->max);
    uint64_t *const results[] = {&figures->p50, &figures->p90, &figures->p99};
    static const unsigned percents[] = {50, 90, 99};
    for (size_t i = 0; i < G_N_ELEMENTS(percents); i++) {
        uint64_t value = distribution_percentile(&item->durations, percents[i]);
        *results[i] = CLAMP(value, figures->min, figures->max);
    }
}

static bool is_chosen(const struct summary *summary, const struct mmprof_summary_options *options,
                      const struct item *item)
{
    const uint64_t size = cost_size(item->figures.self, &summary->data_quality.unit);
    return percent_of(size, summary->totals.total) >= options->min_percent;
}

/* Before this call, the items are indexed by group or, where `groups` is NULL, by the filter's
 * labels. */
static void summary_choose_items(struct summary *summary,
                                 const struct mmprof_summary_options *options,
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
                           &(struct item_order){options->sort, &summary->data_quality.unit});
    if (options->top && options->top < kept)
        g_array_set_size(items, (unsigned)options->top);
    summary->sort = options->sort;
    summary->omitted_items = used - items->len;
}

/* Adds up each profile, and merges the parts that worker threads add up. */

/* During the adding, the summary's items are indexed by label, or by group if there are groups. */
struct adder {
    struct summary *summary;
    const struct mmprof_summary_options *options;
    struct inputs *inputs; /* NULL in a part */
    struct catalog *catalog;
    struct label_filter filter;
    struct groups *groups; /* NULL if the items are by label */
    struct profile *profile;
    unsigned profile_number; /* from 1 */
    /* The starts of two arrays that move only between batches. */
    struct item *items;
    const struct kind *kinds;
    struct stack_items samples; /* while a profile whose costs have stacks is added */
    bool has_lines;
    bool is_period;
};

static struct names *item_names(const struct adder *adder)
{
    return adder->groups ? &adder->groups->names : &adder->catalog->labels;
}

static bool prepare(void *context, GError **error G_GNUC_UNUSED)
{
    struct adder *adder = context;
    GArray *items = g_array_set_size(adder->summary->items, names_count(item_names(adder)));
    adder->items = (void *)items->data;
    adder->kinds = (const void *)adder->catalog->kinds->data;
    return true;
}

static inline void add_call(struct item *item, const struct kind *kind, uint64_t duration)
{
    struct mmprof_item *figures = &item->figures;
    figures->min = figures->count ? MIN(figures->min, duration) : duration;
    figures->max = MAX(figures->max, duration);
    figures->count++;
    item->call_sum_carry += __builtin_add_overflow(item->call_sum, duration, &item->call_sum);
    item->extras[kind->call_column]++;
    distribution_add(&item->durations, duration);
}

/* As in the sums, an interval that spans periods is one call, of the period that it ends in. A
 * range has each part as a call. */
G_GNUC_NO_INLINE static void add_part_of_call(const struct adder *adder, const struct frame *frame)
{
    struct item *item = &adder->items[frame->event.label];
    const struct kind *kind = &adder->kinds[frame->event.kind];
    const uint64_t duration = frame_duration(frame);
    if (range_filter_of(adder->profile))
        add_call(item, kind, duration);
    else if (!frame->event.continues)
        add_call(item, kind, sum_or_most(duration, frame_earlier_part(frame, adder->profile)));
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
    } else if (G_UNLIKELY(frame->event.continues || frame->event.began_earlier)) {
        add_part_of_call(adder, frame);
    } else {
        add_call(item, kind, duration);
    }
}

static void add_sum(void *context, const struct frame *frame, const struct call_sum *sum)
{
    const struct adder *adder = context;
    struct item *item = &adder->items[frame->event.label];
    struct mmprof_item *figures = &item->figures;
    const uint64_t duration = frame_duration(frame);
    item->is_used = true;
    figures->self += frame->self;
    figures->total += frame->is_recursive ? 0 : duration;
    figures->unfinished += sum->unfinished;
    item->call_sum_carry += __builtin_add_overflow(item->call_sum, duration, &item->call_sum);
    item->has_overhead |= sum->has_overhead && !adder->is_period;
    if (sum->calls) {
        figures->min = figures->count ? MIN(figures->min, sum->least) : sum->least;
        figures->max = MAX(figures->max, sum->most);
        figures->count += sum->calls;
    }
    for (size_t i = 0; i < sum->bucket_count; i++)
        distribution_add_many(&item->durations, sum->buckets[i].duration, sum->buckets[i].calls);
}

static void add_point_sum(void *context, const struct point_sum *sum)
{
    struct adder *adder = context;
    if (label_filter_admits(&adder->filter, sum->label))
        series_set_add_sum(&adder->summary->series, adder->profile, sum);
}

static bool is_for_an_item(const struct event *event, const struct kind *kind)
{
    return event->type == EVENT_INTERVAL ||
           (event->type == EVENT_VALUE ? kind->value_meaning == VALUE_TALLY : kind->tally_column);
}

static void add_to_series(void *context, const struct event *event)
{
    struct adder *adder = context;
    if (label_filter_admits(&adder->filter, event->label))
        series_set_add(&adder->summary->series, adder->profile, adder->profile_number, event);
}

static void add_point(void *context, const struct event *event)
{
    struct adder *adder = context;
    const struct kind *kind = &adder->kinds[event->kind];
    if (!is_for_an_item(event, kind)) {
        add_to_series(adder, event);
        return;
    }
    struct item *item = &adder->items[event->label];
    item->is_used = true;
    if (event->type == EVENT_VALUE) {
        item->extras[kind->tally_column] += (uint64_t)event->value;
        item->tallied_in = adder->profile_number;
    } else {
        item->extras[kind->tally_column] += item->tallied_in != adder->profile_number;
    }
}

static void label_by_group(void *context, struct batch *batch)
{
    struct adder *adder = context;
    for (struct event *event = batch->events; event < batch->events + batch->count; event++)
        if (is_for_an_item(event, catalog_kind(adder->catalog, event->kind)))
            event->label = label_filter_admits(&adder->filter, event->label)
                               ? groups_find(adder->groups, event)
                               : NO_GROUP;
}

static bool add_intervals(struct adder *adder, struct profile *profile, GError **error)
{
    const struct visitor visitor = {.relabel = adder->groups ? label_by_group : NULL,
                                    .prepare = prepare,
                                    .leave = add_interval,
                                    .point = add_point,
                                    .leave_sum = add_sum,
                                    .point_sum = add_point_sum,
                                    .needs_arguments =
                                        adder->summary->group_by & MMPROF_BY_ARGUMENT};
    if (adder->groups)
        groups_begin_profile(adder->groups, profile);
    return walk_profile(profile, &visitor, adder, &adder->summary->totals, error);
}

static void add_time(void *context, const struct event *event)
{
    wait_summary_add(&((struct adder *)context)->summary->waiting, event);
}

static void add_stack(void *context, const struct event *event)
{
    stack_items_add(&((struct adder *)context)->samples, event);
}

static void add_sample(void *context, const struct event *sample)
{
    add_time(context, sample);
    add_stack(context, sample);
}

static bool add_stacks(struct adder *adder, struct profile *profile, GError **error)
{
    static const struct visitor of_samples = {
        .point = add_to_series, .sample = add_sample, .wait = add_time};
    static const struct visitor of_counts = {
        .point = add_to_series, .sample = add_stack, .figure = add_stack};
    struct summary *summary = adder->summary;
    const bool is_sampled = profile->cost_source == COSTS_OF_SAMPLES;
    stack_items_init(&adder->samples, profile, adder->groups, &adder->filter);
    const bool is_walked = walk_profile(profile, is_sampled ? &of_samples : &of_counts, adder,
                                        &summary->totals, error);
    const struct walk_totals more = {.total = stack_items_finish(&adder->samples, summary->items)};
    if (is_sampled)
        wait_summary_end_profile(&summary->waiting, profile);
    adder->has_lines |= adder->samples.has_lines;
    return is_walked && walk_totals_add(&summary->totals, &more, profile->name, error);
}

static void name_symbol(struct summary *summary, struct mmprof_item *figures, const char *symbol)
{
    if (symbol && !figures->mangled)
        figures->mangled = g_string_chunk_insert(summary->texts, symbol);
}

static bool add_calls(struct adder *adder, const struct profile *profile, GError **error)
{
    if (adder->groups)
        return FAIL(error, ERROR_UNSUPPORTED,
                    "%s holds only the totals of functions; group it by label alone",
                    profile->name);
    prepare(adder, error);
    for (unsigned i = 0; i < profile->calls->functions->len; i++) {
        const struct called_function *function = call_table_function(profile->calls, i);
        struct item *item = &adder->items[function->label];
        item->is_used |= function->has_costs;
        item->figures.count += function->count;
        item->figures.self += (uint64_t)function->self;
        item->figures.total += function->total;
        name_symbol(adder->summary, &item->figures, function->symbol);
    }
    return walk_totals_add_calls(&adder->summary->totals, profile, error);
}

static bool add_profile(void *context, struct profile *profile, GError **error)
{
    struct adder *adder = context;
    adder->profile = profile;
    adder->is_period = profile_is_period(profile);
    adder->profile_number++;
    if (adder->summary->group_by & LOCATION_KEYS && !costs_have_stacks(profile->cost_source))
        return fail_for_lack_of_locations(profile->name, error);
    if (profile->cost_source == COSTS_OF_INTERVALS)
        return add_intervals(adder, profile, error);
    if (summary_sort_needs_durations(adder->options->sort))
        return FAIL(error, EINVAL,
                    "%s does not tell how long single calls took; sort by self, total, count or "
                    "label",
                    profile->name);
    return costs_have_stacks(profile->cost_source) ? add_stacks(adder, profile, error)
                                                   : add_calls(adder, profile, error);
}

static void adder_init(struct adder *adder, struct summary *summary, struct catalog *catalog,
                       const struct mmprof_summary_options *options)
{
    *summary = (struct summary){
        .items = g_array_new(false, true, sizeof(struct item)),
        .group_by = options->group_by ? options->group_by : MMPROF_BY_LABEL,
        .texts = g_string_chunk_new(4096),
    };
    series_set_init(&summary->series);
    wait_summary_init(&summary->waiting);
    *adder = (struct adder){.summary = summary, .options = options, .catalog = catalog};
    label_filter_init(&adder->filter, &catalog->labels, options->labels, options->excluded_labels);
    summary->hides_labels = label_filter_is_active(&adder->filter);
    if (summary->group_by != MMPROF_BY_LABEL)
        adder->groups = groups_create(summary->group_by);
}

static void adder_finish(struct adder *adder)
{
    groups_destroy(adder->groups);
    label_filter_finish(&adder->filter);
}

static void *create_part(const void *whole, struct catalog *catalog)
{
    struct adder *part = g_new(struct adder, 1);
    adder_init(part, g_new(struct summary, 1), catalog, ((const struct adder *)whole)->options);
    return part;
}

static void destroy_part(void *context)
{
    struct adder *part = context;
    summary_finish(part->summary);
    g_free(part->summary);
    adder_finish(part);
    g_free(part);
}

static void merge_item(struct item *item, struct item *more)
{
    struct mmprof_item *figures = &item->figures;
    if (more->figures.count)
        figures->min = figures->count ? MIN(figures->min, more->figures.min) : more->figures.min;
    figures->max = MAX(figures->max, more->figures.max);
    figures->count += more->figures.count;
    figures->self += more->figures.self;
    figures->total += more->figures.total;
    figures->samples += more->figures.samples;
    figures->unfinished += more->figures.unfinished;
    for (size_t i = 0; i < EXTRA_COLUMN_LIMIT; i++)
        item->extras[i] += more->extras[i];
    item->call_sum_carry += more->call_sum_carry;
    item->call_sum_carry += __builtin_add_overflow(item->call_sum, more->call_sum, &item->call_sum);
    item->is_used = true;
    item->has_overhead |= more->has_overhead;
    distribution_merge(&item->durations, &more->durations);
}

/* The first part's items become the whole's, which saves a copy of what may be millions. */
static void adopt_items(struct adder *adder, const struct adder *part)
{
    GArray *items = part->summary->items;
    part->summary->items = adder->summary->items;
    adder->summary->items = items;
    for (uint32_t number = 0; number < items->len; number++) {
        struct mmprof_item *figures = &g_array_index(items, struct item, number).figures;
        names_intern(item_names(adder), names_text(item_names(part), number));
        name_symbol(adder->summary, figures, g_steal_pointer(&figures->mangled));
    }
}

static bool merge_part(void *whole, void *context, const char *name, GError **error)
{
    struct adder *adder = whole;
    const struct adder *part = context;
    if (names_count(item_names(adder)) == 0)
        adopt_items(adder, part);
    GArray *items = adder->summary->items;
    for (uint32_t number = 0; number < part->summary->items->len; number++) {
        struct item *more = &g_array_index(part->summary->items, struct item, number);
        if (!more->is_used)
            continue;
        uint32_t index = names_intern(item_names(adder), names_text(item_names(part), number));
        if (index >= items->len)
            g_array_set_size(items, index + 1);
        struct item *item = &g_array_index(items, struct item, index);
        merge_item(item, more);
        name_symbol(adder->summary, &item->figures, more->figures.mangled);
    }
    adder->has_lines |= part->has_lines;
    wait_summary_merge(&adder->summary->waiting, &part->summary->waiting);
    series_set_merge(&adder->summary->series, &part->summary->series, adder->inputs);
    return walk_totals_add(&adder->summary->totals, &part->summary->totals, name, error);
}

bool summary_init(struct summary *summary, struct inputs *inputs,
                  const struct mmprof_summary_options *options, GError **error)
{
    static const struct division division = {add_profile, create_part, merge_part, destroy_part};
    struct adder adder;
    adder_init(&adder, summary, &inputs->catalog, options);
    adder.inputs = inputs;
    bool is_added = inputs_visit_in_parallel(inputs, &division, &adder, error);
    if (is_added) {
        summary->data_quality = inputs->data_quality;
        summary_choose_items(summary, options, &adder.filter, adder.groups);
        series_set_close(&summary->series);
        const bool is_counted = summary->totals.source == COSTS_OF_FUNCTIONS;
        if (summary->group_by & (MMPROF_BY_LINE | MMPROF_BY_FILE) &&
            (summary->totals.samples || is_counted) && !adder.has_lines)
            inputs_warn(inputs, "none of the %s code has source lines; build it with -g",
                        is_counted ? "counted" : "sampled");
    }
    adder_finish(&adder);
    return is_added;
}

void summary_finish(struct summary *summary)
{
    for (unsigned i = 0; i < summary->items->len; i++)
        distribution_clear(&g_array_index(summary->items, struct item, i).durations);
    g_array_unref(summary->items);
    wait_summary_finish(&summary->waiting);
    series_set_finish(&summary->series);
    g_string_chunk_free(summary->texts);
}
