/* Parses a jitdump: the log in which a JIT compiler says what code it put where, and when. */
#ifndef DECODER_SYMBOLS_JITDUMP_H
#define DECODER_SYMBOLS_JITDUMP_H

#include "decoder/symbols/locations.h"

struct jit_change {
    struct listed_code code; /* where it is from now on; no name if the JIT has shut down */
    uint64_t time;
    uint64_t old_start; /* of code that has moved, or 0 */
};

struct jitdump {
    GArray *changes; /* by rising time */
    GStringChunk *names;
    bool has_cycle_times; /* rather than those of CLOCK_MONOTONIC */
};

/* Never NULL: a damaged file gives what it holds, with a warning. The result refers to `path`,
 * but not to `data`. */
struct jitdump *jitdump_parse(const uint8_t *data, size_t size, const char *path,
                              struct names *warnings);
void jitdump_free(struct jitdump *dump);

/* For a recording on another clock: makes all code present from time 0 on, apart from that which
 * shared its addresses with other code. Returns how much of that there was. */
size_t jitdump_drop_times(struct jitdump *dump);

#endif
