/* Turns the symbols of C++, Rust and D into the names that their authors wrote. */
#ifndef DECODER_DEMANGLE_DEMANGLE_H
#define DECODER_DEMANGLE_DEMANGLE_H

#include <stdbool.h>
#include <stddef.h>

enum demangling {
    DEMANGLE_NAME,     /* parser::parse */
    DEMANGLE_SIGNATURE /* parser::parse(char const*) const */
};

/* Never NULL: a symbol that is not mangled is its own name, and so is one whose name would pass 64
 * KiB. Symbol versions, Rust's hashes and the suffixes of whole copies (.constprop.0, .isra.0,
 * .llvm.123) are left out. The suffix of a piece
 * (.part.0, .cold) stays, since a call of the piece is not a call of the function. The caller
 * frees the result with g_free. */
char *demangle(const char *symbol, enum demangling style);

/* Whether a text looks like a symbol of one of those languages. */
bool demangle_is_mangled(const char *text);

/* The length of a symbol or name without its version and the suffixes that compilers add. */
size_t demangle_stem_length(const char *symbol);
/* For the name of a piece, such as parse.part.0, the length of its function's; else of all of it.
 */
size_t demangle_owner_length(const char *name);

#endif
