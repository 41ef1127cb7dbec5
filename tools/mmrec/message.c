/* Prints mmrec's messages. */
#include "tools/mmrec/message.h"

#include <stdio.h>

#include "analyzers/text/escape.h"

void say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *safe = escape_for_terminal(text);
    fprintf(stderr, "mmrec: %s\n", safe);
}
