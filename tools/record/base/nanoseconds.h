/* The system's kinds of time, as nanoseconds. */
#ifndef TOOLS_RECORD_BASE_NANOSECONDS_H
#define TOOLS_RECORD_BASE_NANOSECONDS_H

#include <sys/time.h>
#include <time.h>

#include "recorder/os/system.h"

#define SECOND (1000 * MMREC_MILLISECOND)

static inline int64_t nanoseconds_of_timespec(struct timespec time)
{
    return time.tv_sec * (int64_t)SECOND + time.tv_nsec;
}

static inline int64_t nanoseconds_of_timeval(struct timeval time)
{
    return time.tv_sec * (int64_t)SECOND + time.tv_usec * INT64_C(1000);
}

/* The CPU time of the calling thread. */
static inline int64_t nanoseconds_on_cpu(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return nanoseconds_of_timespec(time);
}

#endif
