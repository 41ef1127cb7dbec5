/* Maps pairs of 32-bit numbers to numbers. It is looked in for every sample, and may hold millions,
 * where GLib's table would allocate each key. */
#ifndef DECODER_BASE_PAIR_MAP_H
#define DECODER_BASE_PAIR_MAP_H

#include <stddef.h>
#include <stdint.h>

/* All zero is empty. */
struct pair_map {
    struct pair_slot *slots;
    unsigned bits;
    size_t count;
};

void pair_map_clear(struct pair_map *map);
/* 0 if the pair is not there. */
uint32_t pair_map_find(const struct pair_map *map, uint32_t first, uint32_t second);
/* The pair is new, and `value` is not 0. */
void pair_map_add(struct pair_map *map, uint32_t first, uint32_t second, uint32_t value);

#endif
