#include "analyzers/summary/argument_sums.h"

#include <inttypes.h>

#include "analyzers/costs/walk.h"
#include "analyzers/summary/groups.h"
#include "decoder/base/pair_map.h"

#define TOP_LEVEL UINT32_MAX /* in place of a caller's label */
#define TOP_LEVEL_TEXT "<none>"

enum reading {
    NO_INTEGER,
    INTEGER,
    TOO_LARGE,
};

static const char *find_argument(const struct argument_sum_options *options,
                                 struct profile *profile, const struct event *event)
{
    const struct argument_field *field = catalog_kind(profile->catalog, event->kind)->fields;
    struct arguments arguments = profile_arguments(profile, event);
    const char *argument;
    for (uint64_t position = 1; (argument = arguments_next(&arguments)); position++) {
        const char *key = field && field->key ? field++->key : NULL;
        if (options->position ? position == options->position : g_strcmp0(key, options->name) == 0)
            return argument;
        if (!options->position && g_str_has_prefix(argument, options->name) &&
            argument[strlen(options->name)] == '=')
            return argument + strlen(options->name) + 1;
    }
    return NULL;
}

/* In decimal, or after 0x in hexadecimal. */
static enum reading read_integer(const char *text, int64_t *number)
{
    if (!text)
        return NO_INTEGER;
    const bool is_hexadecimal = g_str_has_prefix(text, "0x");
    const char *digits = text + (is_hexadecimal ? 2 : *text == '-');
    if (!*digits ||
        digits[strspn(digits, is_hexadecimal ? G_CSET_DIGITS "abcdefABCDEF" : G_CSET_DIGITS)])
        return NO_INTEGER;
    errno = 0;
    *number = g_ascii_strtoll(text, NULL, is_hexadecimal ? 16 : 10);
    return errno ? TOO_LARGE : INTEGER;
}

struct open_interval {
    uint64_t start;
    uint64_t end;
    uint32_t label;
};

struct row_key {
    uint32_t label;
    uint32_t group;
    uint32_t caller;
};

struct adder {
    struct argument_sums *sums;
    struct label_filter filter;
    struct groups *groups;
    struct pair_map numbers; /* from a group and a caller to their row, from 1 */
    GArray *keys;            /* of struct row_key, by row */
    struct profile *profile;
    GPtrArray *threads;     /* for each, a GArray of struct open_interval, outermost first */
    const char *overflowed; /* the label whose sum did */
};

static struct argument_sum *row_at(const struct argument_sums *sums, unsigned index)
{
    return &g_array_index(sums->rows, struct argument_sum, index);
}

static struct argument_sum *find_row(struct adder *adder, const struct event *event,
                                     uint32_t caller)
{
    const struct row_key key = {event->label, groups_find(adder->groups, event),
                                adder->sums->options->is_by_caller ? caller : TOP_LEVEL};
    uint32_t number = pair_map_find(&adder->numbers, key.group, key.caller);
    if (!number) {
        number = g_array_append_val(adder->keys, key)->len;
        g_array_set_size(adder->sums->rows, number);
        pair_map_add(&adder->numbers, key.group, key.caller, number);
    }
    return row_at(adder->sums, number - 1);
}

static void add_event(struct adder *adder, const struct event *event, uint32_t caller)
{
    const struct catalog *catalog = adder->profile->catalog;
    if (catalog_kind(catalog, event->kind)->is_overhead ||
        !label_filter_admits(&adder->filter, event->label))
        return;
    int64_t number = 0;
    const enum reading reading =
        read_integer(find_argument(adder->sums->options, adder->profile, event), &number);
    struct argument_sum *row = find_row(adder, event, caller);
    if (reading == NO_INTEGER) {
        row->without++;
        return;
    }
    if (reading == TOO_LARGE || __builtin_add_overflow(row->sum, number, &row->sum))
        adder->overflowed = names_text(&catalog->labels, event->label);
    row->min = row->count ? MIN(row->min, number) : number;
    row->max = row->count ? MAX(row->max, number) : number;
    row->count++;
}

static bool add_threads(void *context, GError **error G_GNUC_UNUSED)
{
    struct adder *adder = context;
    while (adder->threads->len < adder->profile->threads->len)
        g_ptr_array_add(adder->threads, g_array_new(false, true, sizeof(struct open_interval)));
    return true;
}

static void add_interval(void *context, struct frame *frame)
{
    struct adder *adder = context;
    const struct event *event = &frame->event;
    GArray *open = g_array_set_size(adder->threads->pdata[event->thread], frame->depth);
    g_array_index(open, struct open_interval, frame->depth - 1) =
        (struct open_interval){event->start, event->end, event->label};
    add_event(adder, event, frame->depth > 1 ? frame_parent(frame)->event.label : TOP_LEVEL);
}

/* The walk goes backward, so an interval that began after an instant holds no later one either. */
static void add_instant(void *context, const struct event *event)
{
    struct adder *adder = context;
    GArray *open = adder->threads->pdata[event->thread];
    if (event->type != EVENT_INSTANT)
        return;
    for (; open->len; g_array_set_size(open, open->len - 1)) {
        const struct open_interval *inner =
            &g_array_index(open, struct open_interval, open->len - 1);
        if (inner->start <= event->start && event->start <= inner->end) {
            add_event(adder, event, inner->label);
            return;
        }
    }
    add_event(adder, event, TOP_LEVEL);
}

static bool add_profile(void *context, struct profile *profile, GError **error)
{
    static const struct visitor visitor = {
        .prepare = add_threads, .enter = add_interval, .point = add_instant};
    struct adder *adder = context;
    if (profile->cost_source != COSTS_OF_INTERVALS)
        return FAIL(error, ERROR_UNSUPPORTED,
                    "--sum needs intervals, but the costs of %s are %s; give --intervals for a "
                    "perf.data, or record scopes, or calls with mmrec --argument",
                    profile->name, cost_source_name(profile->cost_source));
    adder->profile = profile;
    g_ptr_array_set_size(adder->threads, 0);
    groups_begin_profile(adder->groups, profile);
    if (!walk_profile(profile, &visitor, adder, &(struct walk_totals){0}, error))
        return false;
    g_autofree char *subject = argument_sums_subject(adder->sums->options);
    return !adder->overflowed ||
           FAIL(error, EOVERFLOW,
                "%s of %s adds up to more than a signed 64-bit integer holds; choose other labels "
                "with --label or --exclude",
                subject, adder->overflowed);
}

#define COMPARE(left, right) (((left) > (right)) - ((left) < (right)))

static int compare_figures(const struct argument_sum *left, const struct argument_sum *right,
                           enum mmprof_sort sort)
{
    switch (sort) {
    case MMPROF_SORT_LABEL:
        return 0;
    case MMPROF_SORT_COUNT:
        return COMPARE(left->count, right->count);
    case MMPROF_SORT_MEAN:
        return COMPARE(left->mean, right->mean);
    case MMPROF_SORT_MIN:
        return COMPARE(left->min, right->min);
    case MMPROF_SORT_MAX:
        return COMPARE(left->max, right->max);
    default:
        return COMPARE(left->sum, right->sum);
    }
}

static int compare_rows(const void *left_row, const void *right_row, void *context)
{
    const struct argument_sums *sums = context;
    const struct argument_sum *left = left_row, *right = right_row;
    int order = compare_figures(right, left, sums->options->summary.sort);
    order = order ? order : groups_compare(&left->keys, &right->keys);
    return order ? order : g_strcmp0(left->caller, right->caller);
}

/* A row with no integer is left out, but its events count as `without` if its label has some. */
static void choose_rows(struct adder *adder, const struct names *labels)
{
    struct argument_sums *sums = adder->sums;
    const struct row_key *keys = (const void *)adder->keys->data;
    bool *have_integers = g_new0(bool, names_count(labels));
    for (unsigned i = 0; i < sums->rows->len; i++)
        have_integers[keys[i].label] |= row_at(sums, i)->count > 0;
    unsigned kept = 0;
    for (unsigned i = 0; i < sums->rows->len; i++) {
        struct argument_sum row = *row_at(sums, i);
        sums->without += have_integers[keys[i].label] ? row.without : 0;
        if (!row.count)
            continue;
        groups_name_item(adder->groups, keys[i].group, sums->texts, &row.keys);
        if (sums->options->is_by_caller)
            row.caller =
                keys[i].caller == TOP_LEVEL ? TOP_LEVEL_TEXT : names_text(labels, keys[i].caller);
        row.mean = (double)row.sum / (double)row.count;
        *row_at(sums, kept++) = row;
    }
    g_free(have_integers);
    g_array_set_size(sums->rows, kept);
    g_array_sort_with_data(sums->rows, compare_rows, sums);
    const size_t top = sums->options->summary.top;
    if (top && top < kept)
        g_array_set_size(sums->rows, (unsigned)top);
    sums->omitted_rows = kept - sums->rows->len;
}

static void free_array(void *array)
{
    g_array_unref(array);
}

bool argument_sums_init(struct argument_sums *sums, struct inputs *inputs,
                        const struct argument_sum_options *options, GError **error)
{
    *sums = (struct argument_sums){options,
                                   .rows = g_array_new(false, true, sizeof(struct argument_sum)),
                                   .texts = g_string_chunk_new(4096)};
    g_autoptr(GArray) keys = g_array_new(false, false, sizeof(struct row_key));
    g_autoptr(GPtrArray) threads = g_ptr_array_new_with_free_func(free_array);
    struct adder adder = {sums,
                          .groups = groups_create(options->summary.group_by | MMPROF_BY_LABEL),
                          .keys = keys, .threads = threads};
    label_filter_init(&adder.filter, &inputs->catalog.labels, options->summary.labels,
                      options->summary.excluded_labels);
    const bool is_added = inputs_visit(inputs, add_profile, &adder, error);
    sums->data_quality = inputs->data_quality;
    /* What a bounded recording has added up has no arguments. */
    sums->data_quality.lacks_totals |= sums->data_quality.summed || sums->data_quality.overwritten;
    if (is_added)
        choose_rows(&adder, &inputs->catalog.labels);
    pair_map_clear(&adder.numbers);
    label_filter_finish(&adder.filter);
    groups_destroy(adder.groups);

    g_autofree char *subject = argument_sums_subject(options);
    return is_added && (sums->rows->len ||
                        FAIL(error, ERROR_NOTHING_THERE,
                             "no chosen interval or instant has an integer as %s; record one with "
                             "MMREC_SCOPE_NUMBER or mmrec --argument GLOB=arg1:u64, and see them "
                             "with mmprof dump",
                             subject));
}

void argument_sums_finish(struct argument_sums *sums)
{
    g_array_unref(sums->rows);
    g_string_chunk_free(sums->texts);
}

char *argument_sums_subject(const struct argument_sum_options *options)
{
    return options->position ? g_strdup_printf("argument %" PRIu64, options->position)
                             : g_strconcat("the argument ", options->name, NULL);
}
