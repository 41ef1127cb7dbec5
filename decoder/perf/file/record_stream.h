/* Cuts the data of a perf.data file into records, in file order, and unpacks compressed ones. */
#ifndef DECODER_PERF_FILE_RECORD_STREAM_H
#define DECODER_PERF_FILE_RECORD_STREAM_H

#include "decoder/perf/file/header.h"

struct perf_raw_record {
    uint64_t offset; /* in the file; for a compressed one, that of the record that ends it */
    const uint8_t *body;
    uint32_t type;
    uint16_t misc;
    uint16_t body_size;
};

/* The bytes from `start` to `end` are still to be cut up. */
struct perf_window {
    uint8_t *bytes;
    size_t start, end;
};

struct perf_record_stream {
    struct perf_file *file;
    struct perf_window plain;
    uint64_t offset; /* of plain.start */
    bool has_ended;
    GError *error;

    /* All the compressed records together are one zstd stream. */
    struct ZSTD_DCtx_s *unpacker;
    struct cursor packed; /* what is left of the latest, in `plain` */
    uint64_t packed_offset;
    bool may_unpack_more;
    struct perf_window unpacked;
    uint64_t allowance; /* how much more may be unpacked */
};

void perf_record_stream_init(struct perf_record_stream *stream, struct perf_file *file);
/* False if the file could not be read. Damage only ends the stream: see file.why_incomplete. */
bool perf_record_stream_finish(struct perf_record_stream *stream, GError **error);

/* The record's body lasts until the next call. */
bool perf_record_stream_next(struct perf_record_stream *stream, struct perf_raw_record *record);

static inline struct cursor perf_raw_body(const struct perf_file *file,
                                          const struct perf_raw_record *record)
{
    return (struct cursor){record->body, record->body_size, file->is_big_endian, false};
}

#endif
