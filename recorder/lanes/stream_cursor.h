/* Where a lane appends to one stream, and the hand-over when its extent is full. */
#ifndef MMREC_LANES_STREAM_CURSOR_H
#define MMREC_LANES_STREAM_CURSOR_H

#include "recorder/lanes/profiler.h"

struct mmrec_cursor {
    unsigned char *payload;
    _Atomic uint32_t *published;
    uint32_t filled;
    uint32_t capacity; /* 0 while it has no buffer */
    uint32_t next_size;
    enum mm_stream stream;
    bool is_dropping; /* it found no buffer last time, and will not wait for one again */
    uint64_t string_offset;
    struct mmrec_buffer *buffer;
    struct mmrec_buffer own;
};

/* Hands the buffer over and starts a new extent, with room for half a block at least. False means
 * that there is none to be had now. */
bool mmrec_cursor_advance(struct mmrec_cursor *cursor, struct mmrec_profiler *profiler);

/* Hands the buffer over, if there is one, and starts small next time. Call it inside the gate. */
void mmrec_cursor_vacate(struct mmrec_cursor *cursor, struct mmrec_profiler *profiler);

static inline bool mmrec_cursor_has_room(const struct mmrec_cursor *cursor, uint32_t size)
{
    return cursor->filled + size <= cursor->capacity;
}

static inline mmrec_string mmrec_cursor_string_id(const struct mmrec_cursor *cursor,
                                                  uint32_t offset)
{
    return MM_FIRST_DIRECT_ID + cursor->string_offset + offset;
}

static inline void mmrec_cursor_commit(struct mmrec_cursor *cursor, uint32_t filled)
{
    cursor->filled = filled;
    /* The bytes, before the count that tells a flush or a reader of the side file about them. */
    atomic_store_explicit(cursor->published, filled, memory_order_release);
}

#endif
