/* The events of signal handlers that found their thread's lane busy. They wait in the side file,
 * and are stored ahead of the next event that ends after them. */
#ifndef MMREC_LANES_DEFERRED_H
#define MMREC_LANES_DEFERRED_H

#include "recorder/lanes/lane.h"

/* For a handler. False means that there is no room. */
bool mmrec_deferred_add(struct mmrec_lane *lane, const struct mmrec_group *group);

/* For an entered lane. Call it with signals blocked. */
void mmrec_deferred_store(struct mmrec_lane *lane);

#endif
