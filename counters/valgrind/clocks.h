/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Pinned clocks: time is made of what the program does, so it is the same in every run. */
#ifndef EXACT_CLOCKS_H
#define EXACT_CLOCKS_H

#include "counters/valgrind/core.h"

#define NANOSECONDS 1000000000ULL

/* In nanoseconds: where the monotonic clocks start, and the calendar. The latter is in 2033, so
 * that no file seems to come from the future. */
#define CLOCKS_MONOTONIC_START (100000 * NANOSECONDS)
#define CLOCKS_CALENDAR_START (2000000000 * NANOSECONDS)

/* The pinned time since the program started. */
ULong clocks_elapsed(void);

/* Moves the clocks on to a time, unless they are past it. */
void clocks_reach(ULong elapsed);

/* Lets real time into the clocks from now on. */
void clocks_release(void);

/* The kernel's reading of a clock. */
ULong clocks_read_real(Int clock);

/* Overwrites the times that a system call that succeeded gave. */
void clocks_after_call(ThreadId thread, UInt number, const UWord *arguments);

/* These stand in for Valgrind's helpers for rdtsc and rdtscp. */
ULong clocks_read_stamp(void);
void clocks_read_stamp_and_processor(VexGuestAMD64State *state);

#endif
