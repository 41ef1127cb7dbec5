/* A list of tags, as MMREC_TAGS spells it: KEY=VALUE,KEY=VALUE. A backslash takes the next
 * character of a value as it is. */
#ifndef MMREC_FORMAT_TAGS_H
#define MMREC_FORMAT_TAGS_H

#include <stdbool.h>
#include <string.h>

#define MMREC_TAG_RULE \
    "KEY=VALUE, with a KEY of up to 64 letters, digits, _, . and -, and 2 KiB for all tags"

enum {
    MMREC_LONGEST_TAG_KEY = 64,
    MMREC_LONGEST_TAGS = 2048,
};

/* Copies the first tag of `list`, which has at most MMREC_LONGEST_TAGS bytes. `key` and `value` may
 * be NULL. Returns the rest of the list, or NULL if that does not start with a tag. */
static inline const char *mmrec_tags_take(const char *list, char *key, char *value)
{
    list += strspn(list, " ");
    size_t length =
        strspn(list, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-");
    if (!length || length > MMREC_LONGEST_TAG_KEY || list[length] != '=')
        return NULL;
    if (key)
        ((char *)memcpy(key, list, length))[length] = '\0';
    for (list += length + 1; *list && *list != ','; list++) {
        list += *list == '\\' && list[1];
        if (value)
            *value++ = *list;
    }
    if (value)
        *value = '\0';
    return list + (*list == ',');
}

static inline bool mmrec_tags_are_valid(const char *list)
{
    if (strnlen(list, MMREC_LONGEST_TAGS + 1) > MMREC_LONGEST_TAGS)
        return false;
    while (list && *list)
        list = mmrec_tags_take(list, NULL, NULL);
    return list;
}

#endif
