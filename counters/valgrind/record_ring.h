/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The tool's end of its link to mmrec. Once mmrec has gone, the program runs on unrecorded. */
#ifndef MMREC_VALGRIND_RECORD_RING_H
#define MMREC_VALGRIND_RECORD_RING_H

#include "counters/valgrind/core.h"

extern struct exact_memory *record_ring_memory;

/* Takes the inherited hub out of the program's reach, and returns its new number. */
Int record_ring_init(Int inherited_hub);

/* Gets fresh memory and a channel, in place of those of the parent. */
void record_ring_connect(void);

/* Whether the hub stays open across exec. */
void record_ring_bequeath(bool is_inherited);

void record_ring_put(enum exact_type type, ThreadId thread, UInt label, ULong operand);

/* These two add to the text that the next record takes. In a field, EXACT_FIELD_SEPARATOR is
 * just a bad character. */
void record_ring_put_text(const char *text);
void record_ring_put_field(const char *field, SizeT length);

/* Asks which functions of a file to record. The caller frees them. */
struct exact_function *record_ring_select(const char *path, ULong *count);

#endif
