/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Questions about the program or library that is loaded at an address. The answers come from the
 * tables that strip leaves in place. */
#ifndef MMREC_VALGRIND_LOADED_OBJECT_H
#define MMREC_VALGRIND_LOADED_OBJECT_H

#include "counters/valgrind/core.h"

/* The address of a symbol that the module exports, or 0. */
Addr loaded_object_find_symbol(Addr within, const char *name);

/* Whether the module exports or imports a symbol whose name ends in `name`. */
bool loaded_object_mentions(Addr within, const char *name);

/* The bounds of the function around an address, by the unwind table. */
bool loaded_object_find_function(Addr within, Addr *start, Addr *end);

#endif
