/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Pinned joins: starting and joining threads costs the same however soon they end. */
#ifndef MMREC_VALGRIND_JOINS_H
#define MMREC_VALGRIND_JOINS_H

#include "counters/valgrind/core.h"

void joins_create_thread(ThreadId parent, ThreadId child);

/* For every system call. */
void joins_before_call(ThreadId thread, UInt number, const UWord *arguments);
void joins_after_call(ThreadId thread, UInt number, SysRes result);

/* Whether the code at an address has to call joins_show_ends() first. */
bool joins_is_polled_at(Addr address);

/* Shows the end of every thread that has ended. */
void joins_show_ends(void);

/* Shows the ends of threads that nobody has waited for in a long time. Call it often. */
void joins_expire(void);

/* The memory in a range has gone. */
void joins_forget(Addr start, SizeT length);

/* In a forked child, which has none of the threads. */
void joins_forget_parent(void);

#endif
