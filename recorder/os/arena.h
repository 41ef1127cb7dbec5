/* Memory that moves as it grows, without malloc. */
#ifndef MMREC_OS_ARENA_H
#define MMREC_OS_ARENA_H

#include <stddef.h>

/* Zero it to start. */
struct mmrec_arena {
    unsigned char *bytes;
    size_t size;
    size_t capacity;
    /* If set, it stands in for mappings, which take a page each. A size of 0 must free. */
    void *(*reallocate)(void *bytes, size_t size);
};

/* Room for size more bytes at the end, or NULL. */
void *mmrec_arena_extend(struct mmrec_arena *arena, size_t size);
void mmrec_arena_finish(struct mmrec_arena *arena);

#endif
