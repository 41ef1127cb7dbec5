/* What one process has at its addresses, at the moment that reading has reached. */
#ifndef DECODER_SYMBOLS_SPACE_H
#define DECODER_SYMBOLS_SPACE_H

#include "decoder/symbols/jit.h"

struct space {
    uint64_t version;
    struct jit_state jit;
    struct range_map *files;     /* of struct module; an address less the base is an offset */
    struct range_map *anonymous; /* executable memory, owned by the space that mapped it */
    uint32_t process;
};

#endif
