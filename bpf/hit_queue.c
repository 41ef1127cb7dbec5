#include "bpf/hit_queue.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "decoder/base/error.h"

enum {
    DRAIN_MILLISECONDS = 50,
    /* Past this the ring fills up, and counts what it loses. */
    MOST_QUEUED_BYTES = 128 << 20,
};

struct hit_queue {
    GThread *thread;
    int bell, stop; /* eventfds */

    pthread_mutex_t lock; /* for the rest; ThreadSanitizer cannot see a GMutex */
    struct ring_buffer *ring;
    GByteArray *bytes;
    uint64_t position;
};

static int keep_hit(void *context, void *data, size_t size)
{
    struct hit_queue *queue = context;
    g_byte_array_append(queue->bytes, data, (guint)size);
    queue->position += BPF_RINGBUF_HDR_SZ + (size + 7) / 8 * 8;
    return queue->bytes->len < MOST_QUEUED_BYTES ? 0 : -ENOSPC;
}

struct hit_queue *hit_queue_create(const struct kernel_side *kernel, GError **error)
{
    struct hit_queue *queue = g_new0(struct hit_queue, 1);
    queue->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    queue->stop = eventfd(0, EFD_CLOEXEC);
    queue->bytes = g_byte_array_new();
    pthread_mutex_init(&queue->lock, NULL);
    if (queue->bell >= 0 && queue->stop >= 0 &&
        (queue->ring = ring_buffer__new(kernel->hits, keep_hit, queue, NULL)))
        return queue;
    error_set(error, errno, "cannot map the buffer: %s; try a smaller --buffer-size",
              strerror(errno));
    hit_queue_destroy(queue);
    return NULL;
}

void hit_queue_destroy(struct hit_queue *queue)
{
    if (!queue)
        return;
    if (queue->thread) {
        eventfd_write(queue->stop, 1);
        g_thread_join(queue->thread);
    }
    ring_buffer__free(queue->ring);
    g_byte_array_unref(queue->bytes);
    pthread_mutex_destroy(&queue->lock);
    close(queue->bell);
    close(queue->stop);
    g_free(queue);
}

static void *drain(void *context)
{
    struct hit_queue *queue = context;
    struct pollfd sources[] = {{.fd = queue->stop, .events = POLLIN},
                               {.fd = ring_buffer__epoll_fd(queue->ring), .events = POLLIN}};
    for (bool has_room = true; !sources[0].revents;) {
        poll(sources, has_room ? 2 : 1, DRAIN_MILLISECONDS);
        pthread_mutex_lock(&queue->lock);
        has_room = queue->bytes->len < MOST_QUEUED_BYTES && ring_buffer__consume(queue->ring) >= 0;
        pthread_mutex_unlock(&queue->lock);
        eventfd_write(queue->bell, 1);
    }
    return NULL;
}

bool hit_queue_start(struct hit_queue *queue, GError **error)
{
    return (queue->thread = g_thread_try_new("hits", drain, queue, error));
}

int hit_queue_descriptor(const struct hit_queue *queue)
{
    return queue->bell;
}

void hit_queue_add(struct hit_queue *queue, const struct hit *hit)
{
    pthread_mutex_lock(&queue->lock);
    ring_buffer__consume(queue->ring);
    g_byte_array_append(queue->bytes, (const guint8 *)hit, sizeof *hit);
    pthread_mutex_unlock(&queue->lock);
}

struct hit_batch hit_queue_take(struct hit_queue *queue)
{
    eventfd_read(queue->bell, &(eventfd_t){0});
    pthread_mutex_lock(&queue->lock);
    ring_buffer__consume(queue->ring);
    const struct hit_batch batch = {queue->bytes, 0, queue->position};
    queue->bytes = g_byte_array_new();
    pthread_mutex_unlock(&queue->lock);
    return batch;
}

const char *hit_batch_next(struct hit_batch *batch, struct hit *hit)
{
    if (batch->next == batch->bytes->len)
        return NULL;
    const char *start = (const char *)batch->bytes->data + batch->next;
    memcpy(hit, start, sizeof *hit);
    batch->next += sizeof *hit + hit->captured_size;
    return start + sizeof *hit;
}
