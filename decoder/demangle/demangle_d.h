/* libiberty's demangler of D, made safe for any symbol and taught what newer compilers write. */
#ifndef DECODER_DEMANGLE_DEMANGLE_D_H
#define DECODER_DEMANGLE_DEMANGLE_D_H

#include "decoder/demangle/demangle.h"

/* NULL if the symbol is not D's, or its name would be longer than `limit`. For g_free(). */
char *demangle_d(const char *symbol, enum demangling style, size_t limit);

#endif
