/* A command line as /proc/PID/cmdline has it. */
#ifndef DECODER_BASE_COMMAND_LINE_H
#define DECODER_BASE_COMMAND_LINE_H

#include <glib.h>
#include <string.h>

/* Each argument ends with NUL, which the last may lack. Free the result with g_strfreev(). */
static inline char **command_line_split(const char *text, size_t size)
{
    GPtrArray *words = g_ptr_array_new();
    for (size_t at = 0, length = 0; at < size; at += length + 1) {
        length = strnlen(text + at, size - at);
        g_ptr_array_add(words, g_strndup(text + at, length));
    }
    g_ptr_array_add(words, NULL);
    return (char **)g_ptr_array_free(words, FALSE);
}

#endif
