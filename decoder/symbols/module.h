/* A file that processes have mapped, as the recording describes it. */
#ifndef DECODER_SYMBOLS_MODULE_H
#define DECODER_SYMBOLS_MODULE_H

#include "decoder/symbols/image.h"
#include "decoder/symbols/recording.h"

struct module {
    struct mapping mapping; /* the first */
    bool was_sought;
    struct image *image;
    uint32_t unnamed_frame;
};

/* A set of modules, which frees them. */
GHashTable *modules_create(void);
/* NULL for a mapping of memory that is no file's. */
struct module *modules_intern(GHashTable *modules, struct recording *recording,
                              const struct mapping *mapping);

/* Seeks it on first use. NULL if it cannot be had. */
struct image *module_image(struct module *module, struct recording *recording);
/* The frame at an offset in the file, or NO_FRAME if it has no name. */
uint32_t module_look_up(struct module *module, struct recording *recording, uint64_t offset);
uint32_t module_unnamed_frame(struct module *module, struct recording *recording);

#endif
