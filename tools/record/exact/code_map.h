/* The regions, blocks and slots that a process's translator has described; see
 * counters/exact/ledger.h. The program can overwrite those records, so each is checked here. */
#ifndef TOOLS_RECORD_EXACT_CODE_MAP_H
#define TOOLS_RECORD_EXACT_CODE_MAP_H

#include <glib.h>
#include <stdbool.h>

#include "counters/exact/ledger.h"
#include "counters/exact/records.h"

struct mapped_region {
    struct exact_region record;
    uint32_t block_count, slot_count; /* the latter with those before EXACT_FIRST_SLOT */
    uint32_t last_block, last_slot;
};

struct mapped_block {
    struct exact_block record;
    uint32_t earlier; /* in its region, or 0 */
    uint32_t index;   /* in its region */
    uint32_t lengths; /* where they start */
    uint32_t count;
    uint32_t end_potential;
};

struct mapped_slot {
    struct exact_slot record;
    uint32_t earlier; /* in its region, or 0 */
};

/* The first item of each array is unused, so that numbers are indexes. */
struct code_map {
    GArray *regions, *blocks, *slots;
    GArray *lengths; /* of each block's instructions, in bytes */
};

struct code_map *code_map_create(void);
struct code_map *code_map_copy(const struct code_map *map);
void code_map_destroy(struct code_map *map);

/* False for a record that makes no sense. */
bool code_map_add(struct code_map *map, enum exact_type type, const void *body, size_t size);

#define CODE_MAP_ITEM(array, type, number) \
    ((number) && (number) < (array)->len ? &g_array_index(array, struct type, number) : NULL)

/* Each is NULL for a number that was not given. */
static inline struct mapped_region *code_map_region(const struct code_map *map, uint64_t number)
{
    return CODE_MAP_ITEM(map->regions, mapped_region, number);
}

static inline struct mapped_block *code_map_block(const struct code_map *map, uint64_t number)
{
    return CODE_MAP_ITEM(map->blocks, mapped_block, number);
}

static inline struct mapped_slot *code_map_slot(const struct code_map *map, uint64_t number)
{
    return CODE_MAP_ITEM(map->slots, mapped_slot, number);
}

#endif
