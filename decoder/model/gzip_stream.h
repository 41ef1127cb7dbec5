/* The bytes of a file or a pipe from first to last, inflated if they are gzip. zlib's gzread() does
 * the same, but cannot tell how much of a pipe it has taken, and so how far that has expanded. */
#ifndef DECODER_MODEL_GZIP_STREAM_H
#define DECODER_MODEL_GZIP_STREAM_H

#include <stdint.h>

#include "decoder/base/error.h"

struct gzip_stream;

bool gzip_stream_is_gzip(const uint8_t *head, size_t size);

/* Takes the descriptor over. The name is for messages, and must outlive it. */
struct gzip_stream *gzip_stream_create(int descriptor, const char *name);
void gzip_stream_destroy(struct gzip_stream *gzip_stream);

/* Fills the buffer, as far as there are bytes, and leaves their number in *size. */
bool gzip_stream_read(struct gzip_stream *gzip_stream, uint8_t *buffer, size_t *size,
                      GError **error);
/* After the last byte: whether that was within gzip data. */
bool gzip_stream_is_cut_short(const struct gzip_stream *gzip_stream);

#endif
