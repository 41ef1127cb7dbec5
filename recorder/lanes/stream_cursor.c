/* Swaps a full buffer for an empty one. A thread's extents double from one block to a whole page,
 * so that quiet threads take little of the file and of the pool. */
#include "recorder/lanes/stream_cursor.h"

#include "recorder/os/own_stack.h"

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
    mmrec_flusher_stand_in(&profiler->flusher, &cursor->own);
    struct mmrec_buffer *buffer = take_fitting(cursor, &profiler->pool);
    if (!buffer && mmrec_flusher_grow_pool(&profiler->flusher))
        buffer = mmrec_pool_take(&profiler->pool);
    return buffer ? buffer : take_own(cursor);
}

/* A buffer to go on with, or NULL. */
static struct mmrec_buffer *obtain(struct mmrec_cursor *cursor, struct mmrec_profiler *profiler)
{
    struct mmrec_store *store = &profiler->store;
    struct mmrec_buffer *buffer = take_any(cursor, profiler);
    if (!buffer && !cursor->is_dropping)
        mmrec_flusher_hurry(&profiler->flusher);
    bool may_wait = !profiler->drops_when_full && !cursor->is_dropping;
    for (struct mmrec_patience patience = {0};
         !buffer && may_wait && !mmrec_store_has_stopped(store, cursor->stream);) {
        may_wait = mmrec_flusher_is_running(&profiler->flusher) && mmrec_patience_wait(&patience);
        if (store->is_served && patience.waited >= MMREC_STALL_TIME)
            store->control->is_stalled = true;
        buffer = take_any(cursor, profiler);
    }
    cursor->is_dropping = !buffer;
    return buffer;
}

static bool start_extent(struct mmrec_cursor *cursor, struct mmrec_store *store,
                         struct mmrec_buffer *buffer)
{
    uint32_t size = cursor->next_size < buffer->capacity ? cursor->next_size : buffer->capacity;
    if (mmrec_store_has_stopped(store, cursor->stream) ||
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
    cursor->capacity = size - MMREC_EXTENT_OVERHEAD;
    return true;
}

static void hand_over(struct mmrec_cursor *cursor, struct mmrec_profiler *profiler)
{
    struct mmrec_buffer *buffer = cursor->buffer;
    cursor->capacity = 0;
    cursor->buffer = NULL;
    if (buffer) {
        mmrec_extent_seal(buffer->bytes, buffer->shared->size, cursor->stream, cursor->filled);
        mmrec_flusher_submit(&profiler->flusher, buffer);
    }
}

struct advance {
    struct mmrec_cursor *cursor;
    struct mmrec_profiler *profiler;
    bool is_done;
};

static void advance(void *context)
{
    struct advance *job = context;
    struct mmrec_profiler *profiler = job->profiler;
    struct mmrec_pass pass;
    if (!mmrec_flush_lock_enter(&profiler->flush_lock, &pass, !profiler->drops_when_full))
        return;
    hand_over(job->cursor, profiler);
    struct mmrec_buffer *fresh = obtain(job->cursor, profiler);
    job->is_done = fresh && start_extent(job->cursor, &profiler->store, fresh);
    mmrec_flush_lock_leave(&profiler->flush_lock, &pass);
}

bool mmrec_cursor_advance(struct mmrec_cursor *cursor, struct mmrec_profiler *profiler)
{
    bool is_hopeless =
        mmrec_store_has_stopped(&profiler->store, cursor->stream) ||
        (cursor->is_dropping && mmrec_flusher_is_running(&profiler->flusher) &&
         cursor->own.shared->state != MMREC_BUFFER_FREE && !mmrec_pool_count_free(&profiler->pool));
    struct advance job = {cursor, profiler, false};
    if (cursor->buffer || !is_hopeless)
        mmrec_own_stack_run(advance, &job);
    return job.is_done;
}

void mmrec_cursor_vacate(struct mmrec_cursor *cursor, struct mmrec_profiler *profiler)
{
    hand_over(cursor, profiler);
    cursor->next_size = MMREC_BLOCK_SIZE;
}
