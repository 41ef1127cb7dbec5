/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where the functions that -f selects begin. */
#ifndef EXACT_FUNCTIONS_H
#define EXACT_FUNCTIONS_H

#include "counters/valgrind/core.h"

/* The label of the selected function that begins at an address, or 0. */
UInt functions_find(Addr address);

/* The code in a range has gone. */
void functions_forget(Addr start, SizeT length);

#endif
