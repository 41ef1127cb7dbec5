#include "tools/record/ended/interval_totals.h"

#include "analyzers/costs/walk.h"
#include "analyzers/edit/sums_copier.h"
#include "decoder/base/pair_map.h"
#include "decoder/input/inputs.h"

enum {
    MOST_THREAD_NAMES = 32, /* each takes a walk of its own */
    MOST_LABELS = 1 << 16,
    MOST_STACKS = 1 << 18,
};

/* A frame's note is the place of its stack from 1, or this for MM_FRAME_CUT. */
#define CUT_NOTE UINT32_MAX

/* Until the totals are written, a stack's `cut` is its total less its self cost. */
struct named_thread {
    char *name;
    struct thread_sums *sums;
    struct pair_map stacks;  /* by parent and label; a cut one has CUT_NOTE less its type */
    struct pair_map buckets; /* by label and bucket */
    struct pair_map points;  /* by type and label */
};

struct interval_totals {
    struct catalog *catalog;
    struct profile_sums *sums;
    struct named_thread threads[MOST_THREAD_NAMES + 1];
    unsigned thread_count;
    GHashTable *labels; /* the set of those that add up as themselves */
    uint32_t cut_label, other_label;
    unsigned stack_count;
    uint64_t added_threads; /* that have intervals */

    /* Of the walk in hand. */
    struct named_thread *thread;
    uint64_t offset;
};

struct interval_totals *interval_totals_create(struct catalog *catalog)
{
    struct interval_totals *totals = g_new(struct interval_totals, 1);
    *totals = (struct interval_totals){
        catalog, profile_sums_create(), .labels = g_hash_table_new(NULL, NULL),
        .cut_label = names_intern(&catalog->labels, MM_FRAME_CUT),
        .other_label = names_intern(&catalog->labels, MM_LABEL_OTHER)};
    const uint32_t own[] = {totals->cut_label, names_intern(&catalog->labels, MM_FRAME_OVERHEAD)};
    for (size_t i = 0; i < G_N_ELEMENTS(own); i++)
        g_hash_table_add(totals->labels, GUINT_TO_POINTER(own[i]));
    return totals;
}

void interval_totals_destroy(struct interval_totals *totals)
{
    for (unsigned i = 0; i < totals->thread_count; i++) {
        g_free(totals->threads[i].name);
        pair_map_clear(&totals->threads[i].stacks);
        pair_map_clear(&totals->threads[i].buckets);
        pair_map_clear(&totals->threads[i].points);
    }
    profile_sums_destroy(totals->sums);
    g_hash_table_unref(totals->labels);
    g_free(totals);
}

/* The place from 1 of a pair's element, which starts as a copy of `blank`. */
static uint32_t find_place(struct pair_map *places, uint32_t first, uint32_t second,
                           GArray *elements, const void *blank)
{
    uint32_t place = pair_map_find(places, first, second);
    if (!place)
        pair_map_add(places, first, second, place = g_array_append_vals(elements, blank, 1)->len);
    return place;
}

static uint32_t admit_label(const struct interval_totals *totals, uint32_t label)
{
    void *key = GUINT_TO_POINTER(label);
    if (g_hash_table_size(totals->labels) < MOST_LABELS)
        g_hash_table_add(totals->labels, key);
    return g_hash_table_contains(totals->labels, key) ? label : totals->other_label;
}

static void relabel(void *totals, struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        batch->events[i].label = admit_label(totals, batch->events[i].label);
}

/* Intervals */

static struct stack_sum *stack_at(const struct thread_sums *sums, uint32_t place)
{
    return &g_array_index(sums->stacks, struct stack_sum, place - 1);
}

static void enter(void *context, struct frame *frame)
{
    struct interval_totals *totals = context;
    struct named_thread *thread = totals->thread;
    const uint32_t label = frame->event.label;
    const uint32_t parent = frame->depth > 1 ? frame_parent(frame)->note : 0;
    if (!parent && label == totals->cut_label) {
        frame->note = CUT_NOTE;
        return;
    }
    if ((frame->note = pair_map_find(&thread->stacks, parent, label)))
        return;
    const bool is_cut = parent == CUT_NOTE || totals->stack_count == MOST_STACKS ||
                        (parent && stack_at(thread->sums, parent)->type != MM_SUM_STACK);
    const enum mm_sum_type cut_type = frame->is_recursive ? MM_SUM_CUT_RECURSIVE : MM_SUM_CUT;
    const struct stack_sum blank = {is_cut ? cut_type : MM_SUM_STACK, label, is_cut ? 0 : parent,
                                    .least = UINT64_MAX};
    frame->note = find_place(&thread->stacks, is_cut ? CUT_NOTE - cut_type : parent, label,
                             thread->sums->stacks, &blank);
    totals->stack_count += !is_cut;
}

static void leave_sum(void *context, const struct frame *frame, const struct call_sum *sum)
{
    struct named_thread *thread = ((struct interval_totals *)context)->thread;
    if (frame->note == CUT_NOTE)
        return;
    struct stack_sum *stack = stack_at(thread->sums, frame->note);
    const uint64_t duration = frame_duration(frame);
    stack->calls += sum->calls;
    stack->unfinished += sum->unfinished;
    stack->total += duration;
    stack->cut += duration - MIN(frame->self, duration);
    if (sum->calls) {
        stack->least = MIN(stack->least, sum->least);
        stack->most = MAX(stack->most, sum->most);
    }
    for (size_t i = 0; i < sum->bucket_count; i++) {
        const struct duration_bucket *more = &sum->buckets[i];
        const uint32_t place = find_place(
            &thread->buckets, stack->label, (uint32_t)mm_bucket_of(more->duration),
            thread->sums->buckets, &(struct duration_bucket){stack->label, more->duration, 0});
        g_array_index(thread->sums->buckets, struct duration_bucket, place - 1).calls +=
            more->calls;
    }
}

static void leave(void *context, const struct frame *frame)
{
    const struct interval_totals *totals = context;
    const uint64_t duration = frame_duration(frame);
    const bool is_call = !catalog_kind(totals->catalog, frame->event.kind)->is_overhead;
    leave_sum(context, frame,
              &(struct call_sum){is_call, frame->event.is_unfinished, duration, duration,
                                 .buckets = &(struct duration_bucket){0, duration, 1},
                                 .bucket_count = is_call});
}

/* Instants, values and counts */

static void add_points(void *context, const struct point_sum *more)
{
    struct interval_totals *totals = context;
    struct named_thread *thread = totals->thread;
    const struct point_sum blank = {more->type, admit_label(totals, more->label),
                                    .least = INT64_MAX, .most = INT64_MIN};
    const uint32_t place =
        find_place(&thread->points, blank.type, blank.label, thread->sums->points, &blank);
    struct point_sum *sum = &g_array_index(thread->sums->points, struct point_sum, place - 1);
    if (!sum->count || more->last_time + totals->offset > sum->last_time) {
        sum->last = more->last;
        sum->last_time = more->last_time + totals->offset;
    }
    sum->count += more->count;
    if (__builtin_add_overflow(sum->amount, more->amount, &sum->amount))
        sum->amount = more->amount < 0 ? INT64_MIN : INT64_MAX;
    sum->level_sum += more->level_sum;
    sum->least = MIN(sum->least, more->least);
    sum->most = MAX(sum->most, more->most);
}

static void add_point(void *context, const struct event *event)
{
    const struct interval_totals *totals = context;
    struct point_sum one = {MM_SUM_INSTANTS, event->label, .count = 1, .last_time = event->start};
    if (event->type == EVENT_VALUE &&
        catalog_kind(totals->catalog, event->kind)->value_meaning == VALUE_AMOUNT) {
        one.type = MM_SUM_COUNTS;
        one.amount = event->value;
    } else if (event->type == EVENT_VALUE) {
        one.type = MM_SUM_VALUES;
        one.least = one.most = one.last = event->value;
        one.level_sum = (double)event->value;
    }
    add_points(context, &one);
}

/* Threads */

static unsigned find_thread(struct interval_totals *totals, const char *name)
{
    name = name ? name : MM_SHARED_THREAD_NAME;
    for (unsigned i = 0; i < totals->thread_count; i++)
        if (strcmp(totals->threads[i].name, name) == 0)
            return i;
    if (totals->thread_count >= MOST_THREAD_NAMES && strcmp(name, MM_SHARED_THREAD_NAME) != 0)
        return find_thread(totals, NULL);
    totals->threads[totals->thread_count].name = g_strdup(name);
    profile_sums_add_thread(totals->sums, 0)->begin = UINT64_MAX;
    return totals->thread_count++;
}

static uint64_t find_begin(const struct profile *profile)
{
    return profile->sums && profile->sums->threads->len ? profile->sums->begin : 0;
}

/* A walk's total has the gaps between the intervals, so it is the span of the walk's threads. */
bool interval_totals_add(struct interval_totals *totals, struct profile *profile, uint64_t offset,
                         GError **error)
{
    static const struct visitor visitor = {.relabel = relabel,
                                           .enter = enter,
                                           .leave = leave,
                                           .point = add_point,
                                           .leave_sum = leave_sum,
                                           .point_sum = add_points};
    const guint count = profile->threads->len;
    g_autoptr(GByteArray) names = g_byte_array_set_size(g_byte_array_new(), count);
    for (guint i = 0; i < count; i++)
        names->data[i] = (guint8)find_thread(totals, profile_thread(profile, i)->name);
    totals->added_threads += data_quality_of(profile).folded_threads;
    profile->has_excluded_threads = true;
    totals->offset = offset;
    for (unsigned name = 0; name < totals->thread_count; name++) {
        bool has_name = false;
        for (guint i = 0; i < count; i++) {
            profile_thread(profile, i)->is_excluded = names->data[i] != name;
            has_name |= names->data[i] == name;
        }
        if (!has_name)
            continue;
        totals->thread = &totals->threads[name];
        struct thread_sums *sums = totals->thread->sums = profile_sums_thread(totals->sums, name);
        struct walk_totals walked = {0};
        if (!walk_profile(profile, &visitor, totals, &walked, error))
            return false;
        sums->begin = MIN(sums->begin, offset + find_begin(profile));
        sums->span += walked.total;
        totals->added_threads += walked.threads;
    }
    return true;
}

static int compare_labels(const void *left_bucket, const void *right_bucket)
{
    const struct duration_bucket *left = left_bucket, *right = right_bucket;
    return (left->label > right->label) - (left->label < right->label);
}

void interval_totals_write(struct interval_totals *totals, struct builder *builder)
{
    struct label_filter all;
    label_filter_init(&all, &totals->catalog->labels, NULL, NULL);
    builder_text last = 0;
    uint64_t folded_threads = totals->added_threads;
    for (unsigned i = 0; i < totals->thread_count; i++) {
        struct thread_sums *sums = profile_sums_thread(totals->sums, i);
        if (!sums->stacks->len && !sums->points->len)
            continue;
        for (uint32_t place = 1; place <= sums->stacks->len; place++) {
            const struct stack_sum *stack = stack_at(sums, place);
            struct stack_sum *parent = stack->parent ? stack_at(sums, stack->parent) : NULL;
            if (parent)
                parent->cut -= MIN(parent->cut, stack->total);
        }
        folded_threads -= folded_threads && sums->stacks->len;
        g_array_sort(sums->buckets, compare_labels);
        const uint32_t id = builder_add_thread(builder, MM_FIRST_SHARED_THREAD + i);
        builder_name_thread(builder, id, 0, totals->threads[i].name);
        last = sums_copy(builder, &(struct profile){.catalog = totals->catalog}, sums, &all, id, 0,
                         last);
    }
    label_filter_finish(&all);
    builder_describe_number(builder, MM_FACT_SUMS, last);
    builder_describe_number(builder, MM_FACT_FOLDED_THREADS, folded_threads);
}
