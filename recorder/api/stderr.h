/* The little that the recorder prints: one warning when the environment asked for a recording, and
 * the trees and times that were asked for. */
#ifndef MMREC_API_STDERR_H
#define MMREC_API_STDERR_H

#include <stdbool.h>
#include <stddef.h>

/* Notes which file stderr is. */
void mmrec_stderr_init(void);

/* Prints whole lines, with nothing in them that a CI service would obey. Guarded text, which the
 * host did not ask for, is dropped if the host has since made stderr another file. */
void mmrec_stderr_print(const void *text, size_t size, bool is_guarded);

/* Replaces the bytes that a terminal would act on by question marks. */
void mmrec_stderr_disarm(char *text, size_t size);

/* Prints "mmrec: OUTCOME: CAUSE", guarded. */
void mmrec_warn(const char *outcome, const char *cause);

#endif
