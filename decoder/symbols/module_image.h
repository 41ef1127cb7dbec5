/* A binary on this machine's disk, and what has been read of it. However many paths and mappings
 * lead to it, it is read once, and each part only when that is first needed. */
#ifndef DECODER_SYMBOLS_MODULE_IMAGE_H
#define DECODER_SYMBOLS_MODULE_IMAGE_H

#include "decoder/dwarf/unwind_rules.h"
#include "decoder/elf/binary_cache.h"
#include "decoder/elf/functions.h"

struct module_image;

/* A cache whose entries' data are images. */
struct binary_cache *module_images_create(void);
/* The image of an entry that has a binary, with one more user. */
struct module_image *module_image_acquire(struct cached_binary *entry);
/* The last user's call removes the image from the cache. It accepts NULL. */
void module_image_release(struct binary_cache *images, struct module_image *image);

/* Starts the slowest part of the first look-up on another thread. */
void module_image_prefetch(struct module_image *image);
/* Fills an empty array that clears its elements with the struct source_frame at an address,
 * innermost first; none if not even the function's extent is known. A function without a name is
 * called after `file_name`. The texts may be any bytes, and last as long as the image. Lowers *end
 * to the first later address at which the frames may differ. */
void module_image_find_frames(struct module_image *image, const char *file_name, uint64_t address,
                              GArray *frames, uint64_t *end);
/* Whether a look-up has found that the file was overwritten. */
bool module_image_was_overwritten(const struct module_image *image);
/* Roughly the bytes of memory that the image has come to hold. */
size_t module_image_weight(const struct module_image *image);

const struct binary *module_image_binary(const struct module_image *image);
/* The function or cold part that holds an address, by .eh_frame. Its size is 0 if there is none. */
struct code_range module_image_find_unwind_entry(struct module_image *image, uint64_t address);
/* NULL if the binary has no rule there, or is for another ELF machine. */
const struct frame_rule *module_image_find_rule(struct module_image *image, unsigned machine,
                                                uint64_t offset);

#endif
