/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Pinned hashes: the hash tables of Rust, Python and Perl get the same seeds in every run, and all
 * other randomness stays real. */
#ifndef EXACT_HASHES_H
#define EXACT_HASHES_H

#include "counters/valgrind/core.h"

/* The variable to add to the environment of the program at `entry`, or NULL. */
const char *hashes_choose_setting(Addr entry);

/* For every system call that succeeded. */
void hashes_after_call(ThreadId thread, UInt number, const UWord *arguments);

/* Whether the code at an address has to call hashes_fix_rust_keys() first. */
bool hashes_is_rust_return(Addr address);
void hashes_fix_rust_keys(void);

#endif
