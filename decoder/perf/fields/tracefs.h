/* Reads the text of one tracefs format. */
#ifndef DECODER_PERF_FIELDS_TRACEFS_H
#define DECODER_PERF_FIELDS_TRACEFS_H

#include "decoder/perf/fields/tracepoints.h"

/* What the formats of one recording share. */
struct tracefs {
    bool is_big_endian;
    uint32_t long_size;
    GStringChunk *texts; /* keeps the tracepoints' strings */
    GRegex *field_line;
};

void tracefs_init(struct tracefs *tracefs);
void tracefs_finish(struct tracefs *tracefs);

/* NULL if the text does not even give a name and an id. */
struct tracepoint *tracefs_parse(const struct tracefs *tracefs, const char *system,
                                 const uint8_t *text, size_t size);
void tracefs_free_tracepoint(void *tracepoint);

#endif
