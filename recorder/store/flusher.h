/* Who writes a profiler's full buffers, as its recording threads see it. That is one of three:
 *
 *   - mmrec, for a profile that it serves. Threads offer buffers by a mark in the side file.
 *   - a thread of this process, which also keeps free pages at hand. Threads queue their buffers.
 *   - the recording threads themselves, whenever neither of those is there or mmrec has stalled. */
#ifndef MMREC_STORE_FLUSHER_H
#define MMREC_STORE_FLUSHER_H

#include <pthread.h>

#include "recorder/store/pool.h"

struct mmrec_flusher {
    struct mmrec_pool *pool;
    struct mmrec_control *control;
    pthread_t thread;
    bool plain_writes;
    _Atomic bool is_leaving;     /* the thread takes no more buffers */
    _Atomic uint32_t order_lock; /* held for an order, and guards what follows */
    void *extension;
    uint64_t extension_offset;
};

/* Starts the thread, unless mmrec serves the profile, flags forbid it or the system refuses.
 * Signals must be blocked, so that the thread takes none of the host's. */
void mmrec_flusher_init(struct mmrec_flusher *flusher, struct mmrec_pool *pool, uint64_t flags);

/* Whether a buffer that is submitted now will be written by somebody else. */
static inline bool mmrec_flusher_is_running(const struct mmrec_flusher *flusher)
{
    return mmrec_control_has_flusher(flusher->control) && !flusher->is_leaving;
}

/* Has a sealed buffer written: by the flusher if there is one, and otherwise now. */
void mmrec_flusher_submit(struct mmrec_flusher *flusher, struct mmrec_buffer *buffer);

/* Writes what waits to be written, if the flusher is gone or has stalled. `own` is a buffer of the
 * calling thread's lane, or any other. */
void mmrec_flusher_stand_in(struct mmrec_flusher *flusher, struct mmrec_buffer *own);

/* Adds pages to the pool, unless a thread does that. */
bool mmrec_flusher_grow_pool(struct mmrec_flusher *flusher);

/* Tells the flusher that a thread has found the pool empty. */
void mmrec_flusher_hurry(struct mmrec_flusher *flusher);

/* Has an order carried out, and returns its result. -ETIMEDOUT and -EBUSY mean that the flusher has
 * yet to finish it, and that nothing it uses may be freed. */
int mmrec_flusher_order(struct mmrec_flusher *flusher, enum mmrec_order order, uint64_t close_time);

/* mmrec_store_extend, by the thread if there is one. */
void *mmrec_flusher_extend(struct mmrec_flusher *flusher, size_t size, uint64_t *offset);

/* Whether the calling thread is a flusher. */
bool mmrec_flusher_is_self(void);

#endif
