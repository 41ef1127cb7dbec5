/* Names code that a process compiled as it ran, from its jitdumps and its perf map. */
#ifndef DECODER_SYMBOLS_JIT_H
#define DECODER_SYMBOLS_JIT_H

#include "decoder/symbols/range_map.h"
#include "decoder/symbols/recording.h"

/* The files of all processes, each read once. */
struct jit_files {
    struct recording *recording;
    GHashTable *dumps; /* by recorded path */
    GHashTable *maps;  /* by process id */
};

/* What one process has compiled so far. It starts as all zeros. */
struct jit_state {
    struct range_map *code;
    GArray *cursors;    /* a place in each of its jitdumps, or NULL */
    uint64_t next_time; /* of the next change, if there is one */
    bool has_more;
};

void jit_files_init(struct jit_files *files, struct recording *recording);
void jit_files_finish(struct jit_files *files);

void jit_state_clear(struct jit_state *state);
void jit_add_dump(struct jit_files *files, struct jit_state *state, const char *path);

static inline bool jit_is_behind(const struct jit_state *state, uint64_t time)
{
    return state->has_more && state->next_time <= time;
}

/* Applies the changes up to a time. */
void jit_advance(struct jit_state *state, uint64_t time);

/* Both give NO_FRAME for an address that is not listed. */
uint32_t jit_look_up_dumped(struct jit_files *files, const struct jit_state *state,
                            uint64_t address);
uint32_t jit_look_up_mapped(struct jit_files *files, uint32_t process, uint64_t address);

#endif
