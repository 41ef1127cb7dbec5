/* The tracepoints that a recording describes, and the fields of their events. A payload is the raw
 * data of a sample, from common_type on, and is never trusted. Once loaded, a set may be read from
 * several threads; different sets may be loaded at the same time. */
#ifndef DECODER_PERF_FIELDS_TRACEPOINTS_H
#define DECODER_PERF_FIELDS_TRACEPOINTS_H

#include "decoder/model/data.h"

enum field_place {
    PLACE_FIXED,
    PLACE_REST,     /* from its offset to the end of the payload */
    PLACE_ABSOLUTE, /* __data_loc: it holds a length, and an offset from the payload's start */
    PLACE_RELATIVE, /* __rel_loc: likewise, from its own end */
};

enum field_shape {
    SHAPE_NUMBER,
    SHAPE_NUMBERS,
    SHAPE_STRING,
    SHAPE_BYTES,
};

struct tracepoint_field {
    const char *name;
    uint32_t offset;
    uint32_t size;
    uint32_t number_size;
    enum field_place place;
    enum field_shape shape;
    enum datum_type number_type;
    bool is_big_endian;
};

/* Its strings are valid UTF-8. */
struct tracepoint {
    uint64_t id; /* the `config` of an event whose type is PERF_TYPE_TRACEPOINT */
    const char *system;
    const char *name;
    const char *problem; /* why its fields are unknown, or NULL */
    struct tracepoint_field *fields;
    size_t field_count;
    size_t common_count; /* of the first fields, which every tracepoint has */

    bool is_eventheader;  /* see eventheader.h */
    const char *provider; /* these come from the name of such a tracepoint */
    const char *options;
    uint64_t keyword;
};

struct tracepoints *tracepoints_create(void);
void tracepoints_destroy(struct tracepoints *tracepoints);

/* Adds the formats in perf's tracing data, whose bytes are not kept. If the block is damaged it
 * fails, and those before the damage stay. One bad format is no failure: see `problem`. */
bool tracepoints_load(struct tracepoints *tracepoints, const uint8_t *bytes, size_t size,
                      GError **error);
/* NULL for an unknown id. The tracepoint lives as long as the set. */
const struct tracepoint *tracepoints_find(const struct tracepoints *tracepoints, uint64_t id);

/* NULL for an unknown name, or if `tracepoint` is NULL. Look a field up once, and read it for each
 * event. */
const struct tracepoint_field *tracepoint_find_field(const struct tracepoint *tracepoint,
                                                     const char *name);
/* These fail if the field is NULL, is of another shape, or lies outside the payload. */
bool tracepoint_read_number(const struct tracepoint_field *field, const uint8_t *payload,
                            size_t size, int64_t *number);
/* The text is within the payload: it may be any bytes, and no NUL need follow it. */
bool tracepoint_read_text(const struct tracepoint_field *field, const uint8_t *payload, size_t size,
                          const char **text, size_t *length);

/* Adds the event's own fields to `data`, from which data_as_arguments() makes "name=value"
 * strings. On failure, those before the fault are there, and the error gives just the cause. */
bool tracepoint_decode(const struct tracepoint *tracepoint, const uint8_t *payload, size_t size,
                       struct data *data, GError **error);

/* Bounds what one payload decodes to. Fields can overlap, and an array of structs repeats its
 * members' names, so a few bytes could otherwise ask for gigabytes. */
enum {
    EXPANSION_LIMIT = 256
};

/* The weight that `data` may reach by decoding `size` more bytes. */
static inline size_t expansion_allowance(const struct data *data, size_t size)
{
    return data->weight + EXPANSION_LIMIT * size;
}

static inline bool expansion_check(const struct data *data, size_t allowance, GError **error)
{
    return data->weight <= allowance ||
           FAIL(error, ERROR_UNSUPPORTED, "it expands to more than %d times its size",
                EXPANSION_LIMIT);
}

#endif
