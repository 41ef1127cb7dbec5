/* Packs a builder's locations, stacks and exact counts into strings, as recorder/format/format.h
 * describes them. */
#include "recorder/format/sums.h"
#include "recorder/lanes/string_writer.h"
#include "recorder/offline/builder_state.h"

enum {
    FIRST_SLOT_BITS = 6,
    INNERMOST_LINE = 6, /* its place among a location's numbers */
};

static struct id_slot *find_slot(const struct id_table *table, uint64_t first, uint64_t second)
{
    const uint64_t golden_ratio = UINT64_C(0x9E3779B97F4A7C15);
    const size_t mask = ((size_t)1 << table->bits) - 1;
    size_t at = (size_t)(((first * golden_ratio + second) * golden_ratio) >> (64 - table->bits));
    while (table->slots[at].id &&
           (table->slots[at].first != first || table->slots[at].second != second))
        at = (at + 1) & mask;
    return &table->slots[at];
}

static void make_room(struct id_table *table)
{
    const struct id_table old = *table;
    const bool forgets = old.count >= MOST_REMEMBERED;
    table->bits = forgets ? FIRST_SLOT_BITS : MAX(old.bits + 1, FIRST_SLOT_BITS);
    table->count = forgets ? 0 : old.count;
    table->slots = g_new0(struct id_slot, (size_t)1 << table->bits);
    for (size_t i = 0; old.slots && !forgets && i < (size_t)1 << old.bits; i++)
        if (old.slots[i].id)
            *find_slot(table, old.slots[i].first, old.slots[i].second) = old.slots[i];
    g_free(old.slots);
}

/* The pair's id, which is 0 for the caller to fill in if the pair is new. */
static uint64_t *find_id(struct id_table *table, uint64_t first, uint64_t second)
{
    if (G_UNLIKELY(2 * table->count >= (size_t)1 << table->bits || !table->slots))
        make_room(table);
    struct id_slot *slot = find_slot(table, first, second);
    if (!slot->id) {
        *slot = (struct id_slot){first, second, 0};
        table->count++;
    }
    return &slot->id;
}

/* Adds a number to a list of them. False if it is the id of a text that could not be stored. */
static bool list_number(GString *list, uint64_t number)
{
    char digits[2 * sizeof number + 1];
    char *first = digits + sizeof digits;
    uint64_t rest = number;
    do
        *--first = "0123456789abcdef"[rest & 15];
    while (rest >>= 4);
    if (list->len)
        *--first = ' ';
    g_string_append_len(list, first, digits + sizeof digits - first);
    return number != MM_INVALID_ID;
}

static bool list_text(struct builder *builder, const char *text)
{
    return list_number(builder->scratch, text ? builder_intern(builder, text) : 0);
}

/* Spells the location in builder->scratch. */
static bool spell_location(struct builder *builder, const struct location *location)
{
    GString *list = g_string_truncate(builder->scratch, 0);
    list_number(list, location->origin);
    list_number(list, location->address);
    bool is_whole = list_text(builder, location->module) && list_text(builder, location->build_id);
    for (uint32_t i = 0; is_whole && i < location->frame_count; i++) {
        const struct source_frame *frame = &location->frames[i];
        is_whole = list_text(builder, frame->function) && list_text(builder, frame->file);
        list_number(list, frame->line);
        list_number(list, frame->first_line);
    }
    return is_whole;
}

/* Where the list in builder->scratch has its number `index`, or its end. */
static size_t find_number(const struct builder *builder, unsigned index)
{
    const char *at = builder->scratch->str;
    for (; index && *at; at++)
        index -= *at == ' ';
    return (size_t)(at - builder->scratch->str);
}

/* The lines of one function, or of one inlined call, differ only in the innermost frame's line. So
 * the numbers before and after that are stored once, and referred to. */
static builder_text store_line(struct builder *builder, bool is_inlined)
{
    const char *list = builder->scratch->str;
    const size_t start = find_number(builder, INNERMOST_LINE);
    const size_t end =
        is_inlined ? find_number(builder, INNERMOST_LINE + 1) : builder->scratch->len;
    g_autofree char *head = g_strndup(list, start);
    const builder_text before = builder_intern(builder, head);
    const builder_text after = is_inlined ? builder_intern(builder, list + end) : 0;
    struct mmrec_string_writer text;
    mmrec_string_writer_init(&text, builder->lane, true);
    mmrec_string_writer_add_reference(&text, before);
    mmrec_string_writer_add(&text, list + start, end - start);
    if (is_inlined)
        mmrec_string_writer_add_reference(&text, after);
    return mmrec_string_writer_store(&text);
}

builder_location builder_add_location(struct builder *builder, const struct location *location)
{
    if (!builder || !spell_location(builder, location))
        return MM_INVALID_ID;
    return !location->address && location->frames->line
               ? store_line(builder, location->frame_count > 1)
               : builder_store_text(builder, builder->scratch->str);
}

builder_location builder_intern_location(struct builder *builder, const struct location *location)
{
    if (!builder)
        return MM_INVALID_ID;
    uint64_t *id = find_id(&builder->locations, location->number, 0);
    if (!*id)
        *id = builder_add_location(builder, location);
    return *id;
}

builder_location builder_intern_frame(struct builder *builder, const char *name,
                                      enum code_origin origin)
{
    const struct source_frame frame = {.function = name};
    const struct location location = {.origin = origin, .frame_count = 1, .frames = &frame};
    return builder && spell_location(builder, &location)
               ? builder_intern(builder, builder->scratch->str)
               : MM_INVALID_ID;
}

builder_location builder_defer_location(struct builder *builder, builder_location meanwhile)
{
    if (!builder || builder->deferred_count == MM_LAST_VIRTUAL_ID)
        return meanwhile;
    const mmrec_string deferred = ++builder->deferred_count;
    return mmrec_string_map(builder->profiler, &deferred, 1, meanwhile) == 0 ? deferred : meanwhile;
}

void builder_settle_location(struct builder *builder, builder_location deferred,
                             builder_location final)
{
    if (builder)
        mmrec_string_map(builder->profiler, &deferred, 1, final);
}

builder_stack builder_push(struct builder *builder, builder_stack caller, builder_location location)
{
    if (!builder)
        return MM_INVALID_ID;
    uint64_t *id = find_id(&builder->stacks, caller, location);
    if (G_UNLIKELY(!*id)) {
        GString *list = g_string_truncate(builder->scratch, 0);
        *id = list_number(list, caller) && list_number(list, location)
                  ? builder_store_text(builder, list->str)
                  : MM_INVALID_ID;
    }
    return *id;
}

/* Exact counts */

static void add_total(struct builder *builder, const char *kind, uint32_t thread, uint64_t id,
                      uint64_t total)
{
    if (builder && !builder->has_counts) {
        builder_describe(builder, MM_FACT_COUNTS, MM_COUNTS_OF_CONTEXTS);
        builder->has_counts = true;
    }
    const struct builder_event event = {builder_intern(builder, kind), id, thread};
    builder_add_integer(builder, &event, total, BUILDER_NO_TIME, 1);
}

static void pack_number(GString *list, uint64_t number)
{
    char digits[MM_LONGEST_PACKED_NUMBER];
    g_string_append_len(list, digits, mm_pack_number(digits, number) - digits);
}

/* MM_INVALID_ID if one of the context's locations could not be stored. */
static builder_text store_context(struct builder *builder, const struct builder_counts *counts)
{
    GString *list = g_string_truncate(builder->scratch, 0);
    const builder_stack caller = counts->is_merged ? 0 : counts->caller;
    bool is_whole = caller != MM_INVALID_ID && counts->function != MM_INVALID_ID;
    pack_number(list, caller);
    pack_number(list, counts->function);
    builder_location previous = counts->function;
    for (size_t i = 0; i < counts->cost_count; i++) {
        const builder_location location = counts->costs[i].location;
        is_whole &= location != MM_INVALID_ID;
        pack_number(list, location >= previous ? 2 * (location - previous)
                                               : 2 * (previous - location) - 1);
        pack_number(list, counts->costs[i].cost);
        previous = location;
    }
    return is_whole ? builder_store_text(builder, list->str) : MM_INVALID_ID;
}

void builder_add_counts(struct builder *builder, const struct builder_counts *counts)
{
    if (!builder)
        return;
    const char *kind = counts->is_merged ? MM_KIND_MERGED_COUNTS : MM_KIND_CONTEXT;
    struct builder_counts part = *counts;
    for (size_t left = counts->cost_count;; part.costs += part.cost_count, part.calls = 0) {
        part.cost_count = MIN(left, MM_MOST_COSTS);
        add_total(builder, kind, part.thread, store_context(builder, &part), part.calls);
        left -= part.cost_count;
        if (!left)
            return;
    }
}

void builder_add_merged_stack(struct builder *builder, uint32_t thread, builder_stack stack,
                              uint64_t cost)
{
    add_total(builder, MM_KIND_MERGED_STACK, thread, stack, cost);
}

void builder_add_function_total(struct builder *builder, uint32_t thread, builder_location function,
                                uint64_t total)
{
    add_total(builder, MM_KIND_FUNCTION_TOTAL, thread, function, total);
}
