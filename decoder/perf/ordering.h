/* Puts a loaded process's moments and threads in the order that the model promises. */
#ifndef DECODER_PERF_ORDERING_H
#define DECODER_PERF_ORDERING_H

#include "decoder/perf/contents.h"

/* Ends unfinished intervals, moves intervals that overlap without nesting to further tracks, sorts
 * the moments by their last times, and drops threads that have none. `next_id` counts the ids of
 * the tracks. Nothing can be added afterward. */
void perf_arrange(struct perf_contents *contents, struct perf_process *process, uint32_t *next_id);

#endif
