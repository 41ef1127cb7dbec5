/* Ranges of addresses that do not overlap, since a new one replaces what it covers. A map is a
 * pointer, NULL when empty. Copying takes constant time, and all else logarithmic time. */
#ifndef DECODER_BASE_RANGE_MAP_H
#define DECODER_BASE_RANGE_MAP_H

#include <stdint.h>

struct range_map;

struct range {
    uint64_t start;
    uint64_t end;
    void *owner;   /* not the map's to free */
    uint64_t base; /* stays the same in the pieces of a range that is cut */
};

/* A NULL `owner` leaves a hole. A range that would pass the last address stops there. */
void range_map_set(struct range_map **map, uint64_t start, uint64_t size, void *owner,
                   uint64_t base);
/* NULL in a hole. The result lasts until the map changes. */
const struct range *range_map_find(const struct range_map *map, uint64_t address);

/* Calls `visitor` with the owner of each range. */
void range_map_visit(const struct range_map *map, void (*visitor)(void *owner));

struct range_map *range_map_copy(struct range_map *map);
void range_map_clear(struct range_map **map);

#endif
