/* Grows an arena by doubling its mapping. */
#include "recorder/os/arena.h"

#include <string.h>

#include "recorder/os/system.h"

static bool grow(struct mmrec_arena *arena, size_t capacity)
{
    if (!arena->reallocate)
        capacity = (size_t)mmrec_round_up(capacity, 4096);
    unsigned char *bytes =
        arena->reallocate ? arena->reallocate(arena->bytes, capacity) : mmrec_system_map(capacity);
    if (!bytes)
        return false;
    if (!arena->reallocate && arena->bytes) {
        memcpy(bytes, arena->bytes, arena->size);
        mmrec_system_unmap(arena->bytes, arena->capacity);
    }
    arena->bytes = bytes;
    arena->capacity = capacity;
    return true;
}

void *mmrec_arena_extend(struct mmrec_arena *arena, size_t size)
{
    if ((!arena->bytes || arena->size + size > arena->capacity) &&
        !grow(arena, 2 * (arena->size + size) + 1))
        return NULL;
    arena->size += size;
    return arena->bytes + arena->size - size;
}

void mmrec_arena_finish(struct mmrec_arena *arena)
{
    if (arena->reallocate)
        arena->reallocate(arena->bytes, 0);
    else
        mmrec_system_unmap(arena->bytes, arena->capacity);
    *arena = (struct mmrec_arena){.reallocate = arena->reallocate};
}
