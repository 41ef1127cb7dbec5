/* Finds the very binary that a process had mapped. Any other would give wrong names. */
#ifndef DECODER_SYMBOLS_MODULE_SEARCH_H
#define DECODER_SYMBOLS_MODULE_SEARCH_H

#include "decoder/elf/binary.h"
#include "decoder/symbols/context.h"

#define VDSO_PATH "[vdso]"

/* NULL, with a warning, if it is nowhere to be found. The caller closes it. */
struct binary *identity_open_binary(struct recording *recording, const struct mapping *mapping);

#endif
