/* Gathers output in a GString and passes it on in large pieces. The first failed write is kept, so
 * callers need only check now and then. */
#ifndef ANALYZERS_TEXT_WRITER_H
#define ANALYZERS_TEXT_WRITER_H

#include <stdint.h>
#include <stdio.h>

#include "decoder/base/error.h"

enum {
    WRITER_PIECE_SIZE = 64 * 1024
};

struct source;

struct writer {
    GString *text;
    FILE *file;
    int failure;         /* an errno value */
    uint64_t size;       /* of what was passed on */
    uint64_t size_limit; /* beyond which the failure is EFBIG; 0 for none */
    struct z_stream_s *gzip;
    bool is_binary; /* set before any output; in text, the commands of CI services are defused */
    bool is_within_line;
};

/* A writer whose `file` is NULL only measures its output. */
void writer_init(struct writer *writer, FILE *file);
/* Makes the output gzip. Call this function before adding any text; a second call does nothing. */
void writer_compress(struct writer *writer);
/* Writes the rest if the output `is_whole`. Returns whether it is whole and was all written. */
bool writer_finish(struct writer *writer, bool is_whole, GError **error);

void writer_drain(struct writer *writer);
/* Fails now if `size` more bytes will take the output past `size_limit`. */
void writer_expect(struct writer *writer, uint64_t size);
/* Copies the rest of a binary file. False, with errno set, if that cannot be read. */
bool writer_add_file(struct writer *writer, FILE *file);
/* Copies bytes of a binary input. */
bool writer_add_source(struct writer *writer, struct source *source, uint64_t offset, uint64_t size,
                       GError **error);
bool writer_check(const struct writer *writer, GError **error);

/* Call after each record. */
static inline void writer_advance(struct writer *writer)
{
    if (writer->text->len >= WRITER_PIECE_SIZE)
        writer_drain(writer);
}

#endif
