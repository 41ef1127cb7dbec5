/* Demangles through libiberty and LLVM, which are given symbols without their compilers' suffixes.
 */
#include "decoder/demangle/demangle.h"

#include <glib.h>
#include <setjmp.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty.h declares one that clashes with libc's */
#include <libiberty/demangle.h>

#include "decoder/demangle/demangle_d.h"
#include "decoder/demangle/demangle_llvm.h"

/* References let a symbol of a few hundred bytes stand for a name that no memory would hold. */
enum {
    NAME_LIMIT = 64 * 1024
};

typedef int demangler(const char *symbol, int options, demangle_callbackref take, void *context);

struct growing_name {
    GString *text;
    jmp_buf too_long;
};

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

bool demangle_is_mangled(const char *text)
{
    return text[0] == '_' && text[1] && strchr("ZRD", text[1]) && !strpbrk(text, " @");
}

static void take_piece(const char *piece, size_t size, void *context)
{
    struct growing_name *name = context;
    if (name->text->len + size > NAME_LIMIT)
        longjmp(name->too_long, 1);
    g_string_append_len(name->text, piece, (gssize)size);
}

/* These demanglers keep their state on the stack, so they can be left at any time. */
static char *demangle_with(demangler *run, const char *symbol, int options)
{
    struct growing_name name = {.text = g_string_new(NULL)};
    if (setjmp(name.too_long) != 0)
        return g_string_free(name.text, TRUE);
    const bool is_whole = run(symbol, options, take_piece, &name);
    return g_string_free(name.text, !is_whole);
}

/* Rust's legacy symbols are valid C++ too, so Rust comes first. LLVM spells some names in
 * other ways than GNU tools and stored baselines do, so it comes last. */
static char *demangle_rust_or_cxx(const char *stem, enum demangling style)
{
    const int options = DMGL_ANSI | (style == DEMANGLE_SIGNATURE ? DMGL_PARAMS | DMGL_RET_DROP : 0);
    char *name = demangle_with(rust_demangle_callback, stem, options);
    if (!name)
        name = demangle_with(cplus_demangle_v3_callback, stem, options);
#ifdef HAVE_LLVM_DEMANGLER
    if (!name)
        name = demangle_llvm(stem, style, NAME_LIMIT);
#endif
    return name;
}

static char *demangle_stem(const char *stem, enum demangling style)
{
    if (stem[0] != '_')
        return NULL;
    return stem[1] == 'D' ? demangle_d(stem, style, NAME_LIMIT) : demangle_rust_or_cxx(stem, style);
}

char *demangle(const char *symbol, enum demangling style)
{
    size_t length = demangle_stem_length(symbol);
    g_autofree char *stem = g_strndup(symbol, length);
    const char *piece = strchr(symbol + length, '.');
    while (piece && !starts_with_piece(piece))
        piece = strchr(piece + 1, '.');
    g_autofree char *name = demangle_stem(stem, style);
    return g_strconcat(name ? name : stem, piece, NULL);
}
