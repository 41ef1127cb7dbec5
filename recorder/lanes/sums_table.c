/* Makes a thread's table, and finds and adds its nodes. Whatever adds runs shielded. */
#include <errno.h>

#include "recorder/lanes/open_texts.h"
#include "recorder/lanes/ring.h"
#include "recorder/lanes/string_writer.h"
#include "recorder/lanes/thread.h"
#include "recorder/os/own_stack.h"

enum {
    FIRST_BLOCK_SIZE = 16 << 10,
    LARGEST_BLOCK = 1 << 20,
    FIRST_SLOT_BITS = 8,
    /* A process's sums take no more of the side file than this, but for each thread's first block.
     * Stacks stop earlier, so that labels and their buckets still find room. */
    LARGEST_SUMS = 96 << 20,
    LARGEST_STACKS = 48 << 20,
    MOST_STACKS = 1 << 18,
    /* Later threads share a table with the others of their lane. */
    MOST_OWN_TABLES = 256,
    /* In keys, these stand in place of a parent's number. */
    PARENT_OF_TYPES = MMREC_MOST_NODES + 1,
    PARENT_OF_LABELS = PARENT_OF_TYPES + MM_SUM_TYPE_COUNT,
    NUMBER_OF_UNKNOWN,
};

#define SUMS_SIZE (sizeof(struct mmrec_sums) + (MMREC_DEEPEST_PATH + 2) * (2 * sizeof(uint64_t)))

/* Memory */

static size_t next_size(const struct mmrec_arena *arena)
{
    return arena->last_size ? (size_t)mmrec_smaller(2 * arena->last_size, LARGEST_BLOCK)
                            : FIRST_BLOCK_SIZE;
}

static void refill(struct mmrec_sums *sums, struct mmrec_arena *arena, void *bytes, size_t size)
{
    sums->mappings[sums->mapping_count].bytes = bytes;
    sums->mappings[sums->mapping_count++].size = size;
    *arena = (struct mmrec_arena){bytes, size, size};
}

static void *take(struct mmrec_arena *arena, size_t size)
{
    arena->next += size;
    arena->room -= size;
    return arena->next - size;
}

static void *take_private(struct mmrec_sums *sums, size_t size)
{
    struct mmrec_arena *arena = &sums->private_arena;
    if (arena->room < size) {
        size_t more = next_size(arena);
        void *bytes = sums->mapping_count < MMREC_MOST_MAPPINGS ? mmrec_system_map(more) : NULL;
        sums->is_full |= !bytes;
        if (!bytes)
            return NULL;
        refill(sums, arena, bytes, more);
    }
    return take(arena, size);
}

static void *add_block(struct mmrec_lane *lane, struct mmrec_sums *sums, uint64_t *offset)
{
    size_t size = next_size(&sums->side_arena);
    void *bytes = sums->mapping_count < MMREC_MOST_MAPPINGS
                      ? mmrec_profiler_extend(lane->profiler, size, offset)
                      : NULL;
    if (bytes) {
        lane->profiler->sums_size += size;
        refill(sums, &sums->side_arena, bytes, size);
    }
    return bytes;
}

/* Room for a record, which publish() makes part of the table. */
static void *take_record(struct mmrec_lane *lane, struct mmrec_sums *sums, size_t size)
{
    if (sums->side_arena.room < size) {
        uint64_t offset;
        sums->is_full |=
            lane->profiler->sums_size >= LARGEST_SUMS || !add_block(lane, sums, &offset);
        if (sums->is_full)
            return NULL;
        mmrec_word_set(&sums->block->next, offset);
        sums->block = take(&sums->side_arena, sizeof *sums->block);
    }
    mmrec_side_word *record = take(&sums->side_arena, size);
    mmrec_word_set(record, size);
    return record;
}

static void publish(struct mmrec_sums *sums, size_t size)
{
    mmrec_word_add(&sums->block->filled, size);
}

static size_t size_of_slots(unsigned shift)
{
    return sizeof(struct mmrec_sum_slot) << (64 - shift);
}

/* For a node and its label. */
static bool make_room_for_two_slots(struct mmrec_sums *sums)
{
    struct mmrec_sum_slot *old = sums->slots;
    size_t capacity = old ? (size_t)1 << (64 - sums->slot_shift) : 0;
    if (2 * (sums->slot_count + 2) <= capacity)
        return true;
    unsigned shift = old ? sums->slot_shift - 1 : 64 - FIRST_SLOT_BITS;
    struct mmrec_sum_slot *slots = mmrec_system_map(size_of_slots(shift));
    sums->is_full |= !slots;
    if (!slots)
        return false;
    sums->slots = slots;
    sums->slot_shift = shift;
    for (size_t i = 0; i < capacity; i++)
        if (old[i].value)
            *mmrec_sums_slot(sums, old[i].key) = old[i];
    mmrec_system_unmap(old, capacity * sizeof *old);
    return true;
}

static void put(struct mmrec_sums *sums, uint64_t key, void *value)
{
    *mmrec_sums_slot(sums, key) = (struct mmrec_sum_slot){key, value};
    sums->slot_count++;
}

/* Nodes */

static uint64_t key_of(enum mm_sum_type type, uint64_t parent, mmrec_string id)
{
    return (type == MM_SUM_STACK ? parent : PARENT_OF_TYPES + type) << MMREC_ID_BITS | id;
}

static struct mmrec_sum_label *find_label(struct mmrec_lane *lane, struct mmrec_sums *sums,
                                          mmrec_string id)
{
    uint64_t key = key_of(MM_SUM_STACK, PARENT_OF_LABELS, id);
    struct mmrec_sum_label *label = mmrec_sums_slot(sums, key)->value;
    if (!label && (label = take_private(sums, sizeof *label))) {
        label->trigger = mmrec_open_texts_find_trigger(sums, lane->profiler, id);
        put(sums, key, label);
    }
    return label;
}

static struct mmrec_sum_node *add_node(struct mmrec_lane *lane, struct mmrec_sums *sums,
                                       enum mm_sum_type type, uint64_t parent, mmrec_string id)
{
    uint64_t number = mmrec_word_get(&sums->table->node_count) + 1;
    sums->is_full |= number >= MMREC_MOST_NODES;
    struct mmrec_sum_node *node =
        !sums->is_full && make_room_for_two_slots(sums) ? take_private(sums, sizeof *node) : NULL;
    if (!node || (type < MM_SUM_INSTANTS && !(node->label = find_label(lane, sums, id))) ||
        !(node->side = take_record(lane, sums, sizeof *node->side)))
        return NULL;
    node->number = number;
    node->id = id;
    node->last_child = &sums->root;
    if (type == MM_SUM_STACK)
        node->attention = sums->ring.capacity ? node->label->trigger : MMREC_SHORTEST_SLOW_INTERVAL;
    mmrec_word_set(&node->side->id, id);
    mmrec_word_set(&node->side->parent, parent);
    mmrec_word_set(&node->side->type, type);
    mmrec_word_set(&node->side->least, UINT64_MAX);
    mmrec_word_set(&sums->table->node_count, number);
    publish(sums, sizeof *node->side);
    put(sums, key_of(type, parent, id), node);
    return node;
}

struct addition {
    struct mmrec_lane *lane;
    enum mm_sum_type type;
    uint64_t number; /* of the parent, or of an octave */
    mmrec_string id;
    const struct mmrec_sum_node *node;
};

static void add_node_shielded(void *context)
{
    const struct addition *job = context;
    add_node(job->lane, job->lane->sums, job->type, job->number, job->id);
}

static struct mmrec_sum_node *find(struct mmrec_lane *lane, enum mm_sum_type type, uint64_t parent,
                                   mmrec_string id, bool may_add)
{
    const struct mmrec_sums *sums = lane->sums;
    if (!mmrec_sums_slot(sums, key_of(type, parent, id))->value && may_add && !sums->is_full &&
        mmrec_lane_serial(lane))
        mmrec_shield_run(add_node_shielded, &(struct addition){lane, type, parent, id, NULL});
    return mmrec_sums_slot(sums, key_of(type, parent, id))->value;
}

static bool is_open(const struct mmrec_sums *sums, uint32_t depth, mmrec_string id)
{
    const void *label = mmrec_sums_slot(sums, key_of(MM_SUM_STACK, PARENT_OF_LABELS, id))->value;
    while (label && depth && sums->path[depth]->label != label)
        depth--;
    return label && depth;
}

struct mmrec_sum_node *mmrec_sums_find_slowly(struct mmrec_lane *lane, uint32_t depth,
                                              mmrec_string id)
{
    const struct mmrec_sums *sums = lane->sums;
    const struct mmrec_sum_node *parent = sums->path[depth];
    bool has_room = mmrec_word_get(&sums->table->node_count) < MOST_STACKS &&
                    lane->profiler->sums_size < LARGEST_STACKS;
    struct mmrec_sum_node *node =
        parent->attention ? find(lane, MM_SUM_STACK, parent->number, id, has_room) : NULL;
    if (!node)
        node =
            find(lane, is_open(sums, depth, id) ? MM_SUM_CUT_RECURSIVE : MM_SUM_CUT, 0, id, true);
    return node ? node : sums->others[is_open(sums, depth, sums->other_label)];
}

struct mmrec_side_node *mmrec_sums_find_points(struct mmrec_lane *lane, enum mm_sum_type type,
                                               mmrec_string id)
{
    const struct mmrec_sum_node *node = find(lane, type, 0, id, true);
    return node ? node->side : NULL;
}

static void add_octave_shielded(void *context)
{
    const struct addition *job = context;
    struct mmrec_sums *sums = job->lane->sums;
    struct mmrec_side_octave *octave;
    size_t size = sizeof *octave + (job->lane->profiler->period_ring ? 2 : 1) *
                                       (MMREC_OCTAVE_SIZE * sizeof *octave->counts);
    if (!(octave = take_record(job->lane, sums, size)))
        return;
    mmrec_word_set(&octave->id, job->node->id);
    mmrec_word_set(&octave->first_bucket, job->number * MMREC_OCTAVE_SIZE);
    publish(sums, size);
    job->node->label->octaves[job->number] = octave->counts;
}

void mmrec_sums_add_octave(struct mmrec_lane *lane, const struct mmrec_sum_node *node,
                           size_t octave)
{
    if (!lane->sums->is_full && mmrec_lane_serial(lane))
        mmrec_shield_run(add_octave_shielded,
                         &(struct addition){.lane = lane, .number = octave, .node = node});
}

/* Tables */

static void forget_table(struct mmrec_sums *sums)
{
    while (sums->mapping_count) {
        sums->mapping_count--;
        mmrec_system_unmap(sums->mappings[sums->mapping_count].bytes,
                           sums->mappings[sums->mapping_count].size);
    }
    if (sums->slots)
        mmrec_system_unmap(sums->slots, size_of_slots(sums->slot_shift));
    sums->slots = NULL;
    sums->root.last_child = &sums->root;
    sums->table = NULL;
    sums->owed_count = &sums->no_count;
    sums->slot_count = 0;
    sums->is_full = false;
    sums->side_arena = sums->private_arena = (struct mmrec_arena){0};
}

static bool is_shared(const struct mmrec_side_table *table)
{
    return table && mmrec_word_get(&table->thread) >= MM_FIRST_SHARED_THREAD;
}

static bool create_table(struct mmrec_lane *lane, struct mmrec_sums *sums)
{
    struct mmrec_profiler *profiler = lane->profiler;
    uint32_t number = profiler->table_count++;
    bool is_own = !sums->table || number < MOST_OWN_TABLES;
    forget_table(sums);
    if (!add_block(lane, sums, &sums->table_offset))
        return false;
    struct mmrec_side_table *table = sums->table = take(&sums->side_arena, sizeof *table);
    sums->block = &table->first_block;
    mmrec_word_set(&table->thread, is_own ? lane->thread : MM_FIRST_SHARED_THREAD + number);
    if (!is_own)
        mmrec_word_set(&table->name,
                       mmrec_string_writer_store_field(lane, true, MM_SHARED_THREAD_NAME));
    sums->others[0] = add_node(lane, sums, MM_SUM_CUT, 0, sums->other_label);
    sums->others[1] = add_node(lane, sums, MM_SUM_CUT_RECURSIVE, 0, sums->other_label);
    if (!sums->others[0] || !sums->others[1])
        return false;
    _Atomic uint64_t *first = &profiler->store.header->first_table;
    uint64_t next = *first;
    do
        mmrec_word_set(&table->next, next);
    while (!atomic_compare_exchange_weak(first, &next, sums->table_offset));
    return true;
}

static size_t side_size(const struct mmrec_profiler *profiler)
{
    return MMREC_SUMMING_SIZE + profiler->ring.chunk_size;
}

static struct mmrec_sums *create(struct mmrec_lane *lane)
{
    struct mmrec_sums *sums = mmrec_system_map(SUMS_SIZE); /* few of its pages are ever touched */
    if (!sums)
        return NULL;
    sums->other_label = mmrec_string_writer_store_field(lane, true, MM_LABEL_OTHER);
    sums->summed_kind = mmrec_string_writer_store_field(lane, true, MM_KIND_SUMMED);
    if (sums->other_label == MMREC_NO_STRING || sums->summed_kind == MMREC_NO_STRING ||
        !(sums->side = mmrec_profiler_extend(lane->profiler, side_size(lane->profiler),
                                             &sums->side_offset))) {
        mmrec_system_unmap(sums, SUMS_SIZE);
        return NULL;
    }
    sums->root.attention = UINT64_MAX;
    sums->path[0] = &sums->root;
    sums->hook_marks = (void *)(sums->path + MMREC_DEEPEST_PATH + 2);
    sums->unknown = (struct mmrec_sum_node){&sums->unknown_side, .number = NUMBER_OF_UNKNOWN,
                                            .last_child = &sums->root};
    mmrec_ring_join(lane->profiler, sums);
    lane->shared->summing = sums->side_offset;
    return sums;
}

static bool adopt_open_scopes(struct mmrec_lane *lane, struct mmrec_sums *sums)
{
    for (uint32_t depth = 0; depth < lane->shared->depth; depth++) {
        struct mmrec_sum_node *node = &sums->unknown;
        if (depth >= MMREC_MOST_FRAMES)
            mmrec_sums_enter(sums, depth, node);
        else if ((node = add_node(lane, sums, MM_SUM_STACK, sums->path[depth]->number,
                                  lane->shared->frames[depth].id)))
            mmrec_sums_begin(sums, depth, node, 0);
        else
            return false;
    }
    return true;
}

void mmrec_sums_start(struct mmrec_lane *lane)
{
    errno = 0;
    struct mmrec_sums *sums = lane->sums_memory ? lane->sums_memory : create(lane);
    lane->sums_memory = sums;
    if (sums)
        mmrec_sums_follow_hooks(sums, lane->profiler);
    if (!sums || !(is_shared(sums->table) || create_table(lane, sums)) ||
        !adopt_open_scopes(lane, sums)) {
        lane->sums_failure = errno ? -errno : -ENOMEM;
        if (sums)
            forget_table(sums);
        return;
    }
    lane->meter.clock.is_unlimited = true;
    uint64_t now = lane->is_shared ? 0 : mmrec_meter_read_slowly(&lane->meter);
    struct mmrec_side_table *table = sums->table;
    uint64_t span = mmrec_word_get(&table->end) - mmrec_word_get(&table->begin);
    mmrec_word_set(&table->begin, now);
    mmrec_word_set(&table->end, now);
    mmrec_word_add(&table->earlier_span, span);
    atomic_store(&lane->shared->last_time, now);
    for (uint32_t depth = 0; depth < lane->shared->depth && depth < MMREC_MOST_FRAMES; depth++)
        mmrec_word_set(&sums->path[depth + 1]->side->early,
                       now - mmrec_smaller(now, lane->shared->frames[depth].start));
    sums->text_top = 0;
    mmrec_word_set(&sums->side->table, sums->table_offset);
    lane->sums = sums;
    mmrec_meter_trip(&lane->meter); /* the reading above may have undone a trip */
}

void mmrec_sums_stop(struct mmrec_lane *lane)
{
    mmrec_word_set(&lane->sums->side->table, 0);
    lane->sums = NULL;
}

void mmrec_sums_destroy(struct mmrec_sums *sums, const struct mmrec_profiler *profiler)
{
    if (!sums)
        return;
    forget_table(sums);
    mmrec_open_texts_finish(sums);
    mmrec_system_unmap(sums->side, side_size(profiler));
    mmrec_system_unmap(sums, SUMS_SIZE);
}

void mmrec_sums_fill_gaps(const struct mmrec_sums *sums, const struct mmrec_profiler *profiler)
{
    if (!sums)
        return;
    mmrec_system_fill_gap(sums->side, side_size(profiler));
    mmrec_system_fill_gap(sums->ring.chunk.side, profiler->ring.chunk_size);
    for (size_t i = 0; i < sums->mapping_count; i++)
        mmrec_system_fill_gap(sums->mappings[i].bytes, sums->mappings[i].size);
}
