/* A file that processes have mapped, and the names of the code in it. */
#ifndef DECODER_PERF_SYMBOLS_MODULE_H
#define DECODER_PERF_SYMBOLS_MODULE_H

#include "decoder/elf/unwind_table.h"
#include "decoder/perf/symbols/recording.h"

struct module {
    struct mapping mapping; /* the first */
    bool was_sought;
    struct binary *binary;
    struct functions *functions;
    uint32_t *function_frames; /* one more than each function's frame, or 0 */
    GArray *stubs;
    struct unwind_table unwind_table;
    uint32_t unnamed_frame;
    struct unwind_rules *unwind_rules;
};

/* A set of modules, which frees them. */
GHashTable *modules_create(void);
/* NULL for a mapping of memory that is no file's. */
struct module *modules_intern(GHashTable *modules, struct recording *recording,
                              const struct mapping *mapping);

/* Opens it on first use. NULL if it cannot be had. */
struct binary *module_binary(struct module *module, struct recording *recording);
/* The frame at an offset in the file, or NO_FRAME if no symbol covers that. */
uint32_t module_look_up(struct module *module, struct recording *recording, uint64_t offset);
uint32_t module_unnamed_frame(struct module *module, struct recording *recording);

#endif
