/* A child gets zeroed lanes and no mapping of the side file, which keeps it out of its parent's
 * profile at no cost to events. An event that is under way has addresses of both in its registers,
 * though, and nothing tells whether there is one. So every fork provides for it. */
#include "recorder/lanes/fork.h"

enum {
    STATE_SIZE = offsetof(struct mmrec_lane, dynamic_label_hints)
};

struct mmrec_fork {
    size_t size;
    size_t count;
    struct {
        struct mmrec_lane *lane;
        unsigned char state[STATE_SIZE];
    } copies[];
};

static void add_copy(struct mmrec_fork *fork, struct mmrec_lane *lane)
{
    fork->copies[fork->count].lane = lane;
    memcpy(fork->copies[fork->count++].state, lane, STATE_SIZE);
}

struct mmrec_fork *mmrec_fork_create(struct mmrec_lane *lanes)
{
    struct mmrec_fork *fork;
    size_t size = sizeof *fork;
    for (const struct mmrec_lane *lane = lanes; lane; lane = lane->next_of_thread)
        size += 2 * sizeof *fork->copies;
    fork = lanes ? mmrec_system_map(size) : NULL;
    if (!fork)
        return NULL;
    fork->size = size;
    /* A fork that ran no handlers has left a zeroed lane at the end. */
    for (struct mmrec_lane *lane = lanes; lane && lane->profiler; lane = lane->next_of_thread) {
        add_copy(fork, lane);
        struct mmrec_lane *shared = mmrec_lane_shared_in_use(lane->profiler);
        if (shared)
            add_copy(fork, shared);
    }
    return fork;
}

static void revive(struct mmrec_lane *lane, const unsigned char *state)
{
    memcpy(lane, state, STATE_SIZE);
    lane->serial = 0;
    lane->lock = 0;
    mmrec_meter_trip(&lane->meter);
    mmrec_flush_lock_abandon(&lane->profiler->flush_lock);

    mmrec_system_fill_gap(lane->profiler->store.header, sizeof(struct mmrec_side_start));
    mmrec_system_fill_gap(lane->shared, MMREC_LANE_SHARED_SIZE);
    for (enum mm_stream stream = 0; stream < MM_STREAM_COUNT; stream++) {
        const struct mmrec_buffer *buffer = lane->cursors[stream].buffer;
        if (buffer && buffer != &lane->cursors[stream].own)
            mmrec_system_fill_gap(buffer->bytes, buffer->capacity);
    }
    for (unsigned i = 0; i < lane->meter.counter_count; i++)
        mmrec_system_fill_gap(lane->meter.counters[i].page, 1); /* rounded up to a page */
}

void mmrec_fork_revive_lanes(const struct mmrec_fork *fork)
{
    for (size_t i = 0; fork && i < fork->count; i++)
        revive(fork->copies[i].lane, fork->copies[i].state);
}

void mmrec_fork_destroy(struct mmrec_fork *fork)
{
    if (fork)
        mmrec_system_unmap(fork, fork->size);
}
