/* The one thread per profiler that writes full buffers and keeps free pages at hand. Without it,
 * recording threads do the same work themselves. */
#ifndef MMREC_FLUSHER_H
#define MMREC_FLUSHER_H

#include <pthread.h>

#include "recorder/pool.h"

enum mmrec_order {
    MMREC_ORDER_NONE,
    MMREC_ORDER_START,
    MMREC_ORDER_EXTEND,
    MMREC_ORDER_FLUSH,
    MMREC_ORDER_CLOSE,  /* complete the profile, and end */
    MMREC_ORDER_RETIRE, /* end, and leave the work to the recording threads */
};

struct mmrec_flusher {
    struct mmrec_pool *pool;
    pthread_t thread;
    bool plain_writes;
    _Atomic bool running;
    _Atomic bool asleep;
    _Atomic int busy_processor; /* where the latest buffer was filled */
    uint64_t last_move;
    _Atomic uint32_t bell;
    _Atomic uint32_t order;
    _Atomic uint32_t order_lock; /* guards what follows */
    uint64_t operand;
    int result;
    void *extension;
    uint64_t extension_offset;
};

/* Starts the thread, unless flags forbid it or the system refuses. Signals must be blocked, so
 * that the thread takes none of the host's. */
void mmrec_flusher_init(struct mmrec_flusher *flusher, struct mmrec_pool *pool, uint64_t flags);

/* Has a sealed buffer written: by the flusher if there is one, and otherwise now. */
void mmrec_flusher_submit(struct mmrec_flusher *flusher, struct mmrec_buffer *buffer);

/* Tells the flusher that a thread has found the pool empty. */
void mmrec_flusher_hurry(struct mmrec_flusher *flusher);

/* Has an order carried out, and returns its result. -ETIMEDOUT means that
 * the flusher is still at it, and that nothing it uses may be freed. */
int mmrec_flusher_order(struct mmrec_flusher *flusher, enum mmrec_order order, uint64_t close_time);

/* mmrec_store_extend, by the flusher if there is one. */
void *mmrec_flusher_extend(struct mmrec_flusher *flusher, size_t size, uint64_t *offset);

/* Whether the calling thread is a flusher. */
bool mmrec_flusher_is_self(void);

#endif
