#include "recorder/store/store.h"

#include <errno.h>
#include <unistd.h>

#include "recorder/os/disk_reserve.h"
#include "recorder/store/head.h"

/* Kept clear of a size limit, for the trailer. */
enum {
    TRAILER_ALLOWANCE = 32 * 1024
};

enum {
    ALL_STREAMS = (1 << MM_STREAM_COUNT) - 1
};

static bool take_padding(struct mmrec_store *store, uint64_t size, uint64_t *offset)
{
    *offset = store->padding;
    while (*offset + size <= store->padding_end)
        if (atomic_compare_exchange_weak(&store->padding, offset, *offset + size))
            return true;
    return false;
}

static uint64_t round_to_pages(uint64_t size)
{
    return mmrec_round_up(size, (uint64_t)sysconf(_SC_PAGESIZE));
}

bool mmrec_store_ask(struct mmrec_store *store, enum mmrec_order order, uint64_t operand,
                     int *result)
{
    struct mmrec_control *control = store->control;
    if (!store->is_served || !mmrec_control_has_flusher(control))
        return false;
    *result = -ETIMEDOUT;
    if (!mmrec_control_post(control, order, operand))
        return true;
    enum mmrec_reply reply =
        mmrec_control_await(control, control->is_stalled ? 0 : MMREC_STALL_TIME);
    if (reply == MMREC_REPLY_UNTAKEN) {
        control->is_stalled = true;
        if (mmrec_file_get(&store->side) >= 0 && mmrec_control_withdraw(control))
            return false;
        reply = mmrec_control_await(control, MMREC_FOR_EVER);
    }
    if (reply == MMREC_REPLY_DONE)
        *result = control->result;
    return reply != MMREC_REPLY_GONE;
}

static int allocate(int side, uint64_t start, uint64_t end, uint64_t reserve)
{
    return mmrec_disk_room(side, reserve) < end - start
               ? -ENOSPC
               : mmrec_system_allocate(side, start, end - start);
}

int mmrec_store_allocate(struct mmrec_store *store, uint64_t start, uint64_t end)
{
    int result;
    if (mmrec_store_ask(store, MMREC_ORDER_EXTEND, end, &result))
        return result;
    int side = mmrec_file_get(&store->side);
    return side < 0 ? side : allocate(side, start, end, store->control->reserve);
}

static void *map(struct mmrec_store *store, uint64_t offset, size_t size)
{
    /* Emulators cannot map a file without a descriptor. */
    void *memory = store->is_served ? mmrec_system_map_more(store->header, offset, size) : NULL;
    if (memory)
        return memory;
    int side = mmrec_file_get(&store->side);
    if (side < 0)
        errno = -side;
    return side < 0 ? NULL : mmrec_system_map_file(side, offset, size);
}

void *mmrec_store_extend(struct mmrec_store *store, size_t size, uint64_t alignment,
                         uint64_t *offset)
{
    uint64_t whole_pages = round_to_pages(size);
    if (alignment == 1 && take_padding(store, whole_pages, offset))
        return map(store, *offset, size);

    uint64_t start = store->side_size, end;
    do {
        *offset = mmrec_round_up(start, alignment);
        end = *offset + whole_pages;
    } while (!atomic_compare_exchange_weak(&store->side_size, &start, end));
    /* The padding too: a store needs disk space for all that the kernel caches as one piece. */
    int error = mmrec_store_allocate(store, start, end);
    void *memory = error ? NULL : map(store, *offset, size);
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

static int map_start(struct mmrec_store *store, int side)
{
    struct mmrec_side_start *start = mmrec_system_map_file(side, 0, sizeof *start);
    if (!start)
        return -errno;
    store->header = &start->header;
    store->control = &start->control;
    store->side_size = round_to_pages(sizeof *start);
    return 0;
}

void mmrec_store_remove(const struct mmrec_store *store)
{
    mmrec_file_remove(&store->side);
    mmrec_file_remove(&store->profile);
}

uint64_t mmrec_budget_default(int file)
{
    return mmrec_smaller(UINT64_C(1) << 30, mmrec_disk_room(file, 0) / 4 + 1);
}

int mmrec_store_create(struct mmrec_store *store, const char *path, bool replace, int *profile,
                       int *side)
{
    *profile = mmrec_file_create(&store->profile, path, "", replace);
    if (*profile < 0)
        return *profile;
    /* The profile's name is ours, so a side file of that name is left over from a deleted one. */
    *side = mmrec_file_create(&store->side, path, MM_SIDE_SUFFIX, true);
    uint64_t reserve = mmrec_disk_reserve(*profile);
    int error = *side < 0
                    ? *side
                    : allocate(*side, 0, round_to_pages(sizeof(struct mmrec_side_start)), reserve);
    if (!error)
        error = map_start(store, *side);
    if (!error) {
        store->control->reserve = reserve;
        return 0;
    }
    mmrec_system_close(*side);
    mmrec_system_close(*profile);
    mmrec_store_remove(store);
    return error;
}

static int begin(struct mmrec_store *store, int profile, const struct mmrec_options *options,
                 const struct mmrec_counter *counter)
{
    struct mmrec_side_header *header = store->header;
    int error = mmrec_head_write(profile, options, counter, header, &store->head);
    if (error)
        return error;
    store->control->size_limit = mmrec_smaller(
        mmrec_smaller(options->max_size, MMREC_LARGEST_PROFILE), mmrec_system_file_size_limit());
    memcpy(header->magic, MMREC_SIDE_MAGIC, sizeof header->magic);
    header->process_id = (uint32_t)options->process_id;
    header->frontier = header->head_end;
    header->facts = mmrec_counter_is_shared(counter) ? MMREC_FACT_SHARED_CLOCK : 0;
    header->version = MMREC_SIDE_VERSION;
    return 0;
}

static int adopt(struct mmrec_store *store, const char *path, const struct mmrec_grant *grant)
{
    const int *files = grant->files;
    store->is_served = true;
    int error = mmrec_file_adopt(&store->profile, path, "", files[MMREC_GRANTED_PROFILE],
                                 grant->keeps_files);
    if (!error)
        error = mmrec_file_adopt(&store->side, path, MM_SIDE_SUFFIX, files[MMREC_GRANTED_SIDE],
                                 grant->keeps_files);
    return error ? error : map_start(store, files[MMREC_GRANTED_MARKED_SIDE]);
}

int mmrec_store_init(struct mmrec_store *store, const char *path, const struct mmrec_grant *grant,
                     const struct mmrec_options *options, const struct mmrec_counter *counter)
{
    if (grant) {
        int error = adopt(store, path, grant);
        if (!error)
            error = begin(store, grant->files[MMREC_GRANTED_PROFILE], options, counter);
        if (error) {
            mmrec_file_put_away(&store->profile);
            mmrec_file_put_away(&store->side);
        }
        return error;
    }
    int profile, side;
    int error = mmrec_store_create(store, path, options->flags & MMREC_REPLACE, &profile, &side);
    if (error)
        return error;
    /* The header's mapping keeps the mark until the process ends, which readers want to know. */
    mmrec_system_mark_in_use(side);
    mmrec_system_close(side);
    error = begin(store, profile, options, counter);
    mmrec_system_close(profile);
    if (error)
        mmrec_store_remove(store);
    return error;
}

void mmrec_store_finish(struct mmrec_store *store)
{
    mmrec_system_unmap(store->header, sizeof(struct mmrec_side_start));
}

void mmrec_store_note_error(struct mmrec_store *store, int error)
{
    int32_t none = 0;
    atomic_compare_exchange_strong(&store->control->error, &none, error);
}

static void stop(struct mmrec_store *store, uint32_t streams, int error)
{
    mmrec_store_note_error(store, error);
    store->control->stopped_streams |= streams;
}

void mmrec_store_check_room(struct mmrec_store *store, int profile)
{
    /* All that the side file holds has yet to find room in the profile. */
    uint64_t reserve = store->control->reserve;
    uint64_t room = mmrec_disk_room(profile, reserve + store->side_size);
    /* Before the next check can stop them, the threads may grow the pool and fill it once more. */
    uint64_t pool_size = (uint64_t)store->header->page_count * MMREC_PAGE_SIZE;
    uint64_t margin = mmrec_larger(reserve / 16, 2 * pool_size);
    /* A whole pool may be written before the threads start to add up. */
    if (room <= margin + reserve / 16 + store->side_size)
        store->control->is_near_reserve = true;
    if (room <= margin)
        stop(store, room ? 1U << MM_STREAM_EVENTS : ALL_STREAMS, -ENOSPC);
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
    atomic_store(&buffer->shared->hand_over, MMREC_NOT_OFFERED);
    atomic_store(&buffer->shared->state, MMREC_BUFFER_FREE);
}

bool mmrec_store_reserve(struct mmrec_store *store, struct mmrec_buffer *buffer,
                         enum mm_stream stream, uint32_t size, uint64_t *string_offset)
{
    mmrec_frontier step =
        mmrec_frontier_at(size, stream == MM_STREAM_STRINGS ? size - MMREC_EXTENT_OVERHEAD : 0);
    mmrec_frontier start = atomic_load(&store->header->frontier);
    do {
        if (mmrec_frontier_file(start + step) + TRAILER_ALLOWANCE > store->control->size_limit ||
            mmrec_frontier_strings(start + step) > MMREC_LARGEST_STRING_STREAM) {
            /* A smaller extent might still fit, but would leave a gap in the thread's events. */
            stop(store, ALL_STREAMS, -EFBIG);
            return false;
        }
    } while (!atomic_compare_exchange_weak(&store->header->frontier, &start, start + step));

    if (store->budget && !store->is_exempt)
        store->budget->spent += size;
    /* A process that dies here leaves a hole in the profile, which salvage fills. */
    *string_offset = mmrec_frontier_strings(start);
    uint32_t filled = 0;
    if (stream == MM_STREAM_STRINGS) {
        mmrec_put64(buffer->bytes + MM_PAGE_HEADER_SIZE, *string_offset);
        filled = MMREC_STRING_PREAMBLE;
    }
    struct mmrec_side_buffer *shared = buffer->shared;
    buffer->offset = mmrec_frontier_file(start);
    buffer->size = size;
    atomic_store_explicit(&shared->offset, buffer->offset, memory_order_release);
    atomic_store_explicit(&shared->size, size, memory_order_release);
    atomic_store_explicit(&shared->stream, stream, memory_order_release);
    atomic_store_explicit(&shared->filled, filled, memory_order_release);
    atomic_store_explicit(&shared->state, MMREC_BUFFER_HOLDING, memory_order_release);
    return true;
}

void mmrec_store_write(struct mmrec_store *store, struct mmrec_buffer *buffer, int profile)
{
    int error = mmrec_system_write(profile, buffer->bytes, buffer->size, buffer->offset);
    if (error)
        stop(store, ALL_STREAMS, error);
    else
        mmrec_buffer_release(buffer);
}
