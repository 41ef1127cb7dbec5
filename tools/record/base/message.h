/* mmrec's messages, which all go to stderr, and the exit statuses of its failures. */
#ifndef TOOLS_RECORD_BASE_MESSAGE_H
#define TOOLS_RECORD_BASE_MESSAGE_H

#include <glib.h>

enum {
    EXIT_OWN_FAILURE = 125,
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
};

/* Prints one line after "mmrec: ", with nothing in it that a terminal would obey. */
void say(const char *format, ...) G_GNUC_PRINTF(1, 2);

#endif
