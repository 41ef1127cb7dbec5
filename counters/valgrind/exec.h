/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Follows the program through exec, and lets posix_spawn report a program that cannot be run. */
#ifndef MMREC_VALGRIND_EXEC_H
#define MMREC_VALGRIND_EXEC_H

#include "counters/valgrind/core.h"

/* For every system call: before it, and after it if it returns. */
void exec_before_call(UInt number, const UWord *arguments);
void exec_after_call(UInt number);

/* Likewise for every system call; they act on the clone of posix_spawn, and on its child's exit. */
void exec_before_spawn(ThreadId thread, UInt number, const UWord *arguments);
void exec_after_spawn(UInt number, SysRes result);

#endif
