/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Adds counting to the code that Valgrind translates. */
#ifndef MMREC_VALGRIND_INSTRUMENT_H
#define MMREC_VALGRIND_INSTRUMENT_H

#include "counters/valgrind/core.h"

/* Sets how Valgrind translates. */
void instrument_init(void);

/* The program can handle its own faults, so from now on counts and registers have to be right at
 * every access to memory. That is slower, and changes no count. */
void instrument_expect_faults(void);

IRSB *instrument_block(VgCallbackClosure *closure, IRSB *block, const VexGuestLayout *layout,
                       const VexGuestExtents *extents, const VexArchInfo *host, IRType guest_word,
                       IRType host_word);

/* The code in a range has gone. */
void instrument_forget_code(Addr start, SizeT length);

#endif
