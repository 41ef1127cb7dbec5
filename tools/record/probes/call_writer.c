#include "tools/record/probes/call_writer.h"

#include "counters/clock.h"
#include "recorder/lanes/profiler.h"
#include "recorder/store/excerpt.h"
#include "recorder/store/side_sums.h"
#include "tools/record/probes/nesting.h"
#include "tools/record/probes/summed_thread.h"

enum {
    MOST_VALUE_LABELS = 16384, /* further ones add up as MM_LABEL_OTHER */
    MOST_HELD_EVENTS = 8192,
    MOST_ROOTS = 1 << 16,
};

struct label {
    builder_text id;
    char text[];
};

struct open_call {
    uint64_t start;
    const char *name, *text;   /* of its PAIRED_BEGIN, until the thread adds up */
    const struct label *label; /* from then on */
};

struct written_thread {
    uint32_t id;
    GArray *open; /* of struct open_call */
    struct summed_thread sums;
    bool has_tried_sums;
    /* A stack needs its callers' labels. So the events inside a call whose label is its return
     * value are held back until it returns. */
    GArray *held;        /* of struct paired_event, which own their texts */
    GArray *held_begins; /* the places in `held` of those that are open */
    /* Where calls are estimated. */
    struct spill_array roots;
    GHashTable *ended_labels;
};

struct call_writer {
    struct builder *builder;
    struct mmrec_profiler *profiler;
    struct call_writer_options options;
    bool is_summing;
    uint64_t latest;
    GHashTable *threads; /* by id */
    GHashTable *labels;  /* by text */
    unsigned value_labels;
    GString *scratch;
};

static void destroy_thread(void *pointer)
{
    struct written_thread *thread = pointer;
    g_array_unref(thread->open);
    g_array_unref(thread->held);
    g_array_unref(thread->held_begins);
    spill_array_finish(&thread->roots);
    g_hash_table_unref(thread->ended_labels);
    g_free(thread);
}

struct call_writer *call_writer_create(struct builder *builder,
                                       const struct call_writer_options *options, int *failure)
{
    *failure = summed_threads_prepare(builder, options->ring_size, options->is_periodic);
    struct call_writer *writer = g_new(struct call_writer, 1);
    *writer = (struct call_writer){
        builder,
        builder_profiler(builder),
        *options,
        .is_summing = options->ring_size && !*failure,
        .threads = g_hash_table_new_full(NULL, NULL, NULL, destroy_thread),
        .labels = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
        .scratch = g_string_new(NULL),
    };
    return writer;
}

void call_writer_destroy(struct call_writer *writer)
{
    if (!writer)
        return;
    g_hash_table_unref(writer->threads);
    g_hash_table_unref(writer->labels);
    g_string_free(writer->scratch, TRUE);
    g_free(writer);
}

bool call_writer_is_summing(struct call_writer *writer)
{
    const struct mmrec_profiler *profiler = writer->profiler;
    writer->is_summing =
        writer->is_summing || writer->latest >= MMREC_LAST_DETAIL_TIME ||
        profiler->store.budget->spent >= mmrec_budget_for_detail(profiler->budget_size);
    return writer->is_summing;
}

uint64_t call_writer_ring_position(const struct call_writer *writer)
{
    return writer->profiler->ring.trades * writer->profiler->ring.chunk_size;
}

static struct written_thread *find_thread(struct call_writer *writer, uint32_t id)
{
    struct written_thread *thread = g_hash_table_lookup(writer->threads, GUINT_TO_POINTER(id));
    if (!thread) {
        thread = g_new(struct written_thread, 1);
        *thread = (struct written_thread){
            id,
            g_array_new(FALSE, FALSE, sizeof(struct open_call)),
            .held = g_array_new(FALSE, FALSE, sizeof(struct paired_event)),
            .held_begins = g_array_new(FALSE, FALSE, sizeof(guint)),
            .ended_labels = g_hash_table_new(NULL, NULL),
        };
        spill_array_init(&thread->roots, writer->options.spill, sizeof(struct span));
        g_hash_table_insert(writer->threads, GUINT_TO_POINTER(id), thread);
    }
    return thread;
}

static struct open_call pop_call(struct written_thread *thread)
{
    const struct open_call call =
        g_array_index(thread->open, struct open_call, thread->open->len - 1);
    g_array_set_size(thread->open, thread->open->len - 1);
    return call;
}

/* Events of their own */

static void write_in_detail(struct call_writer *writer, struct written_thread *thread,
                            const struct paired_event *paired)
{
    struct builder *builder = writer->builder;
    struct span span = {paired->start, paired->end};
    if (paired->type == PAIRED_BEGIN) {
        g_array_append_vals(thread->open,
                            &(struct open_call){span.start, paired->name, paired->text, NULL}, 1);
        return;
    }
    if (paired->type == PAIRED_OVERHEAD) {
        builder_add_overhead(builder, thread->id, span.start, span.end);
        return;
    }
    const struct builder_event event = {builder_intern(builder, paired->kind),
                                        builder_intern(builder, paired->text), thread->id};
    if (paired->type == PAIRED_INSTANT) {
        builder_add_instant(builder, &event, span.start);
        return;
    }
    if (paired->type == PAIRED_INTERVAL)
        pop_call(thread);
    if (writer->options.are_learned)
        nest(&thread->roots, &span);
    builder_add_interval(builder, &event, span.start, span.end, paired->is_unfinished);
}

/* Sums */

/* The label of a text. `name` is what it would be without a value in its place. */
static const struct label *find_label(struct call_writer *writer, const char *name,
                                      const char *text)
{
    const char *wanted = g_string_append_len(g_string_truncate(writer->scratch, 0), text,
                                             strchrnul(text, MM_ARGUMENT_SEPARATOR) - text)
                             ->str;
    struct label *label = g_hash_table_lookup(writer->labels, wanted);
    if (label)
        return label;
    if (strcmp(wanted, name) != 0) {
        if (writer->value_labels == MOST_VALUE_LABELS)
            return find_label(writer, MM_LABEL_OTHER, MM_LABEL_OTHER);
        writer->value_labels++;
    }
    label = g_malloc(sizeof *label + writer->scratch->len + 1);
    label->id = builder_intern(writer->builder, wanted);
    memcpy(label->text, wanted, writer->scratch->len + 1);
    g_hash_table_insert(writer->labels, label->text, label);
    return label;
}

static void start_sums(struct call_writer *writer, struct written_thread *thread, uint64_t now)
{
    thread->has_tried_sums = true;
    thread->roots.length = 0;
    struct summed_call *open = g_new(struct summed_call, thread->open->len);
    for (guint i = 0; i < thread->open->len; i++) {
        struct open_call *call = &g_array_index(thread->open, struct open_call, i);
        call->label = find_label(writer, call->name, call->text);
        open[i] = (struct summed_call){call->label->id, call->start};
    }
    summed_thread_init(&thread->sums, writer->builder, thread->id, now, open, thread->open->len);
    g_free(open);
}

/* Keeps the roots in fixed space. The oldest are joined in pairs that cover as much time. */
static void thin_out(struct spill_array *roots)
{
    struct span *spans = g_new(struct span, roots->length);
    const uint64_t count = roots->length;
    for (uint64_t i = 0; i < count; i++)
        spans[i] = *(const struct span *)spill_array_at(roots, i);
    roots->length = 0;
    for (uint64_t i = 0; i < count; i++) {
        if (i < count / 2) {
            spans[i + 1].start -= spans[i].end - spans[i].start;
            i++;
        }
        spill_array_append(roots, &spans[i]);
    }
    g_free(spans);
}

/* Returns the time of the calls inside the span. The roots have only what the sums have. */
static uint64_t nest_in_sums(struct written_thread *thread, struct span *span)
{
    span->start = MIN(MAX(span->start, summed_thread_earliest(&thread->sums)), span->end);
    const uint64_t covered = nest(&thread->roots, span).covered;
    if (thread->roots.length >= MOST_ROOTS)
        thin_out(&thread->roots);
    return covered;
}

static void add_estimate(struct written_thread *thread, struct summed_event *event,
                         const struct label *label)
{
    struct span span = {event->start, event->end};
    const uint64_t covered = nest_in_sums(thread, &span);
    event->start = span.start;
    event->end = span.end;
    summed_thread_add_estimate(&thread->sums, thread->open->len, event, covered,
                               !g_hash_table_add(thread->ended_labels, (void *)(uintptr_t)label));
}

static void add_up(struct call_writer *writer, struct written_thread *thread,
                   const struct paired_event *paired)
{
    struct summed_thread *sums = &thread->sums;
    const struct label *label = paired->type == PAIRED_INTERVAL
                                    ? pop_call(thread).label
                                    : find_label(writer, paired->name, paired->text);
    struct summed_event event = {
        builder_intern(writer->builder, paired->kind),
        label->id,
        strcmp(paired->text, label->text) ? paired->text : NULL,
        paired->start,
        paired->end,
        paired->is_unfinished,
    };
    if (paired->type == PAIRED_BEGIN)
        g_array_append_vals(thread->open, &(struct open_call){event.start, .label = label}, 1);
    if (!sums->lane) {
        builder_add_lost(writer->builder,
                         paired->type != PAIRED_BEGIN && paired->type != PAIRED_OVERHEAD);
        return;
    }
    summed_thread_set_lag(sums, paired->lag);
    if (paired->type == PAIRED_BEGIN) {
        summed_thread_begin(sums, thread->open->len - 1, &event);
    } else if (paired->type == PAIRED_OVERHEAD) {
        summed_thread_add_overhead(sums, &event);
    } else if (paired->type == PAIRED_INSTANT) {
        summed_thread_add_instant(sums, &event);
    } else if (paired->type == PAIRED_ESTIMATE) {
        add_estimate(thread, &event, label);
    } else {
        summed_thread_end(sums, thread->open->len, &event);
        if (writer->options.are_learned) {
            nest_in_sums(thread, &(struct span){event.start, event.end});
            g_hash_table_add(thread->ended_labels, (void *)(uintptr_t)label);
        }
    }
}

/* Calls that are still open add up under the labels that they began with. */
static void release_held(struct call_writer *writer, struct written_thread *thread, guint count)
{
    for (guint i = 0; i < count; i++) {
        const struct paired_event *event = &g_array_index(thread->held, struct paired_event, i);
        add_up(writer, thread, event);
        g_free((void *)(uintptr_t)event->text);
    }
    g_array_remove_range(thread->held, 0, count);
    guint *begins = (guint *)(void *)thread->held_begins->data, kept = 0;
    for (guint i = 0; i < thread->held_begins->len; i++)
        if (begins[i] >= count)
            begins[kept++] = begins[i] - count;
    g_array_set_size(thread->held_begins, kept);
}

/* How many events are held for the outermost open call alone. */
static guint count_outermost_held(const struct written_thread *thread)
{
    for (guint i = 1; i < thread->held_begins->len; i++) {
        const guint place = g_array_index(thread->held_begins, guint, i);
        if (g_array_index(thread->held, struct paired_event, place).is_labelled_at_end)
            return place;
    }
    return thread->held->len;
}

static void hold(struct call_writer *writer, struct written_thread *thread,
                 struct paired_event event)
{
    GArray *begins = thread->held_begins;
    if (event.type == PAIRED_BEGIN) {
        g_array_append_val(begins, thread->held->len);
    } else if (event.type == PAIRED_INTERVAL) {
        struct paired_event *begin = &g_array_index(thread->held, struct paired_event,
                                                    g_array_index(begins, guint, begins->len - 1));
        g_array_set_size(begins, begins->len - 1);
        g_free((void *)(uintptr_t)begin->text);
        begin->text = g_strdup(event.text);
    }
    event.text = g_strdup(event.text);
    g_array_append_val(thread->held, event);
    if (!begins->len || thread->held->len == MOST_HELD_EVENTS)
        release_held(writer, thread, count_outermost_held(thread));
}

static void end_thread(struct call_writer *writer, struct written_thread *thread, const char *name)
{
    const bool is_summing = call_writer_is_summing(writer);
    if (name && is_summing && !thread->has_tried_sums)
        start_sums(writer, thread, writer->latest);
    if (thread->sums.lane)
        summed_thread_finish(&thread->sums, name);
    else if (name && !is_summing)
        builder_name_thread(writer->builder, thread->id, 0, name);
    g_hash_table_remove(writer->threads, GUINT_TO_POINTER(thread->id));
}

static uint64_t count_from_origin(const struct call_writer *writer, uint64_t time)
{
    return MAX(time, writer->options.origin) - writer->options.origin;
}

void call_writer_take(struct call_writer *writer, const struct paired_event *paired)
{
    struct written_thread *thread = find_thread(writer, paired->thread);
    struct paired_event event = *paired;
    event.start = count_from_origin(writer, event.start);
    event.end = count_from_origin(writer, event.end);
    if (event.type == PAIRED_THREAD_END) {
        end_thread(writer, thread, event.text);
        return;
    }
    if (event.type == PAIRED_PROGRESS) {
        if (thread->sums.lane && !thread->held->len)
            summed_thread_advance(&thread->sums, event.end);
        return;
    }
    /* No learned probe sees an exception, so an inferred end is no news. */
    if (event.type == PAIRED_ESTIMATE || (writer->options.are_learned && event.is_unfinished)) {
        event.kind = MM_KIND_ESTIMATED;
        event.is_unfinished = false;
    }
    writer->latest = MAX(writer->latest, event.end);
    if (!call_writer_is_summing(writer)) {
        write_in_detail(writer, thread, &event);
        return;
    }
    if (!thread->has_tried_sums)
        start_sums(writer, thread, event.type == PAIRED_OVERHEAD ? event.start : event.end);
    if (thread->held->len || (event.type == PAIRED_BEGIN && event.is_labelled_at_end))
        hold(writer, thread, event);
    else
        add_up(writer, thread, &event);
}

/* A thread's clock lags inside its outermost call, so the next period starts at the slowest. */
int call_writer_save(struct call_writer *writer, const char *folder, bool is_period, uint64_t now)
{
    struct mmrec_side_ring *ring = writer->profiler->ring.side;
    if (!ring)
        return 0;
    uint64_t reached = count_from_origin(writer, now);
    GHashTableIter threads;
    g_hash_table_iter_init(&threads, writer->threads);
    for (void *pointer; g_hash_table_iter_next(&threads, NULL, &pointer);) {
        struct written_thread *thread = pointer;
        if (!is_period && thread->held->len > 1)
            release_held(writer, thread, thread->held->len);
        if (thread->held->len)
            reached = MIN(reached, g_array_index(thread->held, struct paired_event, 0).start);
        if (thread->sums.lane && thread->open->len)
            reached = MIN(reached, summed_thread_now(&thread->sums));
    }
    if (mmrec_word_get(&ring->replayed_until))
        mmrec_word_set(&ring->replayed_until, MAX(reached, 1));
    return mmrec_excerpt_write(&writer->profiler->store, folder,
                               is_period ? MMREC_FOR_PERIOD : MMREC_FOR_SNAPSHOT, 0);
}
