/* What one process has at its addresses, at the moment that reading has reached. */
#ifndef DECODER_SYMBOLS_ADDRESS_SPACE_H
#define DECODER_SYMBOLS_ADDRESS_SPACE_H

#include "decoder/symbols/jit.h"

struct space {
    uint64_t version;
    struct jit_state jit;        /* for a recording */
    struct jit_history *history; /* for a running process */
    struct range_map *files; /* of struct mapped_module; an address less the base is an offset */
    struct range_map *anonymous; /* executable memory; the base is the process that mapped it */
    /* Dates that the process, and its earliest known ancestor, did not start before; or 0. */
    int64_t birth;
    int64_t first_birth;
    bool has_estimate; /* `birth` is worked out, for a perf.data */
    bool is_new;       /* the process started during the recording */
    uint32_t process;
};

#endif
