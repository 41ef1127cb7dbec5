/* libiberty's demangler of D cannot be stopped once it runs, and each reference to an earlier type
 * can double the name. So a symbol with many is first tried with plain types of the same length in
 * their place, which are put back a few at a time for as long as the name stays short:
 *
 *     _D1aFHiiHxixiHxixiZv    _D1aFHiiHQeQgHxixiZv    _D1aFHiiHQeQgHQgQiZv */
#include "decoder/elf/demangle_d.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty.h declares one that clashes with libc's */
#include <libiberty/demangle.h>

enum {
    SYMBOL_LIMIT = 16384, /* It recurses for each byte of some symbols. */
    OVERSHOOT = 16,       /* how far past the limit one try may go */
};

/* Q, and how far back in base 26, with the last digit in lower case. Returns its length if it leads
 * to a type, and not to an identifier, which starts with a digit. */
static size_t measure_type_reference(const char *symbol, size_t at)
{
    if (symbol[at] != 'Q')
        return 0;
    size_t end = at + 1, distance = 0;
    for (; g_ascii_isupper(symbol[end]) && distance <= at; end++)
        distance = distance * 26 + (size_t)(symbol[end] - 'A');
    if (!g_ascii_islower(symbol[end]))
        return 0;
    distance = distance * 26 + (size_t)(symbol[end] - 'a');
    return distance <= at && !g_ascii_isdigit(symbol[at - distance]) ? end + 1 - at : 0;
}

/* Makes each a const int. A delegate's D goes too, since only a function may follow that. Adds
 * where each ends to `ends`. */
static void blank_references(const char *symbol, char *plain, GArray *ends)
{
    for (size_t at = 0; symbol[at]; at++) {
        const size_t end = at + measure_type_reference(symbol, at);
        if (end == at)
            continue;
        size_t start = at;
        while (start > strlen("_D") && strchr("xyO", symbol[start - 1]))
            start--;
        start = start > strlen("_D") && symbol[start - 1] == 'D' ? start - 1 : at;
        memset(plain + start, 'x', end - start);
        plain[end - 1] = 'i';
        g_array_append_val(ends, end);
        at = end - 1;
    }
}

char *demangle_d(const char *symbol, size_t limit)
{
    size_t length = strlen(symbol);
    if (length > SYMBOL_LIMIT)
        return NULL;
    g_autofree char *attempt = g_strdup(symbol);
    g_autoptr(GArray) ends = g_array_new(FALSE, FALSE, sizeof(size_t));
    blank_references(symbol, attempt, ends);
    for (unsigned restored = 0;;) {
        for (size_t bound = length; restored < ends->len && bound < OVERSHOOT * limit; bound *= 2)
            restored++;
        if (restored)
            memcpy(attempt, symbol, g_array_index(ends, size_t, restored - 1));
        char *name = dlang_demangle(attempt, DMGL_DLANG);
        length = name ? strlen(name) + 1 : G_MAXSIZE;
        if (length <= limit && restored == ends->len)
            return name;
        free(name);
        if (length > limit)
            return NULL;
    }
}
