/* The definitions of an EventHeader event's fields, and the values that they stand for. */
#ifndef DECODER_PERF_FIELDS_EVENTHEADER_TYPES_H
#define DECODER_PERF_FIELDS_EVENTHEADER_TYPES_H

#include "decoder/base/byte_cursor.h"
#include "decoder/model/data.h"

/* How to find the end of a value. Each run of three is for units of 1, 2 and 4 bytes. */
enum encoding {
    ENCODING_STRUCT = 1,
    ENCODING_VALUE8 = 2,
    ENCODING_VALUE128 = 6,
    ENCODING_TERMINATED8 = 7,
    ENCODING_COUNTED8 = 10,
    ENCODING_BINARY = 13,
};

struct definition {
    const char *name;
    const char *attributes; /* as stored: "" or ";key=value..." */
    uint8_t encoding;
    uint8_t format; /* how to show a value; for a struct, how many members follow */
    uint16_t tag;
    bool is_array;
    uint16_t count; /* of a fixed array; 0 if the payload gives it */
    unsigned end;   /* the index after its members, and theirs */
};

/* Takes one value that is not a struct off the cursor. Adds nothing if that runs out. */
void eventheader_add_value(struct data *data, const char *name, const struct definition *definition,
                           struct cursor *cursor);
void eventheader_add_uuid(struct data *data, const char *name, const uint8_t *bytes);

#endif
