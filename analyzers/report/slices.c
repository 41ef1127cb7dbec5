#include "analyzers/report/slices.h"

#include "analyzers/costs/corrections.h"
#include "decoder/input/timeline.h"

enum {
    MOST_SLICES = 4096,
    FEWEST_SLICES = 4,
};

/* An event, or several of one stack within one slice. */
struct timed_cost {
    uint64_t start;
    uint64_t end;
    uint64_t slice_start;
    uint64_t cost; /* an interval's takes in what it nests */
    uint64_t count;
    uint64_t self; /* of hooked calls, as are the next two */
    uint64_t overhead;
    uint64_t child_calls;
    uint32_t stack;
    uint32_t thread; /* 0, unless the record tells how long its thread lasted or is hooked */
};

struct open_interval {
    uint64_t child_calls;
    uint64_t free_until; /* the start of the child that was entered last */
    uint64_t missing;    /* the part of its self cost in which events are missing */
};

struct sliced_thread {
    struct hook_cost hook_cost;
    uint32_t overhead_stack;
    uint64_t fraction; /* for hook_cost_take() */
    GArray *open;      /* of struct open_interval, by depth */
};

struct slicer {
    struct stack_interner interner;
    struct timeline timeline;
    GArray *records;
    GArray *latest;  /* by stack: the index of a record that may take more, plus 1; or 0 */
    GArray *threads; /* of struct sliced_thread, as far as some need corrections */
    unsigned limit;
    uint64_t width; /* 0 while each event is a record */
    uint64_t last_time;
    uint64_t offset;       /* of the profile that is being read */
    uint32_t first_thread; /* likewise; threads are numbered through all profiles, from 1 */
    uint64_t complete_until;
    bool has_overwritten;
    bool has_untimed_costs;
    bool is_abandoned;
};

static struct timed_cost *record_at(const struct slicer *slicer, unsigned index)
{
    return &g_array_index(slicer->records, struct timed_cost, index);
}

/* Whether the record starts and ends in the slice. */
static bool lies_in(const struct timed_cost *record, uint64_t slice_start, uint64_t width)
{
    return record->start - slice_start < width && record->end - slice_start <= width;
}

static inline bool merge(struct timed_cost *sum, const struct timed_cost *more, uint64_t width)
{
    if (sum->thread != more->thread || !lies_in(more, sum->slice_start, width))
        return false;
    sum->start = MIN(sum->start, more->start);
    sum->end = MAX(sum->end, more->end);
    sum->cost += more->cost;
    sum->count += more->count;
    sum->self += more->self;
    sum->overhead += more->overhead;
    sum->child_calls += more->child_calls;
    return true;
}

static inline void add_record(struct slicer *slicer, const struct timed_cost *record)
{
    if (G_UNLIKELY(record->stack >= slicer->latest->len))
        g_array_set_size(slicer->latest, record->stack + 1);
    unsigned *latest = &g_array_index(slicer->latest, unsigned, record->stack);
    if (*latest && merge(record_at(slicer, *latest - 1), record, slicer->width))
        return;
    g_array_append_vals(slicer->records, record, 1);
    if (!slicer->width)
        return;
    struct timed_cost *added = record_at(slicer, slicer->records->len - 1);
    added->slice_start = added->start - added->start % slicer->width;
    if (lies_in(added, added->slice_start, slicer->width))
        *latest = slicer->records->len;
}

static int compare_records(const void *left_record, const void *right_record)
{
    const struct timed_cost *left = left_record, *right = right_record;
    if (left->thread != right->thread)
        return left->thread < right->thread ? -1 : 1;
    return (left->start > right->start) - (left->start < right->start);
}

/* The records are sorted, so those of one stack and slice follow each other. */
static void merge_again(struct slicer *slicer)
{
    g_autoptr(GArray) records = slicer->records;
    slicer->records = g_array_sized_new(false, false, sizeof(struct timed_cost), records->len);
    g_array_set_size(slicer->latest, 0);
    for (unsigned i = 0; i < records->len; i++)
        add_record(slicer, &g_array_index(records, struct timed_cost, i));
}

/* A width is a power of ten times a power of two, so that ranges have round edges. */
static void fit_to_limit(struct slicer *slicer)
{
    g_array_sort(slicer->records, compare_records);
    if (slicer->records->len <= slicer->limit)
        return;
    uint64_t first_time = slicer->last_time;
    for (unsigned i = 0; i < slicer->records->len; i++)
        first_time = MIN(first_time, record_at(slicer, i)->start);
    /* A flight recorder's events may be a tiny part of its time, so it starts at a microsecond. */
    const uint64_t span = MIN(slicer->last_time - first_time,
                              slicer->has_overwritten ? UINT64_C(1000) * MOST_SLICES : UINT64_MAX);
    if (!slicer->width)
        for (slicer->width = 1; slicer->width <= span / MOST_SLICES / 10;)
            slicer->width *= 10;
    while (slicer->width < span / MOST_SLICES)
        slicer->width *= 2;
    for (merge_again(slicer); slicer->records->len > slicer->limit; merge_again(slicer)) {
        slicer->is_abandoned = slicer->width >= slicer->last_time / FEWEST_SLICES;
        if (slicer->is_abandoned)
            return;
        slicer->width *= 2;
    }
}

static inline void add_cost(struct slicer *slicer, struct timed_cost record)
{
    record.start += slicer->offset;
    record.end += slicer->offset;
    slicer->last_time = MAX(slicer->last_time, record.end);
    if (G_UNLIKELY(slicer->is_abandoned))
        return;
    add_record(slicer, &record);
    if (G_UNLIKELY(slicer->records->len > 2 * slicer->limit))
        fit_to_limit(slicer);
}

static inline void enter_interval(struct slicer *slicer, struct frame *frame)
{
    frame->note = stack_interner_push(
        &slicer->interner, frame->depth == 1 ? slicer->interner.program : frame_parent(frame)->note,
        frame->event.label);
}

static inline struct timed_cost make_record(const struct slicer *slicer, const struct frame *frame)
{
    const struct event *event = &frame->event;
    const struct kind *kind = catalog_kind(slicer->interner.profile->catalog, event->kind);
    return (struct timed_cost){event->start,
                               event->end,
                               .cost = frame_duration(frame),
                               .count = !kind->is_overhead,
                               .stack = frame->note,
                               .thread =
                                   frame->depth == 1 ? slicer->first_thread + event->thread : 0};
}

static void add_interval(void *context, struct frame *frame)
{
    enter_interval(context, frame);
    add_cost(context, make_record(context, frame));
}

/* Intervals that need corrections. */

static struct sliced_thread *thread_at(const struct slicer *slicer, uint32_t number)
{
    return &g_array_index(slicer->threads, struct sliced_thread, number);
}

static uint32_t push_label(struct slicer *slicer, uint32_t parent, const char *label)
{
    return stack_interner_push(&slicer->interner, parent,
                               names_intern(&slicer->interner.profile->catalog->labels, label));
}

static bool add_threads(void *context, GError **error G_GNUC_UNUSED)
{
    struct slicer *slicer = context;
    const struct profile *profile = slicer->interner.profile;
    g_array_set_size(slicer->threads, MAX(slicer->threads->len, slicer->first_thread));
    while (slicer->threads->len < slicer->first_thread + profile->threads->len) {
        const struct sliced_thread thread = {
            profile->hook_cost,
            profile->hook_cost.inside
                ? push_label(slicer, slicer->interner.program, MM_FRAME_OVERHEAD)
                : NO_STACK,
            .open = g_array_new(false, true, sizeof(struct open_interval))};
        g_array_append_val(slicer->threads, thread);
    }
    return true;
}

static void finish_thread(void *thread)
{
    g_clear_pointer(&((struct sliced_thread *)thread)->open, g_array_unref);
}

/* Adds the part of a frame's gap that lies between `from` and the child that was entered last. */
static void add_gap(struct slicer *slicer, const struct frame *frame, struct open_interval *open,
                    uint64_t from)
{
    const struct profile *profile = slicer->interner.profile;
    const struct gap gap = profile_find_gap(profile, &frame->event);
    const uint64_t start = MAX(gap.start, from), end = MIN(gap.end, open->free_until);
    if (start >= end)
        return;
    open->missing += end - start;
    add_cost(
        slicer,
        (struct timed_cost){
            start, end, .cost = end - start,
            .stack = push_label(slicer, frame->note, profile_name_gaps(profile)),
            .thread = profile->hook_cost.inside ? slicer->first_thread + frame->event.thread : 0});
}

static void enter_corrected(void *context, struct frame *frame)
{
    struct slicer *slicer = context;
    GArray *all = thread_at(slicer, slicer->first_thread + frame->event.thread)->open;
    g_array_set_size(all, MAX(all->len, frame->depth + 1));
    struct open_interval *open = &g_array_index(all, struct open_interval, frame->depth);
    if (frame->depth > 1)
        add_gap(slicer, frame_parent(frame), open - 1, frame->event.end);
    open[-1].free_until = frame->event.start;
    open[-1].child_calls++;
    *open = (struct open_interval){.free_until = frame->event.end};
    enter_interval(slicer, frame);
}

static void leave_corrected(void *context, const struct frame *frame)
{
    struct slicer *slicer = context;
    const uint32_t number = slicer->first_thread + frame->event.thread;
    struct sliced_thread *thread = thread_at(slicer, number);
    struct open_interval *open = &g_array_index(thread->open, struct open_interval, frame->depth);
    add_gap(slicer, frame, open, frame->event.start);
    struct timed_cost record = make_record(slicer, frame);
    if (thread->hook_cost.inside) {
        record.thread = number;
        record.self = frame->self - MIN(frame->self, open->missing);
        record.child_calls = open->child_calls;
        record.overhead = hook_cost_take(&thread->hook_cost, 1, open->child_calls, record.self,
                                         &thread->fraction);
    }
    add_cost(slicer, record);
}

/* Other costs, and whole profiles. */

static void add_sample(void *context, const struct event *event)
{
    struct slicer *slicer = context;
    slicer->has_untimed_costs |= event->is_untimed;
    if (event->is_untimed)
        return;
    const uint64_t end = sum_or_most(event->start, event->is_wait ? event->weight : 0);
    add_cost(slicer,
             (struct timed_cost){event->start, end, .cost = event->weight, .count = event->count,
                                 .stack = stack_interner_find(&slicer->interner, event)});
}

static void add_thread_totals(struct slicer *slicer, const struct profile *profile)
{
    for (uint32_t number = 0; number < profile->threads->len; number++) {
        const struct thread *thread = profile_thread(profile, number);
        if (thread->has_total && !thread->is_excluded)
            add_cost(slicer, (struct timed_cost){thread->start, thread->end,
                                                 .stack = slicer->interner.program,
                                                 .thread = slicer->first_thread + number});
    }
}

static bool add_profile(void *context, struct profile *profile, GError **error)
{
    static const struct visitor of_intervals = {.enter = add_interval};
    static const struct visitor of_corrected = {
        .prepare = add_threads, .enter = enter_corrected, .leave = leave_corrected};
    static const struct visitor of_samples = {.sample = add_sample};
    struct slicer *slicer = context;
    const bool has_intervals = profile->cost_source == COSTS_OF_INTERVALS;
    const bool needs_corrections =
        has_intervals && (profile->sums || profile->overwritten || profile->hook_cost.inside);
    slicer->is_abandoned |= !unit_is_clock(&profile->unit) || profile->lacks_times;
    if (slicer->is_abandoned)
        return true;
    struct walk_totals totals = {0};
    slicer->offset = timeline_offset(&slicer->timeline, profile);
    stack_interner_begin_profile(&slicer->interner, profile);
    slicer->has_overwritten |= profile->overwritten > 0;
    slicer->complete_until =
        MIN(slicer->complete_until,
            profile->overwritten ? 0 : sum_or_most(slicer->offset, profile_detail_end(profile)));
    if (needs_corrections && profile->overwritten)
        profile_meet_threads(profile);
    if (!walk_profile(profile,
                      needs_corrections ? &of_corrected
                      : has_intervals   ? &of_intervals
                                        : &of_samples,
                      slicer, &totals, error))
        return false;
    if (has_intervals)
        add_thread_totals(slicer, profile);
    slicer->first_thread += profile->threads->len;
    return true;
}

static void write_hook_cost(struct payload *payload, const struct sliced_thread *thread)
{
    struct json_writer *json = &payload->json;
    json_writer_begin(json, "hooks", '[');
    json_writer_number(json, NULL, thread->hook_cost.inside);
    json_writer_number(json, NULL, thread->hook_cost.outside);
    payload_add_stack(payload, thread->overhead_stack);
    json_writer_end(json, ']');
}

/* Starts count from the start before, within each thread. */
static void write_records(struct payload *payload, const struct slicer *slicer)
{
    struct json_writer *json = &payload->json;
    json_writer_begin(json, NULL, '{');
    json_writer_number(json, "width", slicer->width);
    json_writer_flag(json, "lacksUntimedCosts", slicer->has_untimed_costs);
    if (slicer->complete_until != UINT64_MAX)
        json_writer_number(json, "completeUntil", slicer->complete_until);
    json_writer_begin(json, "threads", '[');
    for (unsigned i = 0; i < slicer->records->len;) {
        const uint32_t thread = record_at(slicer, i)->thread;
        const bool has_hooks =
            thread < slicer->threads->len && thread_at(slicer, thread)->hook_cost.inside;
        json_writer_begin(json, NULL, '{');
        if (has_hooks)
            write_hook_cost(payload, thread_at(slicer, thread));
        json_writer_begin(json, "records", '[');
        for (uint64_t time = 0; i < slicer->records->len && record_at(slicer, i)->thread == thread;
             i++) {
            const struct timed_cost *record = record_at(slicer, i);
            payload_add_stack(payload, record->stack);
            json_writer_number(json, NULL, record->start - time);
            json_writer_number(json, NULL, record->end - record->start);
            json_writer_number(json, NULL, record->cost);
            json_writer_number(json, NULL, record->count);
            time = record->start;
            if (!has_hooks)
                continue;
            json_writer_number(json, NULL, record->self);
            json_writer_number(json, NULL, record->overhead);
            json_writer_number(json, NULL, record->child_calls);
        }
        json_writer_end(json, ']');
        json_writer_end(json, '}');
    }
    json_writer_end(json, ']');
    json_writer_end(json, '}');
}

bool slices_write(struct payload *payload, struct inputs *inputs, unsigned limit, GError **error)
{
    struct slicer slicer = {.records = g_array_new(false, false, sizeof(struct timed_cost)),
                            .latest = g_array_new(false, true, sizeof(unsigned)),
                            .threads = g_array_new(false, true, sizeof(struct sliced_thread)),
                            .complete_until = UINT64_MAX,
                            .limit = limit,
                            .first_thread = 1};
    g_array_set_clear_func(slicer.threads, finish_thread);
    stack_interner_init(&slicer.interner, payload);
    const bool is_read = timeline_init(&slicer.timeline, inputs, error) &&
                         inputs_visit(inputs, add_profile, &slicer, error);
    if (!slicer.is_abandoned)
        fit_to_limit(&slicer);
    if (is_read && !slicer.is_abandoned) {
        g_array_sort(slicer.records, compare_records);
        write_records(payload, &slicer);
    } else {
        json_writer_text(&payload->json, NULL, NULL);
    }
    stack_interner_finish(&slicer.interner);
    g_array_unref(slicer.records);
    g_array_unref(slicer.latest);
    g_array_unref(slicer.threads);
    return is_read;
}
