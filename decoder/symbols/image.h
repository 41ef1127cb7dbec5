/* A binary on this machine's disk, and what has been read of it. However many paths and mappings
 * lead to it, it is read once, and each part only when that is first needed. */
#ifndef DECODER_SYMBOLS_IMAGE_H
#define DECODER_SYMBOLS_IMAGE_H

#include "decoder/symbols/frames.h"
#include "decoder/symbols/unwind_rules.h"

struct image;

/* A set of images, which frees them. */
GHashTable *images_create(void);
/* Takes over the binary. */
struct image *images_intern(GHashTable *images, struct binary *binary);

/* The frame at an offset in the file, or NO_FRAME if no symbol covers that. `module` is the
 * recorded path, which must outlive the image. */
uint32_t image_look_up(struct image *image, struct frames *frames, const char *module,
                       uint64_t offset);
const struct binary *image_binary(const struct image *image);
/* NULL if it has none there, or is for another ELF machine. */
const struct frame_rule *image_find_rule(struct image *image, unsigned machine, uint64_t offset);

#endif
