/* A treap whose copies share their nodes. A node that has several users is copied before it is
 * changed, so a child process pays only for the paths that it alters. Priorities are random, so
 * no input can make the tree, and with it the recursion, deep. */
#include "decoder/base/range_map.h"

#include <glib.h>

struct range_map {
    struct range range;
    struct range_map *below;
    struct range_map *above;
    uint32_t priority;
    uint32_t users;
};

struct range_map *range_map_copy(struct range_map *map)
{
    if (map)
        map->users++;
    return map;
}

void range_map_clear(struct range_map **map)
{
    struct range_map *node = *map;
    *map = NULL;
    if (!node || --node->users)
        return;
    range_map_clear(&node->below);
    range_map_clear(&node->above);
    g_free(node);
}

static struct range_map *create_node(struct range range)
{
    struct range_map *node = g_new(struct range_map, 1);
    *node = (struct range_map){.range = range, .priority = g_random_int(), .users = 1};
    return node;
}

static struct range_map *unshare_node(struct range_map *node)
{
    if (node->users == 1)
        return node;
    node->users--;
    struct range_map *own = g_memdup2(node, sizeof *node);
    own->users = 1;
    range_map_copy(own->below);
    range_map_copy(own->above);
    return own;
}

/* Consumes both maps. `low` lies wholly below `high`. */
static struct range_map *join(struct range_map *low, struct range_map *high)
{
    if (!low || !high)
        return low ? low : high;
    if (low->priority > high->priority) {
        low = unshare_node(low);
        low->above = join(low->above, high);
        return low;
    }
    high = unshare_node(high);
    high->below = join(low, high->below);
    return high;
}

/* Consumes `node`. A range that lies across the address ends there, and `rest` gets the rest. */
static void divide(struct range_map *node, uint64_t address, struct range_map **low,
                   struct range_map **high, struct range *rest)
{
    if (!node) {
        *low = *high = NULL;
        return;
    }
    node = unshare_node(node);
    if (node->range.start >= address) {
        *high = node;
        divide(node->below, address, low, &node->below, rest);
        return;
    }
    if (node->range.end > address) {
        *rest = node->range;
        rest->start = node->range.end = address;
    }
    *low = node;
    divide(node->above, address, &node->above, high, rest);
}

/* Removes the ranges from `address` on, and returns them. */
static struct range_map *cut_off(struct range_map **map, uint64_t address)
{
    struct range rest = {0};
    struct range_map *high;
    divide(*map, address, map, &high, &rest);
    return rest.owner ? join(create_node(rest), high) : high;
}

void range_map_set(struct range_map **map, uint64_t start, uint64_t size, void *owner,
                   uint64_t base)
{
    const uint64_t end = start + MIN(size, UINT64_MAX - start);
    if (end == start)
        return;
    struct range_map *high = cut_off(map, end);
    struct range_map *covered = cut_off(map, start);
    range_map_clear(&covered);
    if (owner)
        *map = join(*map, create_node((struct range){start, end, owner, base}));
    *map = join(*map, high);
}

const struct range *range_map_find(const struct range_map *map, uint64_t address)
{
    while (map && (address < map->range.start || address >= map->range.end))
        map = address < map->range.start ? map->below : map->above;
    return map ? &map->range : NULL;
}

void range_map_visit(const struct range_map *map, void (*visitor)(void *owner))
{
    for (; map; map = map->above) {
        range_map_visit(map->below, visitor);
        visitor(map->range.owner);
    }
}
