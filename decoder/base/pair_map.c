/* An open-addressed table, at most half full. */
#include "decoder/base/pair_map.h"

#include <glib.h>

#include "decoder/base/hash.h"

enum {
    FIRST_BITS = 6
};

struct pair_slot {
    uint32_t first;
    uint32_t second;
    uint32_t value;
};

void pair_map_clear(struct pair_map *map)
{
    g_free(map->slots);
    *map = (struct pair_map){0};
}

static struct pair_slot *find_slot(const struct pair_map *map, uint32_t first, uint32_t second)
{
    const size_t mask = ((size_t)1 << map->bits) - 1;
    size_t at = hash_to_bits((uint64_t)first << 32 | second, map->bits);
    while (map->slots[at].value &&
           (map->slots[at].first != first || map->slots[at].second != second))
        at = (at + 1) & mask;
    return &map->slots[at];
}

uint32_t pair_map_find(const struct pair_map *map, uint32_t first, uint32_t second)
{
    return map->slots ? find_slot(map, first, second)->value : 0;
}

static void grow(struct pair_map *map)
{
    const struct pair_map old = *map;
    map->bits = MAX(old.bits + 1, FIRST_BITS);
    map->slots = g_new0(struct pair_slot, (size_t)1 << map->bits);
    for (size_t at = 0; old.slots && at < (size_t)1 << old.bits; at++)
        if (old.slots[at].value)
            *find_slot(map, old.slots[at].first, old.slots[at].second) = old.slots[at];
    g_free(old.slots);
}

void pair_map_add(struct pair_map *map, uint32_t first, uint32_t second, uint32_t value)
{
    if (!map->slots || map->count >> (map->bits - 1))
        grow(map);
    *find_slot(map, first, second) = (struct pair_slot){first, second, value};
    map->count++;
}
