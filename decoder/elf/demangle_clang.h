/* From version 18, clang declares some template parameters within a symbol, as for
 * `template <auto N>` and `enable_if_t<..., int> = 0`. libiberty does not know that form. */
#ifndef DECODER_ELF_DEMANGLE_CLANG_H
#define DECODER_ELF_DEMANGLE_CLANG_H

#define HAVE_DECL_BASENAME 1 /* or libiberty.h declares one that clashes with libc's */
#include <libiberty/demangle.h>

/* The tree of such a symbol without its declarations, or NULL. The caller frees both `*text`, with
 * g_free, and `*memory`, with free, in either case. */
struct demangle_component *demangle_parse_clang(const char *symbol, int options, char **text,
                                                void **memory);

#endif
