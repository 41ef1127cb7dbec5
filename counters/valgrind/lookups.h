/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Pinned lookups: the first call through a PLT entry counts as any later one does. */
#ifndef EXACT_LOOKUPS_H
#define EXACT_LOOKUPS_H

#include "counters/valgrind/core.h"

/* Whether an address is where an unbound PLT entry jumps to. */
bool lookups_start_at(Addr address);

/* Whether an address has the dynamic linker's jump to the function that it has found. */
bool lookups_end_at(Addr address);

#endif
