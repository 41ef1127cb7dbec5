/* The buffers in which the kernel puts perf records, and how they are read in the order of time. */
#ifndef TOOLS_RECORD_SAMPLER_PERF_PERF_RING_H
#define TOOLS_RECORD_SAMPLER_PERF_PERF_RING_H

#include <linux/perf_event.h>

#include "decoder/perf/file/perf_record.h"

struct perf_ring {
    int descriptor; /* of an idle event of mmrec's own, to which the real ones send their output */
    int cpu;
    const struct perf_file *layout; /* of its records */
    struct perf_event_mmap_page *header;
    size_t size;
    size_t largest_record;
    uint64_t clock_offset; /* from the kernel's times to mmrec's */
    bool has_filled;       /* during a read */
    uint64_t head;         /* as of the start of this read */
    uint64_t next_time;    /* of the record at the tail */
};

/* `size` is a power of two, in whole pages. False with errno set. */
bool perf_ring_map(struct perf_ring *ring, size_t size);
void perf_ring_unmap(struct perf_ring *ring);

/* Whether the kernel may have found no room for a record since the last call. */
bool perf_ring_take_overflow(struct perf_ring *ring);

typedef void perf_record_taker(void *context, const struct perf_ring *ring,
                               const struct perf_record *record);

/* Hands over the records of all the rings, up to the time `until`. */
void perf_rings_read(struct perf_ring *rings, size_t count, uint64_t until, perf_record_taker *take,
                     void *context);

#endif
