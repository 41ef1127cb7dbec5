/* A flight recorder. Each lane fills a chunk of its own, and then trades it for the oldest in the
 * ring. So no thread waits for another, and a quiet thread keeps its latest events. */
#ifndef MMREC_LANES_RING_H
#define MMREC_LANES_RING_H

#include "recorder/lanes/sums.h"

/* For a profiler that has no lane yet, with options->keep_last. */
int mmrec_ring_init(struct mmrec_profiler *profiler, const struct mmrec_options *options);
void mmrec_ring_finish(struct mmrec_ring *ring);

/* Gives new sums their first chunk, if the profiler has a ring. */
void mmrec_ring_join(const struct mmrec_profiler *profiler, struct mmrec_sums *sums);

/* Stores a group, and the text that its last record announces. Fails only after a close. */
bool mmrec_ring_append(struct mmrec_lane *lane, const unsigned char *group, uint32_t size,
                       const unsigned char *text, uint32_t text_length);
/* Removes the lane's last event if that is the scope which began at `start`. Needs no ring. */
void mmrec_ring_take_back(struct mmrec_lane *lane, uint64_t start);
/* Keeps the lane's epoch within the format's reach of `now`. Needs no ring. */
void mmrec_ring_follow_time(struct mmrec_lane *lane, uint64_t now);

/* snapshots.c */

/* Notes the triggers that a new literal label or function has, before any scope uses its id. The
 * second takes their lowest threshold, or MMREC_NO_TRIGGER. Neither needs a ring. */
void mmrec_ring_watch_label(struct mmrec_profiler *profiler, mmrec_string id, const char *label,
                            size_t length);
void mmrec_ring_watch(struct mmrec_profiler *profiler, mmrec_string id, uint64_t threshold);
uint64_t mmrec_ring_find_trigger(const struct mmrec_profiler *profiler, mmrec_string id);

/* Asks for a snapshot, within the limits on triggers, for a scope that began at `start` and has
 * passed its threshold by `excess`. */
void mmrec_ring_trigger(struct mmrec_lane *lane, uint64_t start, uint64_t excess);
/* mmrec_snapshot() for a profiler. Call it shielded. */
int mmrec_ring_snapshot(struct mmrec_profiler *profiler);
/* Waits, for a while, until the ring may lose its oldest chunk. */
void mmrec_ring_await_copy(struct mmrec_lane *lane);

#endif
