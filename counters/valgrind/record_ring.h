/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The tool's end of its link to mmrec. Once mmrec has gone, the program runs on unrecorded. */
#ifndef MMREC_VALGRIND_RECORD_RING_H
#define MMREC_VALGRIND_RECORD_RING_H

#include "counters/valgrind/core.h"

extern struct exact_memory *channel_memory;

/* Takes the inherited hub out of the program's reach, and returns its new number. */
Int channel_init(Int inherited_hub);

/* Gets fresh memory and a channel, in place of those of the parent. */
void channel_connect(void);

/* Whether the hub stays open across exec. */
void channel_bequeath(bool is_inherited);

void channel_put(enum exact_type type, ThreadId thread, UInt label, ULong operand);

/* These add to the text. In a field, a separator is just a bad character. */
void channel_put_text(const char *text);
void channel_put_field(const char *field, SizeT length);

/* Asks which functions of a file to record. The caller frees them. */
struct exact_function *channel_select(const char *path, ULong *count);

#endif
