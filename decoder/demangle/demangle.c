/* Demangles through libiberty and LLVM, which are given symbols without their compilers' suffixes.
 */
#include "decoder/demangle/demangle.h"

#include <glib.h>
#include <setjmp.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty.h declares one that clashes with libc's */
#include <libiberty/demangle.h>

#include "decoder/demangle/demangle_llvm.h"

/* D symbols are rewritten for libiberty's demangler, to make it safe for any symbol and to teach it
 * what newer compilers write. References count bytes, so a rewritten part keeps its length. */

enum {
    SYMBOL_LIMIT = 16384, /* libiberty recurses for each byte of some symbols. */
    OVERSHOOT = 16,       /* how far past the limit one try may go */
};

/* Q, and how far back in base 26, with the last digit in lower case. Returns its length if it leads
 * to a type, and not to an identifier, which starts with a digit. `kind` gets that type's letter.
 */
static size_t measure_type_reference(const char *symbol, size_t at, char *kind)
{
    if (symbol[at] != 'Q')
        return 0;
    size_t end = at + 1, distance = 0;
    for (; g_ascii_isupper(symbol[end]) && distance <= at; end++)
        distance = distance * 26 + (size_t)(symbol[end] - 'A');
    if (!g_ascii_islower(symbol[end]))
        return 0;
    distance = distance * 26 + (size_t)(symbol[end] - 'a');
    if (distance > at)
        return 0;
    *kind = symbol[at - distance];
    return g_ascii_isdigit(*kind) ? 0 : end + 1 - at;
}

/* Replaces the type from `start` to `end` by a const int. */
static void blank_type(char *symbol, size_t start, size_t end)
{
    memset(symbol + start, 'x', end - start);
    symbol[end - 1] = 'i';
}

/* Where a letter is, if it comes just before a type and its modifiers; or else `type`. */
static size_t find_prefix(const char *symbol, size_t type, char letter)
{
    size_t start = type;
    while (start > strlen("_D") && strchr("xyO", symbol[start - 1]))
        start--;
    return start > strlen("_D") && symbol[start - 1] == letter ? start - 1 : type;
}

/* A delegate's D goes too, since only a function may follow that. Adds where each reference ends to
 * `ends`.
 */
static void blank_references(const char *symbol, char *plain, GArray *ends)
{
    for (size_t at = 0; symbol[at]; at++) {
        char kind;
        const size_t end = at + measure_type_reference(symbol, at, &kind);
        if (end == at)
            continue;
        blank_type(plain, find_prefix(symbol, at, 'D'), end);
        g_array_append_val(ends, end);
        at = end - 1;
    }
}

/* libiberty cannot be stopped once it runs, and each reference to an earlier type can double the
 * name. So a symbol with many is first tried with plain types in their place, which are put back a
 * few at a time for as long as the name stays short:
 *
 *     _D1aFHiiHxixiHxixiZv    _D1aFHiiHQeQgHxixiZv    _D1aFHiiHQeQgHQgQiZv */
static GString *demangle_within(const char *symbol, size_t limit)
{
    size_t length = strlen(symbol);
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
        GString *whole = length <= limit && restored == ends->len ? g_string_new(name) : NULL;
        free(name);
        if (whole || length > limit)
            return whole;
    }
}

/* libiberty takes no reference for the type of a member or nested function. As a variable, such a
 * function loses only its parameters. */
static void blank_member_types(char *symbol)
{
    for (size_t at = 0; symbol[at]; at++) {
        char kind = 0;
        const size_t length = measure_type_reference(symbol, at, &kind);
        const size_t start = length && kind == 'F' ? find_prefix(symbol, at, 'M') : at;
        if (start < at)
            blank_type(symbol, start, at + length);
    }
}

/* libiberty knows a `return scope` parameter, NkM, only in the other order. */
static GString *demangle_newer(const char *symbol, size_t limit)
{
    g_autoptr(GString) older = g_string_new(symbol);
    g_string_replace(older, "NkM", "MNk", 0);
    blank_member_types(older->str);
    GString *name = strcmp(older->str, symbol) != 0 ? demangle_within(older->str, limit) : NULL;
    if (name && !strstr(symbol, "MNk")) {
        g_string_replace(name, "scope return ", "return scope ", 0);
        g_string_replace(name, "MNk", "NkM", 0); /* within identifiers */
    }
    return name;
}

/* The parameters are the last group in parentheses, unless that is a template's or an outer
 * function's. */
static void drop_parameters(GString *name)
{
    const char *end = strrchr(name->str, ')');
    if (!end || strchr(end, '.'))
        return;
    for (int depth = 0; end > name->str; end--) {
        depth += (*end == ')') - (*end == '(');
        if (depth == 0) {
            if (end[-1] != '!')
                g_string_truncate(name, (size_t)(end - name->str));
            return;
        }
    }
}

/* A thunk leads from an interface to a method. For _D1a1fMFZv, LDC writes _DThn16_1a1fMFZv and GDC
 * _DTi16_D1a1fMFZv. Returns the method's symbol, or NULL. */
static char *find_thunk_target(const char *symbol)
{
    const bool is_of_ldc = g_str_has_prefix(symbol, "_DThn");
    if (!is_of_ldc && !g_str_has_prefix(symbol, "_DTi"))
        return NULL;
    const char *rest = symbol + strlen(is_of_ldc ? "_DThn" : "_DTi");
    rest += strspn(rest, G_CSET_DIGITS);
    if (*rest != '_')
        return NULL;
    return is_of_ldc ? g_strconcat("_D", rest + 1, NULL) : g_strdup(rest);
}

/* NULL if the symbol is not D's, or its name would be longer than `limit`. For g_free(). */
static char *demangle_d(const char *symbol, enum demangling style, size_t limit)
{
    if (strlen(symbol) > SYMBOL_LIMIT)
        return NULL;
    g_autofree char *target = find_thunk_target(symbol);
    if (target)
        symbol = target;
    GString *name = demangle_within(symbol, limit);
    if (!name)
        name = demangle_newer(symbol, limit);
    if (!name)
        return NULL;
    if (style == DEMANGLE_NAME)
        drop_parameters(name);
    return g_string_free(target ? g_string_prepend(name, "thunk to ") : name, FALSE);
}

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

size_t demangle_owner_length(const char *name)
{
    const size_t length = demangle_stem_length(name);
    return starts_with_piece(name + length) ? length : strlen(name);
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
 * other ways than GNU tools and stored baselines do, so LLVM comes last. */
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
