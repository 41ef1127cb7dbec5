/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Pinned clocks: time is made of what the program does, so it is the same in every run. */
#ifndef MMREC_VALGRIND_CLOCKS_H
#define MMREC_VALGRIND_CLOCKS_H

#include "counters/valgrind/core.h"

/* Overwrites the times that a system call that succeeded gave. */
void clocks_after_call(ThreadId thread, UInt number, const UWord *arguments);

/* These stand in for Valgrind's helpers for rdtsc and rdtscp. */
ULong clocks_read_stamp(void);
void clocks_read_stamp_and_processor(VexGuestAMD64State *state);

/* These keep timed waits working under pinned clocks. */

/* Runs as the last thing before a system call, while its registers can still be changed. */
void clocks_before_wait(void);

void clocks_after_wait(ThreadId thread, SysRes result);

/* For every signal, whose handler may come before the call's end. */
void clocks_interrupt_wait(ThreadId thread);

#endif
