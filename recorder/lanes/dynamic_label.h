/* Puts a run-time label together in place, in the free part of the lane's string extent, a word
 * at a time. If the extent has the same bytes already, they are not kept. A label that is long
 * or has bad bytes is left to string_writer.h. */
#ifndef MMREC_LANES_DYNAMIC_LABEL_H
#define MMREC_LANES_DYNAMIC_LABEL_H

#include "recorder/format/decimal.h"
#include "recorder/lanes/string_writer.h"

enum {
    MMREC_LABEL_ROOM = 256,                         /* a label of about this length always fits */
    MMREC_LABEL_MARGIN = 1 + MMREC_DIGIT_LIMIT + 1, /* a separator, a number, the end mark */
    MMREC_LABEL_OFFSET_BITS = 18,
};
_Static_assert(MMREC_PAGE_SIZE <= 1 << MMREC_LABEL_OFFSET_BITS, "a hint holds any offset");

struct mmrec_dynamic_label {
    unsigned char *start;
    size_t size;
    size_t limit;
    uint64_t hash;
    uint64_t refusal; /* not 0 if this is a case for string_writer.h */
};

/* The lane is entered. False means that no string can be stored now. */
static inline bool mmrec_dynamic_label_init(struct mmrec_dynamic_label *dynamic_label,
                                            struct mmrec_lane *lane)
{
    struct mmrec_cursor *cursor = &lane->cursors[MM_STREAM_STRINGS];
    if (MMREC_UNLIKELY(!mmrec_cursor_has_room(cursor, MMREC_LABEL_ROOM)) &&
        !mmrec_lane_advance(lane, cursor))
        return false;
    uint32_t room = cursor->capacity - cursor->filled;
    *dynamic_label = (struct mmrec_dynamic_label){
        .start = cursor->payload + cursor->filled,
        .limit = (room < MMREC_PIECE_SIZE ? room : MMREC_PIECE_SIZE) - MMREC_LABEL_MARGIN,
    };
    return true;
}

static inline uint64_t mmrec_zero_bytes(uint64_t word)
{
    return (word - MMREC_EVERY_BYTE) & ~word & MMREC_EVERY_BYTE * 0x80;
}

static inline void mmrec_dynamic_label_mix(struct mmrec_dynamic_label *dynamic_label, uint64_t word)
{
    dynamic_label->hash =
        (dynamic_label->hash ^ dynamic_label->hash >> 32 ^ word) * UINT64_C(0x9E3779B97F4A7C15);
}

static inline void mmrec_dynamic_label_copy(struct mmrec_dynamic_label *dynamic_label,
                                            const char *field, size_t at, size_t width)
{
    _Static_assert(MM_STRING_REFERENCE == 0xFE && MM_STRING_END == 0xFF, "they differ in one bit");
    uint64_t word = 0;
    memcpy(&word, field + at, width);
    memcpy(dynamic_label->start + dynamic_label->size + at, &word, width);
    dynamic_label->refusal |= mmrec_zero_bytes(word ^ MMREC_EVERY_BYTE * MM_ARGUMENT_SEPARATOR) |
                              mmrec_zero_bytes(~(word | MMREC_EVERY_BYTE));
    mmrec_dynamic_label_mix(dynamic_label, word);
}

/* Every field is followed by a separator, and the last one's becomes the end mark. */
__attribute__((always_inline)) static inline void
mmrec_dynamic_label_add_field(struct mmrec_dynamic_label *dynamic_label, const char *field)
{
    size_t length = field ? strnlen(field, MMREC_PIECE_SIZE) : 0;
    if (MMREC_UNLIKELY(!field || dynamic_label->size + length > dynamic_label->limit)) {
        dynamic_label->refusal = 1;
        return;
    }
    /* The last copy overlaps the one before, so that nothing past the field is read. */
    if (length >= 8) {
        for (size_t at = 0; at < length - 8; at += 8)
            mmrec_dynamic_label_copy(dynamic_label, field, at, 8);
        mmrec_dynamic_label_copy(dynamic_label, field, length - 8, 8);
    } else if (length >= 4) {
        mmrec_dynamic_label_copy(dynamic_label, field, 0, 4);
        mmrec_dynamic_label_copy(dynamic_label, field, length - 4, 4);
    } else {
        for (size_t at = 0; at < length; at++)
            mmrec_dynamic_label_copy(dynamic_label, field, at, 1);
    }
    dynamic_label->size += length;
    dynamic_label->start[dynamic_label->size++] = MM_ARGUMENT_SEPARATOR;
}

/* As the last field. */
static inline void mmrec_dynamic_label_add_number(struct mmrec_dynamic_label *dynamic_label,
                                                  int64_t number)
{
    char *start = (char *)dynamic_label->start;
    dynamic_label->size =
        (size_t)(mmrec_put_signed(start + dynamic_label->size, number) - start) + 1;
    mmrec_dynamic_label_mix(dynamic_label, (uint64_t)number);
}

/* The id of a label that has a field and no refusal. A hint says where in the extent bytes with
 * this hash were put. It may be of any age, since it is checked against the bytes. */
static inline mmrec_string
mmrec_dynamic_label_intern(const struct mmrec_dynamic_label *dynamic_label, struct mmrec_lane *lane)
{
    const uint32_t offset_mask = (UINT32_C(1) << MMREC_LABEL_OFFSET_BITS) - 1;
    struct mmrec_cursor *cursor = &lane->cursors[MM_STREAM_STRINGS];
    uint32_t *hint =
        &lane->dynamic_label_hints[dynamic_label->hash >> (64 - MMREC_LABEL_HINT_BITS)];
    uint32_t tag = (uint32_t)(dynamic_label->hash >> 16) & ~offset_mask;
    uint32_t size = (uint32_t)dynamic_label->size;
    uint32_t offset = *hint ^ tag;
    dynamic_label->start[size - 1] = MM_STRING_END;
    if (offset > offset_mask || offset + size > cursor->filled ||
        memcmp(cursor->payload + offset, dynamic_label->start, size) != 0) {
        offset = cursor->filled;
        *hint = tag | offset;
        mmrec_cursor_commit(cursor, offset + size);
    }
    return mmrec_cursor_string_id(cursor, offset);
}

#endif
