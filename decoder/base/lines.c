#include "decoder/base/lines.h"

#include <glib.h>
#include <stdbool.h>

void lines_init(struct lines *lines, char *text, size_t size)
{
    lines->next = text;
    lines->end = text + size;
    lines->number = 0;
}

static bool ends_line(const char *at)
{
    return at[0] == '\n' || (at[0] == '\r' && at[1] != '\n');
}

char *lines_next(struct lines *lines)
{
    while (lines->next < lines->end) {
        char *line = lines->next;
        char *after = line;
        for (; after < lines->end && !ends_line(after); after++)
            if (*after == '\0')
                *after = '?';
        lines->next = after < lines->end ? after + 1 : after;
        lines->number++;
        *after = '\0';
        if (*g_strchomp(line))
            return line;
    }
    return NULL;
}
