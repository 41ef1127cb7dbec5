/* EventHeader: user_events whose payloads carry their own name and the types of their fields. */
#ifndef DECODER_PERF_FIELDS_EVENTHEADER_H
#define DECODER_PERF_FIELDS_EVENTHEADER_H

#include "decoder/base/byte_cursor.h"
#include "decoder/perf/fields/tracepoints.h"

enum {
    EVENTHEADER_ACTIVITY_START = 1, /* opcodes */
    EVENTHEADER_ACTIVITY_STOP = 2,
    EVENTHEADER_ID_SIZE = 16,
};

/* Its pointers lead into the payload and the tracepoint. */
struct eventheader {
    const struct tracepoint *tracepoint; /* has the provider and the keyword */
    const char *name;                    /* any bytes, attributes too; see eventheader_label() */
    uint8_t version;
    uint16_t id;
    uint16_t tag;
    uint8_t opcode;
    uint8_t level;
    const uint8_t *activity;         /* EVENTHEADER_ID_SIZE bytes, or NULL */
    const uint8_t *related_activity; /* its parent, or NULL */

    size_t size;
    struct cursor definitions;
    struct cursor values;
};

/* Sets is_eventheader and what goes with it. */
void eventheader_recognise(struct tracepoint *tracepoint, GStringChunk *texts);

/* Reads all but the fields, and allocates nothing. The tracepoint `is_eventheader`. */
bool eventheader_read(const struct tracepoint *tracepoint, const uint8_t *payload, size_t size,
                      struct eventheader *header, GError **error);
/* "Provider:Name", in valid UTF-8 and without attributes. The caller frees it. */
char *eventheader_label(const struct eventheader *header);

/* Adds the fields, as tracepoint_decode() does. */
bool eventheader_decode(const struct eventheader *header, struct data *data, GError **error);
/* Adds what the header says: provider, name, level, activity, attributes and the like. */
void eventheader_describe(const struct eventheader *header, struct data *data);

#endif
