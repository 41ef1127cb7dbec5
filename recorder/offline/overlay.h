/* A file as it would be with some ranges replaced, without writing to it. */
#ifndef MMREC_OFFLINE_OVERLAY_H
#define MMREC_OFFLINE_OVERLAY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct mmrec_patch {
    uint64_t offset;
    size_t size;
    unsigned char *bytes;
};

/* Zero it to start. */
struct mmrec_overlay {
    uint64_t size;
    struct mmrec_patch *patches;
    size_t count;
    size_t capacity;
};

void mmrec_overlay_finish(struct mmrec_overlay *overlay);

/* Adds a patch, and returns its bytes for the caller to fill in; or NULL. */
unsigned char *mmrec_overlay_add(struct mmrec_overlay *overlay, uint64_t offset, size_t size);

void mmrec_overlay_drop_last(struct mmrec_overlay *overlay);

/* Must follow the last addition. Returns -EBADMSG if patches overlap. */
int mmrec_overlay_sort(struct mmrec_overlay *overlay);

bool mmrec_overlay_covers(const struct mmrec_overlay *overlay, uint64_t offset);

/* Reads `size` bytes of the patched file. A byte that is in neither the file nor a patch reads
 * as zero. */
int mmrec_overlay_read(const struct mmrec_overlay *overlay, int file, unsigned char *bytes,
                       size_t size, uint64_t offset);

/* Makes the file itself what the overlay shows. */
int mmrec_overlay_apply(const struct mmrec_overlay *overlay, int file);

#endif
