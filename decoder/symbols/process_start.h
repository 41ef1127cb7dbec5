/* When processes started, which tells their perf maps from those of earlier ones with the same id.
 * Dates are in ns since the epoch. */
#ifndef DECODER_SYMBOLS_PROCESS_START_H
#define DECODER_SYMBOLS_PROCESS_START_H

#include <time.h>

#include "decoder/symbols/context.h"

/* The date of a time on one of this boot's clocks. */
int64_t birth_find_date(clockid_t clock, uint64_t time);

/* Of a running process; 0 if there is none. */
int64_t birth_read(uint32_t process);

/* A date that a process of a perf.data did not start before, or 0. It `is_new` if the recording has
 * its fork or exec. */
int64_t birth_estimate(const struct recording *recording, uint32_t process, bool is_new);

#endif
