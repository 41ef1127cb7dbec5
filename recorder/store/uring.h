/* The flusher's writes through io_uring. Only the flusher's thread calls these. */
#ifndef MMREC_STORE_URING_H
#define MMREC_STORE_URING_H

#include "recorder/store/pool.h"

struct mmrec_uring;

/* NULL where io_uring is not built in, or the kernel lacks or refuses it. */
struct mmrec_uring *mmrec_uring_create(struct mmrec_pool *pool);
void mmrec_uring_destroy(struct mmrec_uring *uring);

/* Releases the buffers that have been written, and starts on the queue. Returns whether writes
 * are still in flight. */
bool mmrec_uring_poll(struct mmrec_uring *uring);

/* Writes the queue and waits for every write. The profile may be cut to size afterwards. */
void mmrec_uring_drain(struct mmrec_uring *uring);

#endif
