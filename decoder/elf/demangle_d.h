/* libiberty's demangler of D, made safe for any symbol. */
#ifndef DECODER_ELF_DEMANGLE_D_H
#define DECODER_ELF_DEMANGLE_D_H

#include <stddef.h>

/* NULL if the symbol is not D's, or its name would be longer than `limit`. For free(). */
char *demangle_d(const char *symbol, size_t limit);

#endif
