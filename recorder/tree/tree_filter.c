/* Reads a tree's filter. */
#include "recorder/tree/tree.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_DEPTH = 999
};

static void trim_end(char *text)
{
    for (size_t length = strlen(text); length && isspace((unsigned char)text[length - 1]);)
        text[--length] = '\0';
}

/* Cuts text at the last mark, and reads the number after it, which may end in unit. */
static bool cut_number(char *text, char mark, const char *unit, uint64_t *number)
{
    char *at = strrchr(text, mark), *end;
    if (!at)
        return true;
    *at++ = '\0';
    trim_end(text);
    at += strspn(at, " ");
    *number = strtoull(at, &end, 10);
    return isdigit((unsigned char)*at) && *number != UINT64_MAX &&
           (!*end || strcmp(end, unit) == 0);
}

const char *mmrec_tree_filter_parse(struct mmrec_tree_filter *filter, const char *text)
{
    *filter = (struct mmrec_tree_filter){.depth = DEFAULT_DEPTH};
    text += strspn(text, " \t");
    if (strlen(text) >= sizeof filter->names)
        return "it is longer than 1023 bytes";
    char *names = memcpy(filter->names, text, strlen(text));
    trim_end(names);
    if (!cut_number(names, '>', "ms", &filter->threshold))
        return "a whole number of milliseconds must follow the last >, as in *@3>10";
    if (!cut_number(names, '@', "", &filter->depth))
        return "a whole number of levels must follow the last @, as in *@3>10";
    if (!*names || *names == '|' || names[strlen(names) - 1] == '|' || strstr(names, "||"))
        return "it must start with * or with labels joined by |, as in parse|lex@3>10";
    return NULL;
}
