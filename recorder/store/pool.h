/* The pages that busy threads fill, and the queue of full buffers that wait to be written. The
 * pool grows on demand up to its limit. Everything here is lock-free. */
#ifndef MMREC_STORE_POOL_H
#define MMREC_STORE_POOL_H

#include "recorder/store/store.h"

struct mmrec_pool {
    struct mmrec_store *store;
    _Atomic uint32_t limit;
    _Atomic uint32_t count;
    _Atomic bool growing;
    _Atomic(struct mmrec_buffer *) queue;
    /* In mmrec: queues what the process has offered. */
    void (*collect)(struct mmrec_pool *pool);
    struct mmrec_buffer pages[MMREC_MOST_PAGES];
};

void mmrec_pool_init(struct mmrec_pool *pool, struct mmrec_store *store, uint64_t size);
void mmrec_pool_finish(struct mmrec_pool *pool);

/* Adds pages, if the limit and the disk allow and no other thread is at it. Those that are
 * `prefaulted` cost the caller some time and their users none; no other thread may be extending the
 * side file meanwhile. */
bool mmrec_pool_grow(struct mmrec_pool *pool, bool prefaulted);

/* A free page, or NULL. */
struct mmrec_buffer *mmrec_pool_take(struct mmrec_pool *pool);

uint32_t mmrec_pool_count_free(const struct mmrec_pool *pool);

/* Whether less than half of all the pages that it may have are in use. */
bool mmrec_pool_is_roomy(const struct mmrec_pool *pool);

void mmrec_pool_enqueue(struct mmrec_pool *pool, struct mmrec_buffer *buffer);

/* How many buffers wait to be written. Only the flusher may ask. */
unsigned mmrec_pool_backlog(struct mmrec_pool *pool);

/* Takes the whole queue, as a list with the oldest first. */
struct mmrec_buffer *mmrec_pool_dequeue(struct mmrec_pool *pool);

/* Writes the queue on the calling thread, if the profile can be opened. */
void mmrec_pool_write_queue(struct mmrec_pool *pool);

#endif
