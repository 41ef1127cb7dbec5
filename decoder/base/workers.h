/* The threads that libmmprof starts. Their locks are not GLib's, which TSan cannot see. */
#ifndef DECODER_BASE_WORKERS_H
#define DECODER_BASE_WORKERS_H

#include <pthread.h>
#include <stdbool.h>

/* How many cores the calling thread may spread its work over. On a worker thread the answer is 1.
 */
unsigned workers_count_cores(void);

/* The thread leaves every signal to the host's threads. */
bool worker_start(pthread_t *worker, void *(*work)(void *context), void *context);

#endif
