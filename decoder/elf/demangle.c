/* Demangles through libiberty, which is given symbols without their compilers' suffixes. */
#include "decoder/elf/demangle.h"

#include <glib.h>
#include <stdbool.h>
#include <stdlib.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty.h declares one that clashes with libc's */
#include <libiberty/demangle.h>

static bool starts_with_suffix(const char *text, const char *suffix)
{
    if (!g_str_has_prefix(text, suffix))
        return false;
    text += strlen(suffix);
    return !*text || (*text == '.' && g_ascii_isalnum(text[1]));
}

static bool starts_with_piece(const char *text)
{
    return starts_with_suffix(text, ".part") || starts_with_suffix(text, ".cold");
}

size_t demangle_stem_length(const char *symbol)
{
    static const char *const copies[] = {".constprop", ".isra",       ".lto_priv",   ".llvm",
                                         ".__uniq",    ".localalias", ".specialized"};
    const char *at = symbol;
    for (; *(at += strcspn(at, ".@")) == '.'; at++) {
        /* Legacy Rust symbols spell :: as two dots. */
        if (at == symbol || at[-1] == '.')
            continue;
        bool is_suffix = starts_with_piece(at);
        for (size_t i = 0; i < G_N_ELEMENTS(copies) && !is_suffix; i++)
            is_suffix = starts_with_suffix(at, copies[i]);
        if (is_suffix)
            break;
    }
    return (size_t)(at - symbol);
}

static char *demangle_stem(const char *stem, enum demangling style)
{
    if (stem[0] != '_')
        return NULL;
    if (stem[1] != 'D')
        return cplus_demangle(stem,
                              DMGL_AUTO | DMGL_ANSI |
                                  (style == DEMANGLE_SIGNATURE ? DMGL_PARAMS | DMGL_RET_DROP : 0));
    char *name = dlang_demangle(stem, DMGL_DLANG);
    char *end = name && style == DEMANGLE_NAME ? strrchr(name, ')') : NULL;
    /* D's demangler always prints parameters. They are the last group in parentheses. */
    for (int depth = 0; end && end > name; end--) {
        depth += (*end == ')') - (*end == '(');
        if (depth == 0) {
            if (end[-1] != '!')
                *end = '\0';
            break;
        }
    }
    return name;
}

char *demangle(const char *symbol, enum demangling style)
{
    size_t length = demangle_stem_length(symbol);
    g_autofree char *stem = g_strndup(symbol, length);
    const char *piece = strchr(symbol + length, '.');
    while (piece && !starts_with_piece(piece))
        piece = strchr(piece + 1, '.');
    char *name = demangle_stem(stem, style);
    char *result = g_strconcat(name ? name : stem, piece, NULL);
    free(name);
    return result;
}
