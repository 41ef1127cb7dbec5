#include "tools/record/exact/counted_threads.h"

#include "recorder/format/format.h"

/* The translator names things by numbers, and struct labels maps those to the texts of one
 * profile. A text is stored when it is first needed. No builder_text is 0, so 0 means "not
 * stored yet". */

enum kind {
    KIND_SCOPE,
    KIND_FUNCTION,
    KIND_INSTANT,
    KIND_VALUE,
    KIND_COUNT,
    KIND_LIMIT,
};

struct scope_site {
    builder_text label;
    bool is_count;
    uint64_t total;
};

struct labels {
    struct counted_process *process;
    struct function_tables *files;
    builder_text kinds[KIND_LIMIT];
    GArray *sites;     /* of struct scope_site, by the translator's label less 1 */
    GArray *functions; /* of builder_text, by the label of a struct exact_function */
};

static void labels_init(struct labels *labels, struct counted_process *process,
                        struct function_tables *files)
{
    *labels = (struct labels){
        .process = process,
        .files = files,
        .sites = g_array_new(FALSE, FALSE, sizeof(struct scope_site)),
        .functions = g_array_new(FALSE, TRUE, sizeof(builder_text)),
    };
}

static void labels_finish(struct labels *labels)
{
    g_array_unref(labels->sites);
    g_array_unref(labels->functions);
}

static builder_text labels_text(struct labels *labels, const char *text)
{
    return builder_intern(counted_process_builder(labels->process), text);
}

static builder_text labels_kind(struct labels *labels, enum kind kind)
{
    static const char *const texts[KIND_LIMIT] = {
        [KIND_SCOPE] = MM_KIND_SCOPE,     [KIND_FUNCTION] = MM_KIND_FUNCTION,
        [KIND_INSTANT] = MM_KIND_INSTANT, [KIND_VALUE] = MM_KIND_VALUE,
        [KIND_COUNT] = MM_KIND_COUNT,
    };
    if (G_UNLIKELY(!labels->kinds[kind]))
        labels->kinds[kind] = labels_text(labels, texts[kind]);
    return labels->kinds[kind];
}

static void labels_add_site(struct labels *labels, const char *text)
{
    struct scope_site site = {.label = labels_text(labels, text)};
    g_array_append_val(labels->sites, site);
}

/* For a label that was never given, these return NULL and MM_INVALID_ID. */
static struct scope_site *labels_site(const struct labels *labels, uint32_t label)
{
    return label - 1 < labels->sites->len
               ? &g_array_index(labels->sites, struct scope_site, label - 1)
               : NULL;
}

static builder_text labels_function(struct labels *labels, uint32_t label)
{
    GArray *functions = labels->functions;
    if (label >= functions->len || !g_array_index(functions, builder_text, label)) {
        const char *name = function_tables_find_label(labels->files, label);
        if (!name)
            return MM_INVALID_ID;
        g_array_set_size(functions, MAX(functions->len, label + 1));
        g_array_index(functions, builder_text, label) = labels_text(labels, name);
    }
    return g_array_index(functions, builder_text, label);
}

/* The threads */

enum {
    /* Above any id of the system's, for threads that got the id of an earlier one. */
    FIRST_SPARE_ID = 1 << 30,
    LATER_THREADS = FIRST_SPARE_ID - 1, /* those that share their ledgers */
    MOST_THREADS = 1 << 22,             /* as many as there can be ids */
};

struct pending_interval {
    struct builder_event event;
    uint64_t start;
    uint64_t mark; /* a scope's serial number, or the depth of a function's frame */
    bool is_function;
};

struct decoded_thread {
    GArray *open; /* of struct pending_interval; NULL unless the thread is alive */
    uint64_t address;
    bool has_entered;
    struct thread_total total;
};

struct counted_threads {
    struct counted_process *process;
    struct labels labels;
    GArray *ledgers; /* of struct shared_address */
    GArray *all;     /* of struct decoded_thread, by the translator's number */
    GHashTable *thread_ids;
    const char *text; /* of the record that is being taken */
};

struct counted_threads *counted_threads_create(struct counted_process *process,
                                               struct function_tables *files)
{
    struct counted_threads *threads = g_new0(struct counted_threads, 1);
    threads->process = process;
    labels_init(&threads->labels, process, files);
    threads->ledgers = g_array_new(FALSE, FALSE, sizeof(struct shared_address));
    threads->all = g_array_new(FALSE, TRUE, sizeof(struct decoded_thread));
    threads->thread_ids = g_hash_table_new(NULL, NULL);
    return threads;
}

struct counted_threads *counted_threads_copy(const struct counted_threads *threads,
                                             struct counted_process *process)
{
    struct counted_threads *copy = counted_threads_create(process, threads->labels.files);
    g_array_append_vals(copy->ledgers, threads->ledgers->data, threads->ledgers->len);
    for (guint i = 0; i < threads->all->len; i++) {
        struct decoded_thread thread = g_array_index(threads->all, struct decoded_thread, i);
        thread.open =
            thread.open ? g_array_new(FALSE, FALSE, sizeof(struct pending_interval)) : NULL;
        g_array_append_val(copy->all, thread);
    }
    return copy;
}

void counted_threads_destroy(struct counted_threads *threads)
{
    for (guint i = 0; i < threads->all->len; i++)
        g_clear_pointer(&g_array_index(threads->all, struct decoded_thread, i).open, g_array_unref);
    labels_finish(&threads->labels);
    g_array_unref(threads->ledgers);
    g_array_unref(threads->all);
    g_hash_table_unref(threads->thread_ids);
    g_free(threads);
}

const GArray *counted_threads_ledgers(const struct counted_threads *threads)
{
    return threads->ledgers;
}

static struct builder_event make_event(struct counted_threads *threads,
                                       const struct decoded_thread *thread, enum kind kind,
                                       uint32_t label)
{
    struct labels *labels = &threads->labels;
    struct builder_event event = {labels_kind(labels, kind), MM_INVALID_ID, thread->total.thread};
    if (kind == KIND_FUNCTION)
        event.text = labels_function(labels, label);
    else if (!label)
        event.text = labels_text(labels, threads->text);
    else if (labels_site(labels, label))
        event.text = labels_site(labels, label)->label;
    return event;
}

static void begin_interval(struct counted_threads *threads, struct decoded_thread *thread,
                           bool is_function, const struct exact_event *event)
{
    if (G_UNLIKELY(!threads->process->has_intervals))
        counted_process_begin_intervals(threads->process);
    const struct pending_interval interval = {
        make_event(threads, thread, is_function ? KIND_FUNCTION : KIND_SCOPE, event->label),
        thread->total.end, event->value, is_function};
    g_array_append_val(thread->open, interval);
}

static void end_innermost(struct counted_threads *threads, struct decoded_thread *thread,
                          bool is_finished)
{
    const guint depth = thread->open->len - 1;
    const struct pending_interval *interval =
        &g_array_index(thread->open, struct pending_interval, depth);
    builder_add_interval(threads->process->builder, &interval->event, interval->start,
                         thread->total.end, !is_finished);
    g_array_set_size(thread->open, depth);
}

/* Cuts short whatever is still open inside the interval. The interval itself may have been cut
 * short in that way, or have begun before a fork. */
static void end_interval(struct counted_threads *threads, struct decoded_thread *thread,
                         bool is_function, uint64_t mark)
{
    for (guint depth = thread->open->len; depth--;) {
        const struct pending_interval *interval =
            &g_array_index(thread->open, struct pending_interval, depth);
        if (interval->is_function != is_function || interval->mark > mark)
            continue;
        while (interval->mark == mark && thread->open->len > depth)
            end_innermost(threads, thread, thread->open->len == depth + 1);
        return;
    }
}

static void start_thread(struct counted_threads *threads, struct decoded_thread *thread,
                         const struct exact_event *event)
{
    uint32_t id = event->label;
    if (g_hash_table_contains(threads->thread_ids, GUINT_TO_POINTER(id)))
        id = FIRST_SPARE_ID + g_hash_table_size(threads->thread_ids);
    g_hash_table_add(threads->thread_ids, GUINT_TO_POINTER(id));
    *thread = (struct decoded_thread){g_array_new(FALSE, FALSE, sizeof(struct pending_interval)),
                                      event->value, .total.thread = id};
}

static void end_thread(struct counted_threads *threads, struct decoded_thread *thread)
{
    while (thread->open->len)
        end_innermost(threads, thread, false);
    if (thread->has_entered)
        g_array_append_val(threads->process->totals, thread->total);
    else
        threads->process->startup += thread->total.end;
    g_clear_pointer(&thread->open, g_array_unref);
}

/* For the records about a thread that is alive. False for one that makes no sense. */
static bool take_event(struct counted_threads *threads, struct decoded_thread *thread,
                       enum exact_type type, const struct exact_event *record)
{
    struct counted_process *process = threads->process;
    struct builder_event event;
    struct scope_site *site;
    if (type == EXACT_LEDGER) {
        if (record->label)
            builder_name_thread(counted_process_builder(process), LATER_THREADS, 0,
                                "[later threads]");
        g_array_append_val(
            threads->ledgers,
            ((struct shared_address){record->value,
                                     record->label ? LATER_THREADS : thread->total.thread}));
        return true;
    }
    if (record->now < thread->total.end)
        return false;
    const uint64_t now = thread->total.end = record->now;

    switch (type) {
    case EXACT_SCOPE:
    case EXACT_FUNCTION:
        begin_interval(threads, thread, type == EXACT_FUNCTION, record);
        return true;
    case EXACT_SCOPE_LEFT:
    case EXACT_FUNCTION_LEFT:
        end_interval(threads, thread, type == EXACT_FUNCTION_LEFT, record->value);
        return true;
    case EXACT_INSTANT:
        event = make_event(threads, thread, KIND_INSTANT, record->label);
        builder_add_instant(process->builder, &event, now);
        return true;
    case EXACT_VALUE:
        event = make_event(threads, thread, KIND_VALUE, record->label);
        builder_add_value(process->builder, &event, (int64_t)record->value, now);
        return true;
    case EXACT_COUNT:
        if ((site = labels_site(&threads->labels, record->label))) {
            site->is_count = true;
            site->total += record->value;
        }
        return site;
    case EXACT_LOST:
        builder_add_lost(counted_process_builder(process), 1);
        return true;
    case EXACT_THREAD_NAME:
        if (!record->label || g_strcmp0(threads->text, process->kernel_name) != 0)
            builder_name_thread(counted_process_builder(process), thread->total.thread, 0,
                                threads->text);
        return true;
    case EXACT_THREAD_END:
        thread->total.has_ended = true;
        end_thread(threads, thread);
        return true;
    case EXACT_ENTRY:
        thread->has_entered = true;
        process->startup += thread->total.start = now;
        return true;
    default:
        return false;
    }
}

bool counted_threads_take(struct counted_threads *threads, enum exact_type type,
                          const struct exact_event *record, const char *text)
{
    threads->text = text;
    if (type == EXACT_LABEL) {
        labels_add_site(&threads->labels, text);
        return true;
    }
    if (type == EXACT_THREAD_START && record->thread < MOST_THREADS)
        g_array_set_size(threads->all, MAX(threads->all->len, record->thread + 1));
    if (record->thread >= threads->all->len)
        return false;
    struct decoded_thread *thread =
        &g_array_index(threads->all, struct decoded_thread, record->thread);
    if (thread->open)
        return take_event(threads, thread, type, record);
    if (type == EXACT_THREAD_START)
        start_thread(threads, thread, record);
    return thread->open;
}

static void record_counts(struct counted_threads *threads)
{
    struct labels *labels = &threads->labels;
    for (uint32_t label = 1; label <= labels->sites->len; label++) {
        const struct scope_site *site = labels_site(labels, label);
        if (!site->is_count)
            continue;
        struct builder_event event = {labels_kind(labels, KIND_COUNT), site->label,
                                      threads->process->id};
        builder_add_value(threads->process->builder, &event, (int64_t)site->total, BUILDER_NO_TIME);
    }
}

void counted_threads_finish(struct counted_threads *threads, struct ledgers *ledgers)
{
    for (guint i = 0; i < threads->all->len; i++) {
        struct decoded_thread *thread = &g_array_index(threads->all, struct decoded_thread, i);
        if (thread->open) {
            const uint64_t now = ledgers_close_thread(ledgers, thread->address);
            thread->total.end = MAX(thread->total.end, now);
            end_thread(threads, thread);
        }
    }
    record_counts(threads);
}
