/* Empties the ring of hits on a thread of its own, so that hits keep flowing while the collector
 * reads symbols or makes links. */
#ifndef BPF_HIT_QUEUE_H
#define BPF_HIT_QUEUE_H

#include "bpf/kernel_side.h"

struct hit_queue;

struct hit_queue *hit_queue_create(const struct kernel_side *kernel, GError **error);
void hit_queue_destroy(struct hit_queue *queue);

bool hit_queue_start(struct hit_queue *queue, GError **error);
/* Readable some tens of times a second once the thread has started, until the next take. */
int hit_queue_descriptor(const struct hit_queue *queue);

/* Puts a hit without captures after all that the kernel has sent. */
void hit_queue_add(struct hit_queue *queue, const struct hit *hit);

/* Hits that were sent one after the other, each followed by its captures. */
struct hit_batch {
    GByteArray *bytes;
    size_t next;
    uint64_t position; /* in the ring, after the last; compare notice.hits_sent */
};

/* All the hits so far. The caller frees `bytes`. */
struct hit_batch hit_queue_take(struct hit_queue *queue);
/* The captures of the batch's next hit, or NULL after the last. */
const char *hit_batch_next(struct hit_batch *batch, struct hit *hit);

#endif
