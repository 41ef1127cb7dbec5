/* Some runtimes list their JIT code only when they exit. So struct jit_code remembers the addresses
 * of one profile, and names them when the profile is closed. */
#ifndef TOOLS_RECORD_SAMPLER_JIT_CODE_H
#define TOOLS_RECORD_SAMPLER_JIT_CODE_H

#include "decoder/symbols/resolver.h"
#include "recorder/offline/builder.h"

struct jit_code {
    struct resolver *resolver;
    struct builder *builder;
    uint32_t process;
    char *program;
    GHashTable *latest; /* from an address to its place in `places`, plus 1 */
    GArray *places;
    uint64_t samples;
};

static inline void jit_code_count_sample(struct jit_code *jit)
{
    jit->samples++;
}

void jit_code_init(struct jit_code *jit, struct resolver *resolver, uint32_t process,
                   const char *program, struct builder *builder);

/* The location of the code at an address, which reads as `meanwhile` until it has a name. */
builder_location jit_code_defer(struct jit_code *jit, builder_location meanwhile, uint64_t time,
                                uint64_t address);

/* Names the locations. Returns a sentence that says how to get the names that are missing, or NULL.
 * Call it before the resolver hears of the process's exec or end. */
const char *jit_code_finish(struct jit_code *jit);

#endif
