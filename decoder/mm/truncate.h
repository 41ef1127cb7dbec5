/* Copies the pages of a .mm_profdata file, except for the pages of events after the first. */
#ifndef DECODER_MM_TRUNCATE_H
#define DECODER_MM_TRUNCATE_H

#include "decoder/model/model.h"

/* Takes the next part of the copy: `header_size` bytes of `header`, and then `size` bytes at
 * `offset` in `source`. */
typedef bool mm_part_writer(void *context, const uint8_t *header, size_t header_size,
                            struct source *source, uint64_t offset, uint64_t size, GError **error);

/* Fails as a profile_visitor does, also for a profile of another format. */
bool mm_truncate(struct profile *profile, mm_part_writer *write_part, void *context,
                 GError **error);

#endif
