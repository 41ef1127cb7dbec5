/* Sets up a counter of perf events, and explains why that fails. */
#ifndef MMREC_EVENT_COUNTER_H
#define MMREC_EVENT_COUNTER_H

#include "counters/counter.h"

/* The part of mmrec_counter_init() for a counter that has its name and its processor. */
int mmrec_counter_init_events(struct mmrec_counter *counter, char *error, size_t error_size);

#endif
