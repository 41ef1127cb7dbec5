/* Swaps a full buffer for an empty one. A thread's extents double from one block to a whole page,
 * so that quiet threads take little of the file and of the pool. */
#include "recorder/cursor.h"

#include <errno.h>

static struct mmrec_buffer *seal(struct mmrec_cursor *cursor)
{
    struct mmrec_buffer *buffer = cursor->buffer;
    uint32_t filled = cursor->filled;
    cursor->capacity = 0;
    cursor->buffer = NULL;
    if (buffer)
        mmrec_extent_seal(buffer->bytes, buffer->shared->size, cursor->stream, filled);
    return buffer;
}

static struct mmrec_buffer *take_own(struct mmrec_cursor *cursor)
{
    return mmrec_buffer_take(&cursor->own) ? &cursor->own : NULL;
}

static struct mmrec_buffer *take_fitting(struct mmrec_cursor *cursor, struct mmrec_pool *pool)
{
    struct mmrec_buffer *own = cursor->next_size <= cursor->own.capacity ? take_own(cursor) : NULL;
    return own ? own : mmrec_pool_take(pool);
}

static struct mmrec_buffer *take_any(struct mmrec_cursor *cursor, struct mmrec_profiler *profiler)
{
    struct mmrec_buffer *buffer = take_fitting(cursor, &profiler->pool);
    if (!buffer && !profiler->flusher.running && mmrec_pool_grow(&profiler->pool, false))
        buffer = mmrec_pool_take(&profiler->pool);
    return buffer ? buffer : take_own(cursor);
}

/* Passes full, which may be NULL, on to be written, and returns a buffer to go on with, or NULL. */
static struct mmrec_buffer *exchange(struct mmrec_cursor *cursor, struct mmrec_profiler *profiler,
                                     struct mmrec_buffer *full)
{
    struct mmrec_flusher *flusher = &profiler->flusher;
    struct mmrec_buffer *fresh = flusher->running ? take_fitting(cursor, &profiler->pool) : NULL;
    if (fresh) {
        if (full)
            mmrec_flusher_submit(flusher, full);
        return fresh;
    }

    /* The flusher is behind, or there is none. Writing the buffer here frees it soonest. */
    bool may_wait = !profiler->drops_when_full;
    if (full && !(may_wait && flusher->running && mmrec_pool_write_one(&profiler->pool, full)))
        mmrec_flusher_submit(flusher, full);
    if (full)
        mmrec_flusher_hurry(flusher);
    else if (!flusher->running)
        mmrec_pool_write_queue(&profiler->pool);

    struct mmrec_patience patience = {0};
    while (!(fresh = take_any(cursor, profiler)) && may_wait && flusher->running &&
           !profiler->store.broken) {
        if (!mmrec_patience_wait(&patience)) {
            mmrec_store_note_error(&profiler->store, -ETIME);
            profiler->store.broken = true;
        }
    }
    return fresh;
}

static bool start_extent(struct mmrec_cursor *cursor, struct mmrec_store *store,
                         struct mmrec_buffer *buffer)
{
    uint32_t size = cursor->next_size < buffer->capacity ? cursor->next_size : buffer->capacity;
    if (store->broken ||
        !mmrec_store_reserve(store, buffer, cursor->stream, size, &cursor->string_offset)) {
        mmrec_buffer_release(buffer);
        return false;
    }
    if (cursor->next_size < MMREC_PAGE_SIZE)
        cursor->next_size *= 2;
    cursor->buffer = buffer;
    cursor->payload = buffer->bytes + MM_PAGE_HEADER_SIZE;
    cursor->published = &buffer->shared->filled;
    cursor->filled = buffer->shared->filled;
    /* Last, in case a signal handler jumps out of here. */
    atomic_signal_fence(memory_order_seq_cst);
    cursor->capacity = size - MMREC_EXTENT_OVERHEAD;
    return true;
}

bool mmrec_cursor_advance(struct mmrec_cursor *cursor, struct mmrec_profiler *profiler)
{
    if (!cursor->buffer && profiler->store.broken)
        return false;
    int saved_errno = errno;
    bool advanced = mmrec_gate_enter(&profiler->gate);
    if (advanced) {
        struct mmrec_buffer *fresh = exchange(cursor, profiler, seal(cursor));
        advanced = fresh && start_extent(cursor, &profiler->store, fresh);
        mmrec_gate_leave(&profiler->gate);
    }
    errno = saved_errno;
    return advanced;
}

void mmrec_cursor_vacate(struct mmrec_cursor *cursor, struct mmrec_profiler *profiler)
{
    struct mmrec_buffer *buffer = seal(cursor);
    if (buffer)
        mmrec_flusher_submit(&profiler->flusher, buffer);
    cursor->next_size = MMREC_BLOCK_SIZE;
}
