/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Follows the program through exec, and lets posix_spawn report a program that cannot be run. */
#ifndef EXACT_EXEC_H
#define EXACT_EXEC_H

#include "counters/valgrind/core.h"

/* For every system call: before it, and after it if it returns. */
void exec_before_call(UInt number, const UWord *arguments);
void exec_after_call(UInt number);

/* For every system call. */
void spawn_before_call(ThreadId thread, UInt number, const UWord *arguments);
void spawn_after_call(UInt number, SysRes result);

#endif
