/* Gives each function a virtual string id, which all threads share. */
#ifndef MMREC_HOOKS_FUNCTION_IDS_H
#define MMREC_HOOKS_FUNCTION_IDS_H

#include "recorder/lanes/lane.h"

enum {
    MMREC_LEFT_OUT = 0
};

/* The function's id in the lane's profile, MMREC_LEFT_OUT or MMREC_NO_STRING. It waits for no other
 * thread, and makes system calls only for the first function of a file. */
mmrec_string mmrec_function_ids_get(struct mmrec_lane *lane, bool entered, uintptr_t function);

/* Takes the value of MMREC_HOOKS_VARIABLE, which the program may change later. */
void mmrec_function_ids_set_filter(const char *setting);

#endif
