/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Lets posix_spawn report a program that cannot be run. */
#ifndef EXACT_SPAWN_H
#define EXACT_SPAWN_H

#include "counters/valgrind/core.h"

/* For every system call. */
void spawn_before_call(ThreadId thread, UInt number, const UWord *arguments);
void spawn_after_call(UInt number, SysRes result);

#endif
