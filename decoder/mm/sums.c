#include "decoder/mm/sums.h"

#include <math.h>

#include "decoder/model/sums.h"

/* About 146 years. It keeps the sum of any two figures within 64 bits. */
#define LARGEST_FIGURE (UINT64_C(1) << 62)

struct sums_reader {
    struct mm_labels *labels;
    struct profile *profile;
    struct profile_sums *sums;
    struct thread_sums *thread; /* or NULL before the first */
    GArray *places;             /* by a node's number less 1: its place in `stacks` from 1, or 0 */
    uint32_t label;             /* of the buckets to come, or MM_NO_LABEL */
    uint64_t bucketed;          /* calls */
};

static uint32_t intern_kind(const struct sums_reader *reader, const char *name,
                            enum value_meaning meaning)
{
    return catalog_intern_kind(reader->profile->catalog,
                               &(struct kind){.name = name, .value_meaning = meaning});
}

static bool are_small(const uint64_t *numbers, size_t first, size_t end)
{
    for (; first < end; first++)
        if (numbers[first] > LARGEST_FIGURE)
            return false;
    return true;
}

static bool add_count(uint64_t *total, uint64_t count)
{
    *total = sum_or_most(*total, count);
    return *total <= LARGEST_FIGURE;
}

static bool take_thread(struct sums_reader *reader, const uint64_t *numbers)
{
    if (numbers[0] > UINT32_MAX || !are_small(numbers, 1, 3))
        return false;
    reader->thread = profile_sums_add_thread(
        reader->sums, profile_intern_thread(reader->profile, (uint32_t)numbers[0]));
    reader->thread->begin = numbers[1];
    reader->thread->span = numbers[2];
    reader->sums->begin = MIN(reader->sums->begin, numbers[1]);
    reader->label = MM_NO_LABEL;
    g_array_set_size(reader->places, 0);
    return true;
}

static bool take_stack(struct sums_reader *reader, enum mm_sum_type type, const uint64_t *numbers)
{
    GArray *stacks = reader->thread->stacks;
    const uint64_t parent = numbers[1];
    if (parent > reader->places->len || !are_small(numbers, 2, 6) || !are_small(numbers, 7, 9))
        return false;
    struct stack_sum stack = {
        .type = type,
        .label = mm_labels_find(reader->labels, numbers[0]),
        .parent = parent ? g_array_index(reader->places, uint32_t, parent - 1) : 0,
        .calls = numbers[2],
        .unfinished = MIN(numbers[3], numbers[2]),
        .total = numbers[4],
        .cut = numbers[5],
        .least = numbers[6],
        .most = numbers[7],
        .early = numbers[8],
    };
    if (parent && (type != MM_SUM_STACK || !stack.parent ||
                   g_array_index(stacks, struct stack_sum, stack.parent - 1).type != MM_SUM_STACK))
        return false;
    /* A call that ends as a period does may leave its extremes in the period before. */
    if (stack.least > stack.most)
        stack.least = stack.most = stack.total / MAX(stack.calls, 1);
    reader->sums->has_cut_stacks |= type != MM_SUM_STACK && stack.calls;
    g_array_append_val(stacks, stack);
    g_array_append_vals(reader->places, &stacks->len, 1);
    return add_count(&reader->sums->calls, stack.calls);
}

static bool take_points(struct sums_reader *reader, enum mm_sum_type type, const uint64_t *numbers)
{
    g_array_append_vals(reader->places, &(uint32_t){0}, 1);
    if (numbers[1] == 0)
        return true;
    struct point_sum points = {
        .type = type,
        .label = mm_labels_find(reader->labels, numbers[0]),
        .kind = type == MM_SUM_COUNTS
                    ? intern_kind(reader, MM_KIND_COUNT, VALUE_AMOUNT)
                    : intern_kind(reader, type == MM_SUM_VALUES ? MM_KIND_VALUE : MM_KIND_INSTANT,
                                  VALUE_LEVEL),
        .count = numbers[1],
        .least = (int64_t)(numbers[3] ^ MM_SIGN_BIT),
        .most = (int64_t)(numbers[4] ^ MM_SIGN_BIT),
        .last = (int64_t)numbers[5],
        .last_time = MIN(numbers[6], LARGEST_FIGURE),
    };
    if (type == MM_SUM_COUNTS)
        points.amount = (int64_t)numbers[2];
    if (type == MM_SUM_VALUES)
        memcpy(&points.level_sum, &numbers[2], sizeof points.level_sum);
    if (points.least > points.most)
        points.least = points.most = points.last;
    g_array_append_val(reader->thread->points, points);
    return isfinite(points.level_sum) && fabs(points.level_sum) <= 0x1p64 * (double)points.count &&
           (type == MM_SUM_COUNTS ? points.count <= LARGEST_FIGURE
                                  : add_count(&reader->sums->points, points.count));
}

static bool take_bucket(struct sums_reader *reader, const uint64_t *numbers)
{
    if (reader->label == MM_NO_LABEL || numbers[0] >= MM_BUCKET_COUNT)
        return false;
    const struct duration_bucket bucket = {reader->label, mm_bucket_middle(numbers[0]), numbers[1]};
    g_array_append_val(reader->thread->buckets, bucket);
    return add_count(&reader->bucketed, bucket.calls);
}

static bool take_record(struct sums_reader *reader, enum mm_sum_type type, const uint64_t *numbers)
{
    if (type == MM_SUM_THREAD || !reader->thread)
        return type == MM_SUM_THREAD && take_thread(reader, numbers);
    if (type == MM_SUM_LABEL) {
        reader->label = mm_labels_find(reader->labels, numbers[0]);
        return true;
    }
    return type == MM_SUM_BUCKET    ? take_bucket(reader, numbers)
           : type < MM_SUM_INSTANTS ? take_stack(reader, type, numbers)
                                    : take_points(reader, type, numbers);
}

static bool take_records(struct sums_reader *reader, const char *text)
{
    while (*text && !reader->profile->error) {
        uint64_t type, numbers[MM_LONGEST_SUM_RECORD] = {0};
        if (!(text = mm_unpack_number(text, &type)) || type >= MM_SUM_TYPE_COUNT)
            return false;
        for (size_t i = 0; i < mm_sum_record_length((enum mm_sum_type)type); i++)
            if (!(text = mm_unpack_number(text, &numbers[i])))
                return false;
        if (!take_record(reader, (enum mm_sum_type)type, numbers))
            return false;
    }
    return true;
}

/* Gives the records of each string, the last string first. Strings that do not overlap cannot be
 * longer than their stream. */
static bool gather_texts(struct mm_strings *strings, uint64_t id, GPtrArray *texts)
{
    uint64_t room = strings->file->sizes[MM_STREAM_STRINGS];
    while (id) {
        uint64_t previous;
        const char *records = NULL;
        if (mm_strings_expand_name(strings, id, MM_EXPAND_ALL))
            records = mm_unpack_number(strings->text->str, &previous);
        if (!records || previous >= id || strings->text->len > room)
            return false;
        room -= strings->text->len;
        g_ptr_array_add(texts, g_strdup(records));
        id = previous;
    }
    return true;
}

static int compare_labels(const void *left_bucket, const void *right_bucket)
{
    const struct duration_bucket *left = left_bucket, *right = right_bucket;
    return (left->label > right->label) - (left->label < right->label);
}

/* A thread that shares its sums has had them from its start, and so keeps its 0. */
static void note_detail_ends(const struct profile *profile, const struct profile_sums *sums)
{
    for (unsigned i = 0; i < sums->threads->len; i++)
        profile_thread(profile, profile_sums_thread(sums, i)->thread)->detail_end = UINT64_MAX;
    for (unsigned i = 0; i < sums->threads->len; i++) {
        const struct thread_sums *own = profile_sums_thread(sums, i);
        struct thread *thread = profile_thread(profile, own->thread);
        thread->detail_end = MIN(thread->detail_end, own->begin);
    }
}

static const char *find_kind(const struct profile *profile)
{
    const char *stated = profile_find_fact(profile, FACT_SUMMED_KIND);
    return stated                                    ? stated
           : profile_find_fact(profile, FACT_PROBES) ? MM_KIND_FUNCTION
                                                     : MM_KIND_SCOPE;
}

void mm_sums_read(struct mm_labels *labels, uint64_t id, bool is_whole)
{
    struct mm_file *file = labels->strings->file;
    struct profile *profile = file->profile;
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) places = g_array_new(false, false, sizeof(uint32_t));
    struct sums_reader reader = {labels, profile, profile_sums_create(), .places = places};
    struct profile_sums *sums = reader.sums;
    bool is_read = gather_texts(labels->strings, id, texts);
    for (unsigned i = texts->len; is_read && i--;)
        is_read = take_records(&reader, texts->pdata[i]);
    if (!is_read) {
        mm_file_report_damage(file, "its sums are unreadable, and left out");
        profile_sums_destroy(sums);
        return;
    }
    for (unsigned i = 0; i < sums->threads->len; i++)
        g_array_sort(profile_sums_thread(sums, i)->buckets, compare_labels);
    /* The figures of a running thread are not all from one moment. */
    if (reader.bucketed + sums->threads->len < sums->calls / 2)
        profile_warn(profile, "the sums ran out of room, so percentiles leave out most calls");
    sums->kind = intern_kind(&reader, find_kind(profile), VALUE_LEVEL);
    note_detail_ends(profile, sums);
    sums->is_whole = is_whole;
    profile->sums = sums;
    profile->has_events |= sums->calls || sums->points;
}
