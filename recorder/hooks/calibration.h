/* Measures what the hooks cost in this process, so that readers can take that out of every call. */
#ifndef MMREC_HOOKS_CALIBRATION_H
#define MMREC_HOOKS_CALIBRATION_H

#include "recorder/lanes/lane.h"

/* The lane that the calling thread is measuring with, or NULL. Its calls are all of this id. */
extern MMREC_THREAD_LOCAL struct mmrec_lane *mmrec_trial_lane;
enum {
    MMREC_TRIAL_ID = 1
};

/* Whether a hook is that of the measured function, and not of one that the hooks call. */
bool mmrec_calibration_has_called(uintptr_t function);

/* Puts the costs in the metadata of the lane's profile, unless they are there. The lane is the
 * calling thread's, and is not busy. */
void mmrec_calibration_describe(struct mmrec_lane *lane);

#endif
