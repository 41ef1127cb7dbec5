/* Does numbered jobs on a second thread, a few ahead of the one that takes their results in order.
 *
 * A job there may only read what the two threads share. One that would have to change something
 * gives up, and the second thread rests while the first does that job itself. So every change is
 * made by one thread and in one order, and the results are those of a run without the second. */
#ifndef DECODER_BASE_PREFETCH_H
#define DECODER_BASE_PREFETCH_H

#include <stdbool.h>
#include <stdint.h>

/* A job may reuse the memory of the one this many before it. */
enum {
    AHEAD_SLOTS = 16
};

/* Returns false to give up. */
typedef bool prefetch_job(void *context, uint64_t number);

/* For the jobs below `end`. NULL if there is no second core, or no thread to be had; the other
 * functions accept that. */
struct prefetch *prefetch_create(prefetch_job *job, void *context, uint64_t end);
void prefetch_destroy(struct prefetch *prefetch);

/* Call it with consecutive numbers, from any. True means that the job is done, and that its result
 * lasts until the next call. False means that the second thread rests until then. */
bool prefetch_take(struct prefetch *prefetch, uint64_t number);

#endif
