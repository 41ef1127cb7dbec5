/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Each thread's count of instructions, and its stack of open scopes and functions.
 * Valgrind runs one thread at a time, so nothing here or anywhere in the tool needs a lock. */
#ifndef MMREC_VALGRIND_THREADS_H
#define MMREC_VALGRIND_THREADS_H

#include "counters/valgrind/core.h"

/* The state of the running thread that translated code reads and writes. */
extern struct running {
    ULong instructions;
    Addr watch; /* a return or jump that leaves the stack pointer above this may end a function */
    ThreadId thread;
} running;

void threads_start(ThreadId thread);
void threads_end(ThreadId thread);
void threads_resume(ThreadId thread);
void threads_pause(ThreadId thread, ULong blocks);

/* In a forked child: the one thread starts anew, with nothing open. */
void threads_forget_parent(ThreadId thread);

/* The program's own first instruction is next. */
void threads_reach_entry(void);

/* The instructions of all threads since the entry, those of the parent before a fork included. */
ULong threads_progress(void);

/* Keeps the instructions of a PLT lookup in the thread's count, because a signal handler is
 * going to add to that count. */
void threads_keep_lookup(ThreadId thread);

/* The rest is about the running thread. */

/* A record of something that happens now. */
void threads_report(enum exact_type type, UInt label);

/* Bracket a PLT lookup. Its instructions are taken off the count, unless an event came among
 * them. */
void threads_begin_lookup(Addr stack);
void threads_end_lookup(Addr stack);

/* Returns a number by which to end the scope. */
ULong threads_begin_scope(UInt label);
void threads_end_scope(ULong serial);

void threads_enter_function(UWord label, Addr stack);

/* Ends the functions that the stack pointer has left behind. */
void threads_leave_functions(Addr stack);

#endif
