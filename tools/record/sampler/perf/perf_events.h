/* The perf events of a recording. On each CPU, one follows the tasks and others sample them.
 *
 * The period of an inherited event cannot be changed, so there is a sampling event for each of a
 * few rates, called gears, and one gear is enabled at a time. */
#ifndef TOOLS_RECORD_SAMPLER_PERF_PERF_EVENTS_H
#define TOOLS_RECORD_SAMPLER_PERF_PERF_EVENTS_H

#include <linux/perf_event.h>
#include <sys/types.h>

#include "decoder/perf/file/perf_record.h"

/* A buffer in which the kernel puts perf records. */
struct perf_ring {
    int descriptor; /* of an idle event of mmrec's own, to which the real ones send their output */
    int cpu;
    const struct perf_file *layout; /* of its records */
    struct perf_event_mmap_page *header;
    size_t size;
    size_t largest_record;
    bool has_filled;    /* during a read */
    uint64_t head;      /* as of the start of this read */
    uint64_t next_time; /* of the record at the tail */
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

/* If the rings are small or the user has given a rate, only the first gears exist. */
enum gear_number {
    GEAR_USUAL,
    GEAR_BRISK,
    GEAR_FOR_SHORT_TASKS,
    GEAR_FOR_START, /* as fast, with larger copies */
    MOST_GEARS
};

struct gear {
    uint64_t period;
    uint32_t stack_size; /* of each sample's copy */
    GArray *descriptors; /* of int */
};

struct perf_events {
    /* For each CPU, the ring of the tasks' records and then that of the samples. So a flood of
     * samples cannot push out the record of a mapping. */
    struct perf_ring *rings;
    size_t ring_count;
    int poller; /* readable when a ring is filling up */
    struct perf_file task_layout, sample_layout;
    bool sees_kernel;
    uint64_t lost_by_closed;
    bool counts_losses; /* from Linux 6.0 on */
    GArray *followers;  /* of int */
    struct gear gears[MOST_GEARS];
    size_t gear_count;
};

/* Opens an event whose records carry the time of CLOCK_MONOTONIC. Returns a descriptor, or -1 with
 * errno set. */
int perf_open_software_event(struct perf_event_attr attribute, pid_t thread, int cpu);
/* For the records of such an event with these sample fields. The caller frees layout->events. */
void perf_layout_init(struct perf_file *layout, uint64_t fields);

/* Makes the rings, and finds out what the kernel allows. With a `rate` of 0 it picks the gears.
 * Call perf_events_finish() even if it fails. */
bool perf_events_init(struct perf_events *events, unsigned rate, GError **error);
void perf_events_finish(struct perf_events *events);

/* Opens the events for a thread and all that it will start, with no gear enabled. Returns 0 or an
 * errno value. */
int perf_events_open(struct perf_events *events, pid_t thread);
void perf_events_enable(const struct perf_events *events, size_t gear, bool is_enabled);
/* For a gear that will not be used again, so that new tasks need not inherit it. */
void perf_events_close_gear(struct perf_events *events, size_t gear);
/* The samples that have found their ring full so far, if `counts_losses`. */
uint64_t perf_events_count_lost(const struct perf_events *events);
/* Takes all the events away from the tasks. The rings can still be read. */
void perf_events_close(struct perf_events *events);

#endif
