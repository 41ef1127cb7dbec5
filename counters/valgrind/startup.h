/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a program finds when it starts: its arguments, its environment and its stack. */
#ifndef MMREC_VALGRIND_STARTUP_H
#define MMREC_VALGRIND_STARTUP_H

#include "counters/valgrind/core.h"

/* Builds the arguments, the environment and the stack, before the first instruction. */
void startup_prepare(ThreadId thread);

/* Tells mmrec which program this is. */
void startup_introduce(bool is_forked);

/* The address of the program's own first instruction. */
Addr startup_entry(void);

bool startup_is_dynamic_linker(const NSegment *segment);

#endif
