/* Writes buffers through io_uring.
 *
 * Whole pages go out with O_DIRECT into preallocated space, which costs no copy and evicts nothing
 * of the host's from the page cache. When the disk falls behind, the excess goes through the page
 * cache, so that a burst is not slowed to the speed of the disk. On ext4 a cached write waits for
 * the file's direct ones, so the two kinds then take turns:
 *
 *     wait for the disk -> copy the excess to the cache -> give the disk a window of pages -> ...
 */
#include "recorder/store/uring.h"

#include <errno.h>
#include <fcntl.h>
#include <liburing.h>

#include "counters/clock.h"
#include "recorder/os/disk_reserve.h"

#define WINDOW_GROWTH_INTERVAL (50 * MMREC_MILLISECOND)

enum {
    RING_ENTRIES = 128,
    /* A profile is worth preallocating for once it has this size. */
    SMALLEST_DIRECT_PROFILE = 2 << 20,
    LARGEST_PREALLOCATION = 128 << 20,
};

struct write_request {
    struct mmrec_buffer *buffer;
    bool direct;
    bool is_submitted;
};

struct mmrec_uring {
    struct io_uring ring;
    struct mmrec_pool *pool;
    struct mmrec_store *store;
    int profile;
    int direct_profile; /* opened with O_DIRECT, or negative */
    bool is_direct_refused;
    bool failed;
    uint64_t allocated;
    unsigned in_flight;
    unsigned direct_in_flight;
    unsigned window; /* how many pages the disk is given at a time while it is behind */
    uint64_t window_changed;
    struct write_request requests[RING_ENTRIES];
};

static int start_ring(struct io_uring *ring)
{
#ifdef IORING_SETUP_DEFER_TASKRUN
    /* Completions then wait for the next poll, where each would wake the flusher. Linux 6.1. */
    int error = io_uring_queue_init(RING_ENTRIES, ring,
                                    IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN |
                                        IORING_SETUP_TASKRUN_FLAG);
    if (error != -EINVAL)
        return error;
#endif
    return io_uring_queue_init(RING_ENTRIES, ring, 0);
}

static unsigned widest_window(const struct mmrec_pool *pool)
{
    return (pool->limit + 7) / 8;
}

struct mmrec_uring *mmrec_uring_create(struct mmrec_pool *pool)
{
    struct mmrec_uring *uring = mmrec_system_map(sizeof *uring);
    if (!uring || start_ring(&uring->ring)) {
        mmrec_system_unmap(uring, sizeof *uring);
        return NULL;
    }
    io_uring_ring_dontfork(&uring->ring);
    uring->pool = pool;
    uring->store = pool->store;
    uring->window = widest_window(pool);
    uring->direct_profile = mmrec_file_reopen(&pool->store->profile, O_DIRECT);
    uring->is_direct_refused = uring->direct_profile < 0;
    uring->profile = mmrec_file_get(&pool->store->profile);
    pool->store->header->facts |= MMREC_FACT_IO_URING;
    return uring;
}

void mmrec_uring_destroy(struct mmrec_uring *uring)
{
    if (!uring)
        return;
    io_uring_queue_exit(&uring->ring);
    mmrec_system_close(uring->direct_profile);
    mmrec_system_unmap(uring, sizeof *uring);
}

/* A direct write past the end of the file would be synchronous, and exclude all others. */
static bool preallocate(struct mmrec_uring *uring, uint64_t end)
{
    if (end <= uring->allocated)
        return true;
    uint64_t target = end + (end < LARGEST_PREALLOCATION / 4 ? end * 4 : LARGEST_PREALLOCATION);
    const struct mmrec_control *control = uring->store->control;
    target = mmrec_smaller(target, control->size_limit);
    /* Space that is allocated ahead must not be what makes the disk look full. */
    if (mmrec_disk_room(uring->profile, 2 * control->reserve) / 4 < target - uring->allocated)
        return false;
    /* Not posix_fallocate, whose stand-in for file systems without it would race with writes. */
    if (fallocate(uring->profile, 0, (off_t)uring->allocated, (off_t)(target - uring->allocated))) {
        uring->is_direct_refused = true;
        return false;
    }
    uring->allocated = target;
    return true;
}

static bool goes_direct(struct mmrec_uring *uring, const struct mmrec_buffer *extent)
{
    return !uring->is_direct_refused && extent->size == MMREC_PAGE_SIZE &&
           extent->offset >= SMALLEST_DIRECT_PROFILE &&
           preallocate(uring, extent->offset + extent->size);
}

static void complete(struct mmrec_uring *uring, struct write_request *request, int result)
{
    struct mmrec_buffer *buffer = request->buffer;
    request->buffer = NULL;
    uring->in_flight--;
    uring->direct_in_flight -= request->direct;
    if (result == (int)buffer->size) {
        if (request->direct)
            uring->store->header->facts |= MMREC_FACT_DIRECT_IO;
        mmrec_buffer_release(buffer);
        return;
    }
    /* A plain write finishes a short one, and tells a refusal from a failure of the disk. */
    if (request->direct)
        uring->is_direct_refused = true;
    else if (result == -EINVAL || result == -EOPNOTSUPP)
        uring->failed = true;
    mmrec_store_write(uring->store, buffer, uring->profile);
}

static void reap(struct mmrec_uring *uring)
{
    struct io_uring_cqe *completion;
    while (uring->in_flight && io_uring_peek_cqe(&uring->ring, &completion) == 0) {
        complete(uring, io_uring_cqe_get_data(completion), completion->res);
        io_uring_cqe_seen(&uring->ring, completion);
    }
}

/* A sandbox may start to refuse io_uring_enter at any time. Then nothing tells when the kernel is
 * done with the buffers that it has, and a late write of one that was reused would spoil the
 * profile. So those stay in the side file, from which the close writes them. */
static void abandon_ring(struct mmrec_uring *uring)
{
    uring->failed = true;
    reap(uring);
    for (struct write_request *request = uring->requests; request < uring->requests + RING_ENTRIES;
         request++) {
        if (request->buffer && !request->is_submitted)
            complete(uring, request, -ECANCELED);
        request->buffer = NULL;
    }
    uring->in_flight = uring->direct_in_flight = 0;
}

static void submit(struct mmrec_uring *uring, unsigned wanted_completions)
{
    int result = io_uring_submit_and_wait(&uring->ring, wanted_completions);
    for (size_t i = 0; result > 0 && i < RING_ENTRIES; i++)
        uring->requests[i].is_submitted = true;
    if (result < 0 && result != -EINTR && result != -EAGAIN && result != -EBUSY)
        abandon_ring(uring);
    reap(uring);
}

static void start_write(struct mmrec_uring *uring, struct mmrec_buffer *buffer)
{
    while (uring->in_flight == RING_ENTRIES)
        submit(uring, 1);
    struct io_uring_sqe *entry = uring->failed ? NULL : io_uring_get_sqe(&uring->ring);
    if (!entry) {
        uring->store->header->facts &= ~(uint32_t)MMREC_FACT_IO_URING;
        mmrec_store_write(uring->store, buffer, uring->profile);
        return;
    }
    struct write_request *request = uring->requests;
    while (request->buffer)
        request++;
    *request = (struct write_request){.buffer = buffer, .direct = goes_direct(uring, buffer)};
    uring->in_flight++;
    uring->direct_in_flight += request->direct;
    io_uring_prep_write(entry, request->direct ? uring->direct_profile : uring->profile,
                        buffer->bytes, buffer->size, buffer->offset);
    io_uring_sqe_set_data(entry, request);
}

static unsigned length(const struct mmrec_buffer *list)
{
    unsigned count = 0;
    for (; list; list = list->next)
        count++;
    return count;
}

/* Lets the disk finish, and narrows the window if that took the recording threads' last pages. */
static void await_disk(struct mmrec_uring *uring)
{
    struct mmrec_pool *pool = uring->pool;
    bool waits = uring->direct_in_flight;
    unsigned backlog = 0;
    while (uring->direct_in_flight) {
        submit(uring, 1);
        backlog = mmrec_pool_backlog(pool);
    }
    uint64_t now = mmrec_monotonic_now();
    if (waits && backlog >= pool->limit * 3 / 4) {
        uring->window /= 2;
        uring->window_changed = now;
    } else if (uring->window < widest_window(pool) &&
               now - uring->window_changed > WINDOW_GROWTH_INTERVAL) {
        uring->window++;
        uring->window_changed = now;
    }
}

bool mmrec_uring_poll(struct mmrec_uring *uring)
{
    reap(uring);
    bool is_behind = !uring->is_direct_refused && uring->allocated &&
                     uring->direct_in_flight + mmrec_pool_backlog(uring->pool) > 2 * uring->window;
    if (is_behind)
        await_disk(uring);

    struct mmrec_buffer *buffer = mmrec_pool_dequeue(uring->pool);
    if (buffer)
        mmrec_store_check_room(uring->store, uring->profile);
    for (unsigned left = length(buffer); buffer; left--) {
        struct mmrec_buffer *next = buffer->next;
        if (is_behind && left > uring->window)
            mmrec_store_write(uring->store, buffer, uring->profile);
        else
            start_write(uring, buffer);
        buffer = next;
    }
    if (uring->in_flight && io_uring_sq_ready(&uring->ring))
        submit(uring, 0);
    return uring->in_flight;
}

void mmrec_uring_drain(struct mmrec_uring *uring)
{
    while (mmrec_uring_poll(uring))
        submit(uring, 1);
    uring->allocated = 0;
}
