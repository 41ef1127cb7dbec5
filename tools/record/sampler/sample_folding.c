#include "tools/record/sampler/sample_folding.h"

#include <inttypes.h>

#include "analyzers/edit/provenance.h"
#include "analyzers/edit/stack_copier.h"
#include "tools/record/base/folder.h"

enum {
    /* The lighter totals keep only their innermost location, so self costs stay right. */
    MOST_WHOLE_STACKS = 16384,
    MOST_THREADS = 256, /* with totals of their own */
    SHARED_THREAD = (1 << 30) - 1,
};

struct stack_total {
    uint32_t thread; /* its id */
    uint32_t stack;
    uint64_t cost, count;
    bool is_wait;
};

struct folding {
    struct builder *builder;
    uint64_t origin;
    enum folding_purpose purpose;
    uint64_t total_count;

    struct profile *profile;
    struct stack_copier *copier;
    uint64_t first_kept; /* among the profile's events */
    uint64_t overwritten;
    /* A profile may have stored one location, and so one stack, many times. */
    GHashTable *location_numbers; /* by location, the first stack entry of an equal one */
    GHashTable *firsts;           /* by a text that spells a location or a stack, likewise */
    GArray *stack_numbers;        /* by stack entry, the first that is equal */
};

static uint32_t find_first(struct folding *folding, char *spelling, uint32_t entry)
{
    const uint32_t first = GPOINTER_TO_UINT(g_hash_table_lookup(folding->firsts, spelling));
    g_hash_table_insert(folding->firsts, spelling, GUINT_TO_POINTER(first ? first : entry));
    return first ? first : entry;
}

static uint32_t number_location(struct folding *folding, uint32_t stack)
{
    const struct location *location = profile_stack_entry(folding->profile, stack)->location;
    void *key = GSIZE_TO_POINTER(location);
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(folding->location_numbers, key));
    if (number)
        return number;
    const struct source_frame *frame = location->frames;
    number = find_first(folding,
                        g_strdup_printf("at %d %" PRIx64 " %" PRIu32 " %s\n%s\n%s",
                                        location->origin, location->address, frame->line,
                                        frame->function, location->module ? location->module : "",
                                        location->build_id ? location->build_id : ""),
                        stack);
    g_hash_table_insert(folding->location_numbers, key, GUINT_TO_POINTER(number));
    return number;
}

/* An entry comes after its caller. */
static uint32_t number_stack(struct folding *folding, uint32_t stack)
{
    GArray *numbers = folding->stack_numbers;
    for (uint32_t entry = numbers->len; entry <= stack; entry++) {
        const uint32_t caller = profile_stack_entry(folding->profile, entry)->caller;
        const uint32_t number = find_first(folding,
                                           g_strdup_printf("%" PRIx32 " %" PRIx32,
                                                           g_array_index(numbers, uint32_t, caller),
                                                           number_location(folding, entry)),
                                           entry);
        g_array_append_val(numbers, number);
    }
    return g_array_index(numbers, uint32_t, stack);
}

/* `totals` is by `key`, which tells stacks apart, and by thread. */
static void add_total(GHashTable *totals, uint32_t key, struct stack_total more)
{
    void *whole_key = GSIZE_TO_POINTER((uint64_t)more.thread << 32 | key);
    struct stack_total *total = g_hash_table_lookup(totals, whole_key);
    if (total) {
        total->cost += more.cost;
        total->count += more.count;
    } else {
        g_hash_table_insert(totals, whole_key, g_memdup2(&more, sizeof more));
    }
}

static bool is_kept(const struct folding *folding, const struct event *event, uint64_t index)
{
    return index >= folding->first_kept &&
           (event->is_untimed ||
            folding->profile->process.monotonic_start + event->start >= folding->origin);
}

typedef void event_taker(struct folding *folding, const struct event *event, uint64_t index,
                         void *context);

static uint64_t read_events(struct folding *folding, event_taker *take, void *context)
{
    uint64_t index = 0;
    profile_rewind(folding->profile, FORWARD);
    for (struct batch batch; profile_read(folding->profile, &batch);)
        for (size_t i = 0; i < batch.count; i++, index++)
            if (take)
                take(folding, &batch.events[i], index, context);
    return index;
}

static void fold_event(struct folding *folding, const struct event *event, uint64_t index,
                       void *totals)
{
    if (is_kept(folding, event, index))
        return;
    folding->overwritten += index >= folding->total_count;
    const uint32_t thread = event->thread < MOST_THREADS
                                ? profile_thread(folding->profile, event->thread)->id
                                : SHARED_THREAD;
    const uint32_t stack = number_stack(folding, event->stack);
    add_total(
        totals, stack,
        (struct stack_total){thread, stack, event_stack_cost(event), event->count, event->is_wait});
}

/* A count that does not fit an event takes several. */
static void write_total(struct folding *folding, struct stack_total total, builder_stack stack)
{
    for (uint64_t parts = total.count / UINT32_MAX + 1; parts; parts--) {
        const struct builder_sample part = {stack,
                                            total.thread,
                                            BUILDER_NO_TIME,
                                            total.cost / parts,
                                            (uint32_t)(total.count / parts),
                                            total.is_wait};
        builder_add_sample(folding->builder, &part);
        total.cost -= part.cost;
        total.count -= part.count;
        folding->total_count++;
    }
}

static int compare_heaviest_first(const void *left, const void *right)
{
    const struct stack_total *first = left, *second = right;
    return (first->cost < second->cost) - (first->cost > second->cost);
}

/* The heaviest threads come first, and so keep totals of their own next time. */
static void write_totals(struct folding *folding, GHashTable *totals, GHashTable *threads)
{
    g_autoptr(GHashTable) cut = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_values(totals), compare_heaviest_first);
    unsigned rank = 0;
    for (const GList *link = sorted; link; link = link->next) {
        const struct stack_total *total = link->data;
        g_hash_table_add(threads, GUINT_TO_POINTER(total->thread));
        /* The frame of time that no sample saw has no callers to lose. */
        if (rank++ < MOST_WHOLE_STACKS || !(total->count || total->is_wait))
            write_total(folding, *total, stack_copier_copy(folding->copier, 0, total->stack));
        else
            add_total(cut, number_location(folding, total->stack), *total);
    }
    struct builder *builder = folding->builder;
    g_autoptr(GList) rest = g_hash_table_get_values(cut);
    for (const GList *link = rest; link; link = link->next) {
        const struct stack_total *total = link->data;
        const builder_stack root =
            builder_push(builder, 0, builder_intern_frame(builder, MM_FRAME_CUT, CODE_OF_USER));
        write_total(folding, *total,
                    builder_push(builder, root,
                                 stack_copier_copy_innermost(folding->copier, total->stack)));
    }
}

static void copy_event(struct folding *folding, const struct event *event, uint64_t index,
                       void *threads)
{
    if (!is_kept(folding, event, index))
        return;
    const uint32_t thread = profile_thread(folding->profile, event->thread)->id;
    const uint64_t shift = folding->origin - folding->profile->process.monotonic_start;
    struct event copy = *event;
    copy.start -= event->is_untimed ? 0 : shift;
    copy.end -= event->is_untimed || event->type != EVENT_INTERVAL ? 0 : shift;
    g_hash_table_add(threads, GUINT_TO_POINTER(thread));
    stack_copier_add_sample(folding->copier, 0, &copy, thread);
}

/* Only the threads that still have events keep their names. */
static void describe(const struct folding *folding, GHashTable *threads)
{
    const struct profile *profile = folding->profile;
    struct builder *builder = folding->builder;
    for (guint i = 0; i < profile->threads->len; i++) {
        const struct thread *thread = profile_thread(profile, i);
        if (!g_hash_table_contains(threads, GUINT_TO_POINTER(thread->id)))
            continue;
        builder_add_thread(builder, thread->id);
        if (thread->name)
            builder_name_thread(builder, thread->id, 0, thread->name);
    }
    if (g_hash_table_contains(threads, GUINT_TO_POINTER(SHARED_THREAD)))
        builder_name_thread(builder, SHARED_THREAD, 0, MM_SHARED_THREAD_NAME);
    provenance_copy(profile, builder);
    builder_describe_number(builder, MM_FACT_OVERWRITTEN,
                            profile->overwritten + folding->overwritten);
    builder_describe_number(builder, MM_FACT_SAMPLE_TOTALS, folding->total_count > 0);
}

static bool copy_profile(void *context, struct profile *profile, GError **error)
{
    (void)error;
    struct folding *folding = context;
    g_autoptr(GHashTable) location_numbers = folding->location_numbers =
        g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) firsts = folding->firsts =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GArray) stack_numbers = folding->stack_numbers =
        g_array_new(FALSE, TRUE, sizeof(uint32_t));
    g_array_set_size(stack_numbers, NO_STACK + 1);
    folding->profile = profile;
    folding->copier = stack_copier_create(folding->builder, profile, NULL);
    folding->first_kept = folding->total_count;
    if (folding->purpose == FOLD_OLDER_HALF)
        folding->first_kept = (folding->total_count + read_events(folding, NULL, NULL)) / 2;

    g_autoptr(GHashTable) totals = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) threads = g_hash_table_new(NULL, NULL);
    read_events(folding, fold_event, totals);
    folding->total_count = 0;
    if (folding->purpose != FOLD_FOR_SNAPSHOT)
        write_totals(folding, totals, threads);
    read_events(folding, copy_event, threads);
    describe(folding, threads);
    stack_copier_destroy(folding->copier);
    return !profile->error;
}

bool sample_folding_copy(const char *path, struct builder *builder, uint64_t origin,
                         enum folding_purpose purpose, uint64_t *total_count, GError **error)
{
    struct folding folding = {builder, origin, purpose, .total_count = *total_count};
    const bool is_copied = folder_visit_profile(path, copy_profile, &folding, error);
    *total_count = folding.total_count;
    return is_copied;
}
