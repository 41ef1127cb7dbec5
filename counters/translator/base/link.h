/* The translator's end of counters/exact/records.h. If mmrec is gone, the program runs on and
 * nothing is reported. The caller holds the lock. */
#ifndef TRANSLATOR_BASE_LINK_H
#define TRANSLATOR_BASE_LINK_H

#include "counters/exact/records.h"
#include "counters/translator/base/thread.h"

/* Makes a call that is answered with descriptors, and stores them, or -1 for each. */
bool link_ask(enum exact_call_type type, int *descriptors, size_t count);
/* Sends a file. On success the caller reads the functions with link_receive(). */
bool link_ask_for_module(const struct exact_call *call, int file, struct exact_module *module);
bool link_receive(void *bytes, size_t size);

/* Maps the memory file in place of any earlier one, and closes it. -1 maps private memory. */
void link_open_memory(int file);
bool link_is_open(void);
/* Zeroed memory that mmrec can read. */
void *link_take_memory(size_t size);

/* Moves a descriptor to a high number that the program does not use, and returns that. An
 * exec closes it. */
int link_hide_descriptor(int descriptor);

void link_put(enum exact_type type, const void *body, size_t size, const void *text,
              size_t text_size);
/* A record about the whole process. `text` may be NULL. */
void link_tell(enum exact_type type, uint64_t value, const char *text);

/* Reports the first use of each by the program's own code. It needs no lock if `takes_lock`. */
void link_note_input(enum exact_input input, bool takes_lock);

/* Makes the profile invalid and ends it. The program runs on unrecorded. */
void link_abandon(const char *reason);
/* Ends the process. `reason` is a clause about the program. */
_Noreturn void link_give_up(const char *reason);

#endif
