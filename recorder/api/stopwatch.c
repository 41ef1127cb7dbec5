/* MMREC_PRINT_TIME: a scope that prints its own time, and needs no recording. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "counters/clock.h"
#include "recorder/api/stderr.h"
#include "recorder/mmrec.h"

struct mmrec_stopwatch mmrec_stopwatch_start(const char *label)
{
    return (struct mmrec_stopwatch){label ? label : "(null)", mmrec_monotonic_now()};
}

void mmrec_stopwatch_print(const struct mmrec_stopwatch *stopwatch)
{
    uint64_t microseconds = (mmrec_monotonic_now() - stopwatch->start) / 1000;
    int saved_errno = errno;
    char line[1024];
    size_t length = (size_t)snprintf(line, sizeof line, "%.900s: %" PRIu64 ".%03" PRIu64 "ms\n",
                                     stopwatch->label, microseconds / 1000, microseconds % 1000);
    mmrec_stderr_disarm(line, length - 1);
    mmrec_stderr_print(line, length, false);
    errno = saved_errno;
}
