/* Names a function of the debug information as its symbol would name it, so that its inlined calls
 * and its own code are one row. */
#ifndef DECODER_DWARF_FUNCTION_NAMES_H
#define DECODER_DWARF_FUNCTION_NAMES_H

#include <elfutils/libdw.h>

#include "decoder/elf/functions.h"

/* `own_copy` is the symbol of the function's out-of-line code, or NULL. The result is NULL if the
 * entry has no name. The caller frees it. */
char *debug_function_name(Dwarf_Die *entry, const struct function *own_copy);

#endif
