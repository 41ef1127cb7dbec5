/* Drains the ring on a thread of its own, so that hits keep flowing while the collector reads
 * symbols or makes links. Each image's hits are written in chunks. */
#include "bpf/hit_spool.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "decoder/base/error.h"
#include "recorder/os/disk_reserve.h"

enum {
    CHUNK_SIZE = 256 << 10,
    SPARE_ROOM = 4 << 20,
    DRAIN_MILLISECONDS = 10,
    /* Hits take less than this many times the room of the events that they become. */
    EXPANSION = 8
};

struct chunk {
    off_t offset;
    size_t size;
};

struct stream {
    GByteArray *pending;
    uint64_t pending_events, size;
    GArray *chunks;
    struct hit_spool_totals totals;
};

struct hit_spool {
    int file;
    off_t size;
    uint64_t max_size;
    uint64_t reserve;    /* of free space on the disk */
    GHashTable *streams; /* by image */
    struct ring_buffer *ring;
    GThread *thread;
    int is_stopping;
};

static void destroy_stream(void *pointer)
{
    struct stream *stream = pointer;
    g_byte_array_unref(stream->pending);
    g_array_unref(stream->chunks);
    g_free(stream);
}

static struct stream *find_stream(const struct hit_spool *spool, uint32_t image)
{
    struct stream *stream = g_hash_table_lookup(spool->streams, GUINT_TO_POINTER(image));
    if (!stream) {
        stream = g_new0(struct stream, 1);
        stream->pending = g_byte_array_new();
        stream->chunks = g_array_new(FALSE, FALSE, sizeof(struct chunk));
        g_hash_table_insert(spool->streams, GUINT_TO_POINTER(image), stream);
    }
    return stream;
}

/* A spool that filled the disk would leave no room for the profiles, which are about as large. */
static bool leaves_room(const struct hit_spool *spool)
{
    return mmrec_disk_room(spool->file, spool->reserve) >= (uint64_t)spool->size + SPARE_ROOM;
}

static void write_chunk(struct hit_spool *spool, struct stream *stream)
{
    struct chunk chunk = {spool->size, stream->pending->len};
    ssize_t written = leaves_room(spool)
                          ? pwrite(spool->file, stream->pending->data, chunk.size, chunk.offset)
                          : 0;
    if (written == (ssize_t)chunk.size) {
        g_array_append_val(stream->chunks, chunk);
        spool->size += written;
    } else {
        stream->totals.failure = written < 0 ? errno : ENOSPC;
        stream->totals.events -= stream->pending_events;
        stream->totals.lost += stream->pending_events;
    }
    stream->pending_events = 0;
    g_byte_array_unref(stream->pending);
    stream->pending = g_byte_array_new();
}

static int take_hit(void *context, void *data, size_t size)
{
    struct hit_spool *spool = context;
    const struct hit *hit = data;
    struct stream *stream = find_stream(spool, hit->image);
    bool is_event = hit->roles & ROLES_OF_EVENTS;
    if (!stream->totals.failure && spool->max_size && stream->size / EXPANSION > spool->max_size)
        stream->totals.failure = EFBIG;
    if (stream->totals.failure) {
        stream->totals.lost += is_event;
        return 0;
    }
    g_byte_array_append(stream->pending, data, (guint)size);
    stream->size += size;
    stream->pending_events += is_event;
    stream->totals.events += is_event;
    if (stream->pending->len >= CHUNK_SIZE || hit->roles & ROLE_THREAD_END)
        write_chunk(spool, stream);
    return 0;
}

static void *drain(void *context)
{
    struct hit_spool *spool = context;
    struct pollfd ring = {.fd = ring_buffer__epoll_fd(spool->ring), .events = POLLIN};
    while (!g_atomic_int_get(&spool->is_stopping)) {
        poll(&ring, 1, DRAIN_MILLISECONDS);
        ring_buffer__consume(spool->ring);
    }
    ring_buffer__consume(spool->ring);
    return NULL;
}

struct hit_spool *hit_spool_start(const struct kernel_side *kernel, const char *folder,
                                  uint64_t max_size, GError **error)
{
    struct hit_spool *spool = g_new0(struct hit_spool, 1);
    spool->max_size = max_size;
    spool->streams = g_hash_table_new_full(NULL, NULL, NULL, destroy_stream);
    g_autofree char *path = g_build_filename(folder, "hits-XXXXXX", NULL);
    spool->file = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
    spool->reserve = spool->file < 0 ? 0 : mmrec_disk_reserve(spool->file);
    if (spool->file < 0 || unlink(path) != 0)
        error_set(error, errno, "cannot write to %s: %s", folder, strerror(errno));
    else if (!(spool->ring = ring_buffer__new(kernel->hits, take_hit, spool, NULL)))
        error_set(error, errno, "cannot map the buffer: %s; try a smaller --buffer-size",
                  strerror(errno));
    else if ((spool->thread = g_thread_try_new("spool", drain, spool, error)))
        return spool;
    hit_spool_destroy(spool);
    return NULL;
}

void hit_spool_stop(struct hit_spool *spool)
{
    g_atomic_int_set(&spool->is_stopping, true);
    if (spool->thread)
        g_thread_join(g_steal_pointer(&spool->thread));
}

void hit_spool_destroy(struct hit_spool *spool)
{
    if (!spool)
        return;
    hit_spool_stop(spool);
    ring_buffer__free(spool->ring);
    if (spool->file >= 0)
        close(spool->file);
    g_hash_table_unref(spool->streams);
    g_free(spool);
}

struct hit_spool_totals hit_spool_totals(const struct hit_spool *spool, uint32_t image)
{
    return find_stream(spool, image)->totals;
}

static void visit_bytes(const char *data, size_t size, hit_visitor *visitor, void *context)
{
    struct hit hit;
    for (size_t at = 0; at < size; at += sizeof hit + hit.captured_size) {
        memcpy(&hit, data + at, sizeof hit);
        visitor(context, &hit, data + at + sizeof hit);
    }
}

bool hit_spool_visit(const struct hit_spool *spool, uint32_t image, hit_visitor *visitor,
                     void *context)
{
    const struct stream *stream = find_stream(spool, image);
    for (guint i = 0; i < stream->chunks->len; i++) {
        struct chunk chunk = g_array_index(stream->chunks, struct chunk, i);
        g_autofree char *data = g_malloc(chunk.size);
        if (pread(spool->file, data, chunk.size, chunk.offset) != (ssize_t)chunk.size)
            return false;
        visit_bytes(data, chunk.size, visitor, context);
    }
    visit_bytes((const char *)stream->pending->data, stream->pending->len, visitor, context);
    return true;
}
