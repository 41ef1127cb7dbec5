/* One context becomes an event for its calls and one for each of its costs.
 * recorder/format/format.h has its string. */
#include "decoder/mm/counts.h"

#include "recorder/format/sums.h"

enum {
    CONTEXT_CALLER,
    CONTEXT_FUNCTION,
    CONTEXT_NUMBERS,
    NUMBERS_PER_COST = 2,
    MOST_NUMBERS = CONTEXT_NUMBERS + NUMBERS_PER_COST * MM_MOST_COSTS,
};

struct mm_counts {
    struct profile *profile;
    struct mm_strings *strings;
    struct mm_stacks *stacks;
    /* By a record's id: the first of its stack entries. They are consecutive, so a later pass finds
     * them all by counting. */
    GHashTable *first_entries[MM_ROLE_COUNT - MM_ROLE_CONTEXT];
    uint32_t next_entry; /* of the record in hand */
    GArray *events;
    uint64_t numbers[MOST_NUMBERS];
};

struct mm_counts *mm_counts_create(struct mm_events *events)
{
    struct mm_counts *counts = g_new(struct mm_counts, 1);
    counts->profile = events->file->profile;
    counts->strings = events->labels->strings;
    counts->stacks = mm_events_stacks(events);
    for (size_t i = 0; i < G_N_ELEMENTS(counts->first_entries); i++)
        counts->first_entries[i] = g_hash_table_new(NULL, NULL);
    counts->events = g_array_new(false, false, sizeof(struct event));
    return counts;
}

void mm_counts_destroy(struct mm_counts *counts)
{
    if (!counts)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(counts->first_entries); i++)
        g_hash_table_unref(counts->first_entries[i]);
    g_array_unref(counts->events);
    g_free(counts);
}

/* Returns how many numbers the text has, or 0 if it is not a list of packed numbers. */
static size_t unpack(const GString *text, uint64_t *numbers)
{
    size_t count = 0;
    for (const char *at = text->str; at < text->str + text->len;)
        if (count == MOST_NUMBERS || !(at = mm_unpack_number(at, &numbers[count++])))
            return 0;
    return count;
}

/* Call once the record's caller has its entries. */
static void begin_entries(struct mm_counts *counts, const struct event *record)
{
    GHashTable *known = counts->first_entries[record->label - MM_ROLE_CONTEXT];
    void *key = GSIZE_TO_POINTER(record->detail);
    counts->next_entry = GPOINTER_TO_UINT(g_hash_table_lookup(known, key));
    if (counts->next_entry != NO_STACK)
        return;
    counts->next_entry = counts->profile->stack_entries->len;
    g_hash_table_insert(known, key, GUINT_TO_POINTER(counts->next_entry));
}

static uint32_t push(struct mm_counts *counts, uint32_t caller, struct mm_place place)
{
    struct profile *profile = counts->profile;
    const uint32_t frames = profile->choice.hides_inlined ? 1 : place.location->frame_count;
    if (counts->next_entry == profile->stack_entries->len) {
        if (!mm_stacks_admit_frames(counts->stacks, frames))
            return NO_STACK;
        profile_push_location(profile, caller, place.location, place.labels);
    }
    counts->next_entry += frames;
    return counts->next_entry - 1;
}

/* FIGURE_NONE adds a sample. */
static void add_event(struct mm_counts *counts, const struct event *record, enum figure figure,
                      uint32_t stack, uint64_t weight)
{
    struct event event = *record;
    event.type = figure == FIGURE_NONE ? EVENT_SAMPLE : EVENT_FIGURE;
    event.weight = weight;
    event.stack = stack;
    event.figure = figure;
    event.label = profile_stack_entry(counts->profile, stack)->label;
    g_array_append_val(counts->events, event);
}

static uint32_t find_caller(const struct mm_counts *counts, uint64_t id)
{
    return id ? mm_stacks_find(counts->stacks, id) : NO_STACK;
}

static void add_context(struct mm_counts *counts, const struct event *record)
{
    const uint64_t *numbers = counts->numbers;
    if (!mm_strings_expand_name(counts->strings, record->detail, MM_EXPAND_ALL))
        return;
    const size_t count = unpack(counts->strings->text, counts->numbers);
    if (count < CONTEXT_NUMBERS || (count - CONTEXT_NUMBERS) % NUMBERS_PER_COST) {
        mm_file_report_damage(counts->strings->file,
                              "some functions' counts are unreadable, and left out");
        return;
    }
    const bool is_merged = record->label == MM_ROLE_MERGED_COUNTS;
    const uint32_t caller = is_merged ? NO_STACK : find_caller(counts, numbers[CONTEXT_CALLER]);
    uint64_t location = numbers[CONTEXT_FUNCTION];
    begin_entries(counts, record);
    const uint32_t function =
        push(counts, caller, mm_stacks_find_function(counts->stacks, location));
    if (record->weight)
        add_event(counts, record, is_merged ? FIGURE_MERGED_CALLS : FIGURE_CALLS, function,
                  record->weight);
    for (size_t i = CONTEXT_NUMBERS; i < count && !counts->profile->error; i += NUMBERS_PER_COST) {
        location += numbers[i] % 2 ? ~(numbers[i] / 2) : numbers[i] / 2;
        const uint32_t stack = push(counts, caller, mm_stacks_find_place(counts->stacks, location));
        add_event(counts, record, is_merged ? FIGURE_MERGED_COST : FIGURE_NONE, stack,
                  numbers[i + 1]);
    }
}

/* The stack ends where the callee is entered, and the cost is not that of what is inlined there. */
static void add_merged_stack(struct mm_counts *counts, const struct event *record)
{
    struct mm_call call = {0};
    if (record->detail)
        call = mm_stacks_read_call(counts->stacks, record->detail);
    uint32_t stack = find_caller(counts, call.caller);
    begin_entries(counts, record);
    if (record->detail)
        stack = push(counts, stack, mm_stacks_find_function(counts->stacks, call.location));
    const uint32_t label = names_intern(&counts->profile->catalog->labels, MM_FRAME_MERGED);
    stack = push(counts, stack, (struct mm_place){&merged_stacks_location, &label});
    add_event(counts, record, FIGURE_NONE, stack, record->weight);
}

static void add_function_total(struct mm_counts *counts, const struct event *record)
{
    begin_entries(counts, record);
    const struct mm_place function = mm_stacks_find_function(counts->stacks, record->detail);
    add_event(counts, record, FIGURE_FUNCTION_TOTAL, push(counts, NO_STACK, function),
              record->weight);
}

void mm_counts_expand(struct mm_counts *counts, struct batch *batch)
{
    const struct profile *profile = counts->profile;
    g_array_set_size(counts->events, 0);
    for (size_t i = 0; i < batch->count && !profile->error; i++) {
        const struct event *event = &batch->events[i];
        if (event->type != EVENT_FIGURE)
            g_array_append_vals(counts->events, event, 1);
        else if (profile->skips_counts || profile_thread(profile, event->thread)->is_excluded)
            continue;
        else if (event->label == MM_ROLE_MERGED_STACK)
            add_merged_stack(counts, event);
        else if (event->label == MM_ROLE_FUNCTION_TOTAL)
            add_function_total(counts, event);
        else
            add_context(counts, event);
    }
    *batch = (struct batch){(void *)counts->events->data, counts->events->len};
}
