/* Lets an event run to its end in a forked child, after a signal handler has interrupted it, forked
 * and returned. */
#ifndef MMREC_LANES_FORK_H
#define MMREC_LANES_FORK_H

#include "recorder/lanes/lane.h"

struct mmrec_fork;

/* Notes the state of the calling thread's lanes, a list. NULL if there are none, or no memory. */
struct mmrec_fork *mmrec_fork_create(struct mmrec_lane *lanes);

/* In the child: brings the lanes back, closed, and with blank memory in place of the side file. */
void mmrec_fork_revive_lanes(const struct mmrec_fork *fork);

void mmrec_fork_destroy(struct mmrec_fork *fork);

#endif
