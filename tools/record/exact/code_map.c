#include "tools/record/exact/code_map.h"

static GArray *make_array(guint item_size)
{
    return g_array_set_size(g_array_new(FALSE, TRUE, item_size), 1);
}

struct code_map *code_map_create(void)
{
    const struct code_map map = {make_array(sizeof(struct mapped_region)),
                                 make_array(sizeof(struct mapped_block)),
                                 make_array(sizeof(struct mapped_slot)), make_array(1)};
    return g_memdup2(&map, sizeof map);
}

struct code_map *code_map_copy(const struct code_map *map)
{
    const struct code_map copy = {g_array_copy(map->regions), g_array_copy(map->blocks),
                                  g_array_copy(map->slots), g_array_copy(map->lengths)};
    return g_memdup2(&copy, sizeof copy);
}

void code_map_destroy(struct code_map *map)
{
    g_array_unref(map->regions);
    g_array_unref(map->blocks);
    g_array_unref(map->slots);
    g_array_unref(map->lengths);
    g_free(map);
}

static bool add_block(struct code_map *map, const uint8_t *body, size_t size)
{
    struct mapped_block block = {.lengths = map->lengths->len,
                                 .count = (uint32_t)(size - sizeof block.record)};
    memcpy(&block.record, body, sizeof block.record);
    struct mapped_region *region = code_map_region(map, block.record.region);
    const struct mapped_block *parent = code_map_block(map, block.record.parent);
    if (!region ||
        (block.record.parent && (!parent || parent->record.region != block.record.region)))
        return false;
    block.end_potential = (parent ? parent->end_potential : 0) + block.count + block.record.extra;
    block.earlier = region->last_block;
    block.index = region->block_count++;
    region->last_block = map->blocks->len;
    g_array_append_val(map->blocks, block);
    g_array_append_vals(map->lengths, body + sizeof block.record, block.count);
    return true;
}

static bool add_slot(struct code_map *map, const void *body)
{
    struct mapped_slot slot;
    memcpy(&slot.record, body, sizeof slot.record);
    const struct mapped_block *block = code_map_block(map, slot.record.block);
    const struct mapped_block *target = code_map_block(map, slot.record.target);
    struct mapped_region *region = block ? code_map_region(map, block->record.region) : NULL;
    if (!region || region->slot_count >= region->record.capacity ||
        (slot.record.use == EXACT_SLOT_EDGE && slot.record.target &&
         (!target || target->record.region != block->record.region)))
        return false;
    slot.earlier = region->last_slot;
    region->last_slot = map->slots->len;
    region->slot_count++;
    g_array_append_val(map->slots, slot);
    return true;
}

bool code_map_add(struct code_map *map, enum exact_type type, const void *body, size_t size)
{
    struct mapped_region region = {.slot_count = EXACT_FIRST_SLOT};
    if (type == EXACT_BLOCK)
        return size >= sizeof(struct exact_block) && add_block(map, body, size);
    if (type == EXACT_SLOT)
        return size == sizeof(struct exact_slot) && add_slot(map, body);
    if (size != sizeof region.record)
        return false;
    memcpy(&region.record, body, size);
    g_array_append_val(map->regions, region);
    return true;
}
