/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Pinned randomness: every thread draws from a sequence of its own, the same in every run. */
#ifndef MMREC_VALGRIND_RANDOM_H
#define MMREC_VALGRIND_RANDOM_H

#include "counters/valgrind/core.h"

/* Gives a new thread its sequence. */
void random_create_thread(ThreadId parent, ThreadId child);

/* After a fork, the parent and the child draw different numbers. */
void random_fork_parent(ThreadId thread);
void random_fork_child(ThreadId thread);

void random_fill(ThreadId thread, UChar *bytes, SizeT size);

/* Overwrites what a system call that succeeded took from the kernel's generator. */
void random_after_call(ThreadId thread, UInt number, const UWord *arguments, UWord result);

/* Stands in for Valgrind's helpers for rdrand and rdseed: a carry flag above 32 bits. */
ULong random_draw_for_processor(void);

/* Pinned hashes: the hash tables of Rust, Python and Perl get the same seeds in every run, even
 * where all other randomness stays real. */

/* The variable to add to the environment of the program at `entry`, or NULL. */
const char *random_choose_seed_setting(Addr entry);

/* For every system call that succeeded. */
void random_seed_hashes_after_call(ThreadId thread, UInt number, const UWord *arguments);

/* Whether the code at an address has to call random_fix_rust_keys() first. */
bool random_is_rust_return(Addr address);
void random_fix_rust_keys(void);

#endif
