/* A file that processes have mapped, as the recording describes it, and its locations. */
#ifndef DECODER_SYMBOLS_MODULE_H
#define DECODER_SYMBOLS_MODULE_H

#include "decoder/symbols/module_image.h"
#include "decoder/symbols/recording.h"

struct mapped_module {
    struct mapping mapping;            /* the first */
    const struct cached_binary *given; /* the file, where the mapping came with it; or NULL */
    bool was_sought;
    struct module_image *image;
    uint64_t last_use; /* the latest of the recording's rounds in which it was mapped */
    struct recording *recording;
    char *path;
    char *build_id;
    GHashTable *by_offset; /* NULL until a location is needed */
    GArray *frames;        /* scratch */
    struct locations locations;
};

/* A set of modules, which frees them. */
GHashTable *modules_create(void);
/* NULL for a mapping of memory that is no file's. `descriptor` is the mapped file's, or -1. */
struct mapped_module *modules_intern(GHashTable *modules, struct recording *recording,
                                     const struct mapping *mapping, int descriptor);
/* Of the modules that were not mapped in the present round, frees all but the latest. */
void modules_evict(GHashTable *modules, const struct recording *recording);

/* Seeks the module's binary on first use. NULL if that cannot be found. */
struct module_image *module_open_image(struct mapped_module *module, struct recording *recording);
/* The location at an offset in the file, or NULL if nothing is known of that code. */
const struct location *module_locate(struct mapped_module *module, uint64_t offset);
/* The same for the whole source line there. Lowers *size to the bytes for which the answer holds.
 */
const struct location *module_locate_line(struct mapped_module *module, uint64_t offset,
                                          uint64_t *size);
const struct location *module_locate_unnamed(struct mapped_module *module);

#endif
