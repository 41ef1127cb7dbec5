#include "tools/record/sampler/perf/perf_ring.h"

#include <sys/mman.h>
#include <unistd.h>

#include "decoder/base/time_namespace.h"

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

bool perf_ring_map(struct perf_ring *ring, size_t size)
{
    void *memory =
        mmap(NULL, page_size() + size, PROT_READ | PROT_WRITE, MAP_SHARED, ring->descriptor, 0);
    ring->header = memory == MAP_FAILED ? NULL : memory;
    ring->size = size;
    ring->clock_offset = (uint64_t)time_namespace_offset();
    return ring->header;
}

void perf_ring_unmap(struct perf_ring *ring)
{
    if (ring->header)
        munmap(g_steal_pointer(&ring->header), page_size() + ring->size);
}

static bool is_full(const struct perf_ring *ring, uint64_t tail)
{
    const uint64_t head = __atomic_load_n(&ring->header->data_head, __ATOMIC_SEQ_CST);
    return head - tail + ring->largest_record >= ring->size;
}

bool perf_ring_take_overflow(struct perf_ring *ring)
{
    const bool has_filled = ring->has_filled;
    ring->has_filled = false;
    return has_filled || is_full(ring, ring->header->data_tail);
}

/* mmrec may have been stalled on this record while the ring filled up. */
static void free_record(struct perf_ring *ring, size_t size)
{
    const uint64_t tail = ring->header->data_tail;
    /* Comes after the reading of the record, and before is_full() loads the head. */
    __atomic_store_n(&ring->header->data_tail, tail + size, __ATOMIC_SEQ_CST);
    ring->has_filled |= is_full(ring, tail);
}

/* The record at the tail. If it wraps around, it is copied to `scratch`. */
static struct perf_raw_record peek(const struct perf_ring *ring, uint8_t *scratch)
{
    const uint8_t *data = (const uint8_t *)ring->header + page_size();
    const size_t at = ring->header->data_tail & (ring->size - 1), to_end = ring->size - at;
    struct perf_event_header header;
    memcpy(&header, data + at, sizeof header);
    const uint8_t *record = data + at;
    if (header.size > to_end) {
        memcpy(scratch, record, to_end);
        memcpy(scratch + to_end, data, header.size - to_end);
        record = scratch;
    }
    return (struct perf_raw_record){.body = record + sizeof header,
                                    .type = header.type,
                                    .misc = header.misc,
                                    .body_size = (uint16_t)(header.size - sizeof header)};
}

static bool has_record(struct perf_ring *ring, uint64_t until, uint8_t *scratch)
{
    if (ring->header->data_tail == ring->head)
        return false;
    const struct perf_raw_record raw = peek(ring, scratch);
    ring->next_time = perf_record_time(ring->layout, &raw) + ring->clock_offset;
    return ring->next_time <= until;
}

/* A record that another depends on, as a sample does on a mapping, is complete before the other
 * gets its time. So no record up to a time that has passed can depend on one that is not there. */
void perf_rings_read(struct perf_ring *rings, size_t count, uint64_t until, perf_record_taker *take,
                     void *context)
{
    uint8_t *scratch = g_malloc(UINT16_MAX);
    struct perf_ring **ready = g_new(struct perf_ring *, count);
    size_t ready_count = 0;
    for (size_t i = 0; i < count; i++) {
        /* Pairs with the kernel's barrier between writing a record and moving the head. */
        rings[i].head = __atomic_load_n(&rings[i].header->data_head, __ATOMIC_ACQUIRE);
        if (has_record(&rings[i], until, scratch))
            ready[ready_count++] = &rings[i];
    }
    while (ready_count) {
        size_t first = 0;
        for (size_t i = 1; i < ready_count; i++)
            if (ready[i]->next_time < ready[first]->next_time)
                first = i;
        struct perf_ring *ring = ready[first];
        const struct perf_raw_record raw = peek(ring, scratch);
        struct perf_record record;
        perf_record_decode(&record, ring->layout, &raw);
        record.time += ring->clock_offset;
        if (!record.problem)
            take(context, ring, &record);
        free_record(ring, sizeof(struct perf_event_header) + raw.body_size);
        if (!has_record(ring, until, scratch))
            ready[first] = ready[--ready_count];
    }
    g_free(ready);
    g_free(scratch);
}
