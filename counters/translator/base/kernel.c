#include "counters/translator/base/kernel.h"

unsigned settings;

char *text_append(char *to, const char *text)
{
    while ((*to = *text++))
        to++;
    return to;
}

char *text_append_number(char *to, uint64_t number, unsigned base)
{
    if (number >= base)
        to = text_append_number(to, number / base, base);
    return text_append(to, (const char[]){"0123456789abcdef"[number % base], 0});
}

char *text_append_descriptor(char to[static DESCRIPTOR_PATH_SIZE], int descriptor)
{
    return text_append_number(text_append(to, "/proc/thread-self/fd/"), (uint32_t)descriptor, 10);
}

uint64_t text_take_number(const char **text)
{
    uint64_t number = 0;
    for (; **text >= '0' && **text <= '9'; ++*text)
        number = 10 * number + (uint64_t)(**text - '0');
    *text += **text != 0;
    return number;
}

const char *text_after(const char *text, const char *prefix)
{
    for (; *prefix; prefix++)
        if (*text++ != *prefix)
            return NULL;
    return text;
}

bool text_has_base_name(const char *path, const char *name)
{
    const size_t length = strlen(path), size = strlen(name);
    return length >= size && text_after(path + length - size, name) &&
           (length == size || path[length - size - 1] == '/');
}
