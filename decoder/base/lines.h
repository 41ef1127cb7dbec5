/* Splits decoded text into lines, however it was saved: CRLF or CR, blank lines, space at the ends
 * of lines and a missing last newline change nothing. */
#ifndef DECODER_BASE_LINES_H
#define DECODER_BASE_LINES_H

#include <stddef.h>

struct lines {
    char *next;
    char *end;
    size_t number; /* of the latest line, from 1 */
};

/* The lines are cut out of `text` itself, which has a NUL after its `size` bytes. */
void lines_init(struct lines *lines, char *text, size_t size);

/* The next line that is not blank, or NULL. A NUL within it becomes '?'. */
char *lines_next(struct lines *lines);

#endif
