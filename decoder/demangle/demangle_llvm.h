/* LLVM's demangler of C++. It knows what libiberty does not: declarations of template parameters,
 * concepts and `requires` clauses, and symbols of more than 1,024 bytes. */
#ifndef DECODER_DEMANGLE_DEMANGLE_LLVM_H
#define DECODER_DEMANGLE_DEMANGLE_LLVM_H

#include <glib.h>

#include "decoder/demangle/demangle.h"

G_BEGIN_DECLS

/* NULL if the symbol is not C++, or is longer than 8 KiB, or its name is longer than `limit`. For
 * g_free(). */
char *demangle_llvm(const char *symbol, enum demangling style, size_t limit);

G_END_DECLS

#endif
