/* Formats warnings, whose paths may be any bytes. */
#include "decoder/symbols/warnings.h"

void warnings_add(struct names *warnings, const char *format, ...)
{
    g_autoptr(GString) text = g_string_new(NULL);
    va_list arguments;
    va_start(arguments, format);
    g_string_vprintf(text, format, arguments);
    va_end(arguments);
    text_make_valid(text);
    names_intern(warnings, text->str);
}
