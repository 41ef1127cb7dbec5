/* The code that a running process compiles. Its jitdumps and its perf map are read once it has
 * ended, and then answer for any time. A history is a pointer, NULL when empty. */
#ifndef DECODER_SYMBOLS_JIT_HISTORY_H
#define DECODER_SYMBOLS_JIT_HISTORY_H

#include "decoder/symbols/jit.h"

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
