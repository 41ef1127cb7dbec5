/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a program finds when it starts: its arguments, its environment and its stack. */
#ifndef MMREC_VALGRIND_ELF_IMAGE_H
#define MMREC_VALGRIND_ELF_IMAGE_H

#include "counters/valgrind/core.h"

/* Sets them up, before the first instruction. */
void image_prepare(ThreadId thread);

/* Tells mmrec which program this is. */
void image_introduce(bool is_forked);

/* The address of the program's own first instruction. */
Addr image_entry(void);

bool image_is_dynamic_linker(const NSegment *segment);

#endif
