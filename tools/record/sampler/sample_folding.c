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
    bool is_one_process;
    struct provenance provenance;
    struct data_quality data_quality;
    bool has_shared_thread;

    /* Of the profile that is being read. */
    struct profile *profile;
    struct stack_copier *copier;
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

static void fold_event(struct folding *folding, const struct event *event, GHashTable *totals)
{
    const uint32_t thread = folding->is_one_process && event->thread < MOST_THREADS
                                ? profile_thread(folding->profile, event->thread)->id
                                : SHARED_THREAD;
    const uint32_t stack = number_stack(folding, event->stack);
    folding->has_shared_thread |= thread == SHARED_THREAD;
    folding->data_quality.overwritten += !folding->profile->overwritten;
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
    }
}

static int compare_heaviest_first(const void *left, const void *right)
{
    const struct stack_total *first = left, *second = right;
    return (first->cost < second->cost) - (first->cost > second->cost);
}

/* The heaviest threads come first, and so keep totals of their own next time. */
static void write_totals(struct folding *folding, GHashTable *totals)
{
    g_autoptr(GHashTable) cut = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_values(totals), compare_heaviest_first);
    unsigned rank = 0;
    for (const GList *link = sorted; link; link = link->next) {
        const struct stack_total *total = link->data;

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

static void describe(struct folding *folding)
{
    const struct profile *profile = folding->profile;
    for (guint i = 0;
         folding->is_one_process && i < MIN(profile->threads->len, (guint)MOST_THREADS); i++) {
        const struct thread *thread = profile_thread(profile, i);
        if (thread->name)
            builder_name_thread(folding->builder, thread->id, 0, thread->name);
    }
    provenance_add_profile(&folding->provenance, profile, folding->is_one_process,
                           folding->builder);
    provenance_write_costs(profile, folding->builder);
    const struct data_quality found = data_quality_of(profile);
    data_quality_merge(&folding->data_quality, &found);
}

static bool fold_profile(void *context, struct profile *profile, GError **error)
{
    (void)error;
    struct folding *folding = context;
    g_hash_table_remove_all(folding->location_numbers);
    g_hash_table_remove_all(folding->firsts);
    g_array_set_size(folding->stack_numbers, NO_STACK + 1);
    folding->profile = profile;
    folding->copier = stack_copier_create(folding->builder, profile, NULL);
    g_autoptr(GHashTable) totals = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    profile_rewind(profile, FORWARD);
    for (struct batch batch; profile_read(profile, &batch);)
        for (size_t i = 0; i < batch.count; i++)
            fold_event(folding, &batch.events[i], totals);
    write_totals(folding, totals);
    describe(folding);
    stack_copier_destroy(folding->copier);
    return !profile->error;
}

/* Equal stacks of different profiles become one total when the result is folded in its turn. */
bool sample_folding_fill(void *is_one_process, const GPtrArray *paths, struct builder *builder,
                         GError **error)
{
    struct folding folding = {
        builder,
        *(const bool *)is_one_process,
        .location_numbers = g_hash_table_new(NULL, NULL),
        .firsts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .stack_numbers = g_array_new(FALSE, TRUE, sizeof(uint32_t)),
    };
    bool is_read = true;
    for (guint i = 0; is_read && i < paths->len; i++)
        is_read = folder_visit_profile(paths->pdata[i], fold_profile, &folding, error);
    if (folding.has_shared_thread)
        builder_name_thread(builder, SHARED_THREAD, 0, MM_SHARED_THREAD_NAME);
    provenance_write(&folding.provenance, &folding.data_quality, false, NULL, builder);
    builder_describe_number(builder, MM_FACT_SAMPLE_TOTALS, 1);
    provenance_finish(&folding.provenance);
    g_hash_table_unref(folding.location_numbers);
    g_hash_table_unref(folding.firsts);
    g_array_unref(folding.stack_numbers);
    return is_read;
}
