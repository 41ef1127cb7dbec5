/* Numbers the distinct frames of a recording. */
#ifndef DECODER_SYMBOLS_FRAMES_H
#define DECODER_SYMBOLS_FRAMES_H

#include "decoder/symbols/resolver.h"

#define NO_FRAME UINT32_MAX

struct frames {
    GPtrArray *items; /* of struct frame */
    GHashTable *numbers;
    GStringChunk *texts;
};

/* Code that a list names: a perf map, a jitdump, the kernel's symbols. */
struct listed_code {
    uint64_t start;
    uint64_t size;
    const char *name;
    const char *module;
    uint32_t frame; /* NO_FRAME until it is needed */
};

/* Sorts by start, and keeps the order of those with the same start. */
void listed_code_sort(GArray *list);

void frames_init(struct frames *frames);
void frames_finish(struct frames *frames);

/* The texts may be any bytes, and module may be NULL. */
uint32_t frames_intern(struct frames *frames, const char *name, const char *module,
                       enum code_origin origin);
uint32_t frames_intern_listed(struct frames *frames, struct listed_code *code,
                              enum code_origin origin);
/* The one frame for all of a module's code that has no name. */
uint32_t frames_intern_unnamed(struct frames *frames, const char *module, enum code_origin origin);

#endif
