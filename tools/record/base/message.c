#include "tools/record/base/message.h"

#include <stdio.h>

#include "analyzers/text/escape.h"

void say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autoptr(GString) line = g_string_new("mmrec: ");
    escape_terminal(line, text);
    escape_ci_commands(line, true);
    fprintf(stderr, "%s\n", line->str);
}
