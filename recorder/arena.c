/* Grows an arena by doubling its mapping. */
#include "recorder/arena.h"

#include <string.h>

#include "recorder/system.h"

void *mmrec_arena_extend(struct mmrec_arena *arena, size_t size)
{
    if (!arena->bytes || arena->size + size > arena->capacity) {
        size_t capacity = (size_t)mmrec_round_up(2 * (arena->size + size) + 1, 4096);
        unsigned char *bytes = mmrec_system_map(capacity);
        if (!bytes)
            return NULL;
        if (arena->bytes)
            memcpy(bytes, arena->bytes, arena->size);
        mmrec_system_unmap(arena->bytes, arena->capacity);
        arena->bytes = bytes;
        arena->capacity = capacity;
    }
    arena->size += size;
    return arena->bytes + arena->size - size;
}

void mmrec_arena_finish(struct mmrec_arena *arena)
{
    mmrec_system_unmap(arena->bytes, arena->capacity);
    *arena = (struct mmrec_arena){0};
}
