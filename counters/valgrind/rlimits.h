/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The program's limits on open files and on its stack, which Valgrind's core keeps from the
 * kernel. */
#ifndef MMREC_VALGRIND_RLIMITS_H
#define MMREC_VALGRIND_RLIMITS_H

#include "counters/valgrind/core.h"

/* Makes room for limits that the program may raise. Call it before the core reads its options. */
void rlimits_reserve(void);

/* Holds the program to its limit on open files, once the core has taken its own descriptors. */
void rlimits_enforce(void);

/* For every system call. */
void rlimits_before_call(UInt number, const UWord *arguments);
void rlimits_after_call(ThreadId thread);

/* Gives the limits to the next program, which may run under the tool or natively. */
void rlimits_hand_on(bool is_followed);

#endif
