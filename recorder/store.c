/* Creates a profile and its side file, and hands out room in both. */
#include "recorder/store.h"

#include <errno.h>
#include <unistd.h>

#include "recorder/head.h"

/* Kept clear of a size limit, for the trailer. */
enum {
    TRAILER_ALLOWANCE = 32 * 1024
};

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static bool take_padding(struct mmrec_store *store, uint64_t size, uint64_t *offset)
{
    *offset = store->padding;
    while (*offset + size <= store->padding_end)
        if (atomic_compare_exchange_weak(&store->padding, offset, *offset + size))
            return true;
    return false;
}

static void *extend(struct mmrec_store *store, int side, size_t size, uint64_t alignment,
                    uint64_t *offset)
{
    uint64_t whole_pages = mmrec_round_up(size, (uint64_t)sysconf(_SC_PAGESIZE));
    if (alignment == 1 && take_padding(store, whole_pages, offset))
        return mmrec_system_map_file(side, *offset, size);

    uint64_t start = store->side_size, end;
    do {
        *offset = mmrec_round_up(start, alignment);
        end = *offset + whole_pages;
    } while (!atomic_compare_exchange_weak(&store->side_size, &start, end));
    /* The padding too: a store needs disk space for all that the kernel caches as one piece. */
    int error = mmrec_system_allocate(side, start, end - start);
    void *memory = error ? NULL : mmrec_system_map_file(side, *offset, size);
    if (!memory) {
        /* Unless another thread has gone on from here, the next attempt can have this range. */
        atomic_compare_exchange_strong(&store->side_size, &end, start);
    } else if (*offset > start) {
        store->padding = start;
        store->padding_end = *offset;
    }
    if (error)
        errno = -error;
    return memory;
}

void *mmrec_store_extend(struct mmrec_store *store, size_t size, uint64_t alignment,
                         uint64_t *offset)
{
    int side = mmrec_file_get(&store->side);
    if (side < 0)
        errno = -side;
    return side < 0 ? NULL : extend(store, side, size, alignment, offset);
}

static int create_side(struct mmrec_store *store, const char *path)
{
    /* The profile's name is ours, so a side file of that name is left over from a deleted one. */
    int side = mmrec_file_create(&store->side, path, MM_SIDE_SUFFIX, true);
    if (side < 0)
        return side;
    /* The header's mapping keeps the mark until the process ends, which readers want to know. */
    mmrec_system_mark_in_use(side);
    uint64_t offset;
    store->header = extend(store, side, sizeof *store->header, 1, &offset);
    int error = store->header ? 0 : -errno;
    mmrec_system_close(side);
    return error;
}

int mmrec_store_init(struct mmrec_store *store, const char *path,
                     const struct mmrec_options *options, const struct mmrec_counter *counter)
{
    int profile = mmrec_file_create(&store->profile, path, "", options->flags & MMREC_REPLACE);
    if (profile < 0)
        return profile;
    int error = create_side(store, path);
    struct mmrec_side_header *header = store->header;
    if (header)
        error = mmrec_head_write(profile, options, counter, header);
    mmrec_system_close(profile);
    if (!header || error) {
        mmrec_file_remove(&store->side);
        mmrec_file_remove(&store->profile);
        return error;
    }

    store->size_limit =
        smaller(smaller(options->max_size, MMREC_LARGEST_PROFILE), mmrec_system_file_size_limit());
    memcpy(header->magic, MMREC_SIDE_MAGIC, sizeof header->magic);
    header->process_id = (uint32_t)options->process_id;
    header->frontier = header->head_end;
    header->facts = mmrec_counter_is_shared(counter) ? MMREC_FACT_SHARED_CLOCK : 0;
    header->version = MMREC_SIDE_VERSION;
    return 0;
}

void mmrec_store_finish(struct mmrec_store *store)
{
    mmrec_system_unmap(store->header, sizeof *store->header);
}

void mmrec_store_note_error(struct mmrec_store *store, int error)
{
    int none = 0;
    atomic_compare_exchange_strong(&store->error, &none, error);
}

bool mmrec_buffer_take(struct mmrec_buffer *buffer)
{
    uint32_t state = MMREC_BUFFER_FREE;
    if (atomic_load_explicit(&buffer->shared->state, memory_order_relaxed) != state ||
        !atomic_compare_exchange_strong(&buffer->shared->state, &state, MMREC_BUFFER_TAKEN))
        return false;
    mmrec_system_note_acquire();
    return true;
}

void mmrec_buffer_release(struct mmrec_buffer *buffer)
{
    atomic_store(&buffer->shared->state, MMREC_BUFFER_FREE);
}

bool mmrec_store_reserve(struct mmrec_store *store, struct mmrec_buffer *buffer,
                         enum mm_stream stream, uint32_t size, uint64_t *string_offset)
{
    mmrec_frontier step =
        mmrec_frontier_at(size, stream == MM_STREAM_STRINGS ? size - MMREC_EXTENT_OVERHEAD : 0);
    mmrec_frontier start = atomic_load(&store->header->frontier);
    do {
        if (mmrec_frontier_file(start + step) + TRAILER_ALLOWANCE > store->size_limit ||
            mmrec_frontier_strings(start + step) > MMREC_LARGEST_STRING_STREAM) {
            /* A smaller extent might still fit, but would leave a gap in the thread's events. */
            mmrec_store_note_error(store, -EFBIG);
            store->broken = true;
            return false;
        }
    } while (!atomic_compare_exchange_weak(&store->header->frontier, &start, start + step));

    /* A process that dies here leaves a hole in the profile, which salvage fills. */
    *string_offset = mmrec_frontier_strings(start);
    uint32_t filled = 0;
    if (stream == MM_STREAM_STRINGS) {
        mmrec_put64(buffer->bytes + MM_PAGE_HEADER_SIZE, *string_offset);
        filled = MMREC_STRING_PREAMBLE;
    }
    struct mmrec_side_buffer *shared = buffer->shared;
    atomic_store_explicit(&shared->offset, mmrec_frontier_file(start), memory_order_release);
    atomic_store_explicit(&shared->size, size, memory_order_release);
    atomic_store_explicit(&shared->stream, stream, memory_order_release);
    atomic_store_explicit(&shared->filled, filled, memory_order_release);
    atomic_store_explicit(&shared->state, MMREC_BUFFER_HOLDING, memory_order_release);
    return true;
}

void mmrec_store_write(struct mmrec_store *store, struct mmrec_buffer *buffer, int profile)
{
    int error =
        mmrec_system_write(profile, buffer->bytes, buffer->shared->size, buffer->shared->offset);
    if (error) {
        mmrec_store_note_error(store, error);
        store->broken = true;
    } else {
        mmrec_buffer_release(buffer);
    }
}
