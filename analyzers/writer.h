/* Gathers output in a GString and passes it on in large pieces. The first failed write is kept, so
 * callers need only check now and then. */
#ifndef ANALYZERS_WRITER_H
#define ANALYZERS_WRITER_H

#include <stdio.h>

#include "decoder/error.h"

enum {
    WRITER_PIECE_SIZE = 64 * 1024
};

struct writer {
    GString *text;
    FILE *file;
    int failure; /* an errno value */
};

void writer_init(struct writer *writer, FILE *file);
/* Writes the rest if the output `is_whole`. Returns whether it is whole and was all written. */
bool writer_finish(struct writer *writer, bool is_whole, GError **error);

void writer_drain(struct writer *writer);
bool writer_check(const struct writer *writer, GError **error);

/* Call after each record. */
static inline void writer_advance(struct writer *writer)
{
    if (writer->text->len >= WRITER_PIECE_SIZE)
        writer_drain(writer);
}

#endif
