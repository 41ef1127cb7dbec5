#include "analyzers/text/short_name.h"

#include "analyzers/text/text.h"

/* Whether the text before `at` is "operator" and some of an operator's angle brackets. */
static bool is_within_operator(const char *name, const char *at)
{
    static const char keyword[] = "operator";
    const size_t length = sizeof keyword - 1;
    at -= at > name && at[-1] == '<';
    return (size_t)(at - name) >= length && memcmp(at - length, keyword, length) == 0;
}

/* A list clings to a name. Other brackets, as in "<T as Trait>::f" and "load (cold)", tell what the
 * function is. */
static bool opens_list(const char *name, const char *at)
{
    if (at == name || (*at != '(' && *at != '<') || (*at == '<' && is_within_operator(name, at)))
        return false;
    const char before = at[-1];
    if (before == ':')
        return *at == '<' && !g_str_has_prefix(at, "<impl ");
    return g_ascii_isalnum(before) || (unsigned char)before >= 0x80 ||
           strchr(*at == '(' ? "_!)]<>=+-*/" : "_", before);
}

/* NULL if the list is never closed. */
static const char *find_closing(const char *opening)
{
    const char closing = *opening == '(' ? ')' : '>';
    size_t depth = 0;
    for (const char *at = opening; *at; at++) {
        depth += *at == *opening;
        bool is_arrow = *at == '>' && at[-1] == '-';
        if (*at == closing && !is_arrow && --depth == 0)
            return at;
    }
    return NULL;
}

void short_name_add(GString *out, const char *name)
{
    const char *copied = name;
    for (const char *at = name; *at; at++) {
        if (!opens_list(name, at))
            continue;
        const char *closing = find_closing(at);
        if (!closing)
            break;
        if (closing > at + 1) {
            text_add_bytes(out, copied, (size_t)(at + 1 - copied));
            text_add(out, "..");
            copied = closing;
        }
        at = closing;
    }
    text_add(out, copied);
}
