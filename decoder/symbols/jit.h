/* Names code that a process compiled as it ran, from its jitdumps and its perf map. */
#ifndef DECODER_SYMBOLS_JIT_H
#define DECODER_SYMBOLS_JIT_H

#include "decoder/base/range_map.h"
#include "decoder/symbols/jitdump.h"
#include "decoder/symbols/recording.h"

/* Files that have been read, and the locations that they gave. */
struct jit_files {
    struct recording *recording;
    GHashTable *dumps; /* by recorded path */
    GHashTable *maps;  /* by process id */
    struct locations locations;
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

/* Both give NULL for an address that is not listed. A perf map that was last written before the
 * date `birth` is that of an earlier process with the same id, and is not used. */
const struct location *jit_locate_dumped(struct jit_files *files, const struct jit_state *state,
                                         uint64_t address);
const struct location *jit_locate_mapped(struct jit_files *files, uint32_t process, int64_t birth,
                                         uint64_t address);

/* The code that a running process compiles. Its jitdumps and its perf map are read once it has
 * ended, and then answer for any time. A history is a pointer, NULL when empty. */
struct jit_history;

/* `descriptor` is the dump's and stays the caller's, or is -1. */
void jit_history_add_dump(struct jit_history **history, const char *path, int descriptor);
bool jit_history_has_dump(const struct jit_history *history);
/* What a child inherits that was forked at a time. */
struct jit_history *jit_history_fork(const struct jit_history *parent, uint64_t time);
void jit_history_clear(struct jit_history **history);

/* NULL if no dump has code there at that time. */
const struct location *jit_history_locate(struct jit_history **history, struct recording *recording,
                                          uint64_t time, uint64_t address);
/* For the perf maps. They are freed with the history. */
struct jit_files *jit_history_files(struct jit_history **history, struct recording *recording);

#endif
