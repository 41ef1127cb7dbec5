/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Stands in for the functions that libmmrec's macros call. */
#ifndef MMREC_VALGRIND_MACRO_CALLS_H
#define MMREC_VALGRIND_MACRO_CALLS_H

#include "counters/valgrind/core.h"

/* Takes the function's two argument registers. A result other than 0 is that of a scope. */
typedef ULong service(UWord first, UWord second);

Bool macro_calls_handle_request(ThreadId thread, UWord *words, UWord *answer);

/* What to run in place of the code at an address, or NULL. */
service *macro_calls_find(Addr address);

/* The code in a range has gone. */
void macro_calls_forget(Addr start, SizeT length);

/* In a forked child, whose profile has none of the labels yet. */
void macro_calls_forget_parent(void);

#endif
