/* Puts a run-time label together in place, in the free part of the lane's string extent, a word
 * at a time. If the extent has the same bytes already, they are not kept. A label that does not
 * fit or has bad bytes is left to string_writer.h. */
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
    unsigned char *end;
    const unsigned char *limit; /* of the texts */
    uint64_t hash;
};

/* The lane is entered. False means that no string can be stored now. */
static inline bool mmrec_dynamic_label_init(struct mmrec_dynamic_label *label,
                                            struct mmrec_lane *lane)
{
    struct mmrec_cursor *cursor = &lane->cursors[MM_STREAM_STRINGS];
    if (MMREC_UNLIKELY(!mmrec_cursor_has_room(cursor, MMREC_LABEL_ROOM)) &&
        !mmrec_lane_advance(lane, cursor))
        return false;
    unsigned char *start = cursor->payload + cursor->filled;
    *label = (struct mmrec_dynamic_label){
        start, start, cursor->payload + cursor->capacity - MMREC_LABEL_MARGIN, 0};

    return true;
}

static inline uint64_t mmrec_hash_word(uint64_t hash, uint64_t word)
{
    return ((hash << 29 | hash >> 35) ^ word) * UINT64_C(0x9E3779B97F4A7C15);
}

static inline uint64_t mmrec_copy_word(unsigned char *to, const char *from, size_t at, size_t width)
{
    uint64_t word;
    uint32_t half;
    memcpy(width == sizeof word ? (void *)&word : &half, from + at, width);
    memcpy(to + at, width == sizeof word ? (void *)&word : &half, width);
    return width == sizeof word ? word : half;
}

/* Has a byte's top bit set unless all eight are printable ASCII, or DEL. */
static inline uint64_t mmrec_unusual_bytes(uint64_t word)
{
    return (word - MMREC_EVERY_BYTE * ' ') | word;
}

/* Every field is followed by a separator, and the last one's becomes the end mark. False means that
 * the field is a case for string_writer.h, and was not added. */
__attribute__((always_inline)) static inline bool
mmrec_dynamic_label_add_field(struct mmrec_dynamic_label *label, const char *field)
{
    static const char bad_bytes[] = {MM_ARGUMENT_SEPARATOR, (char)MM_STRING_REFERENCE,
                                     (char)MM_STRING_END, 0};
    if (MMREC_UNLIKELY(!field))
        return false;
    const size_t length = strlen(field);
    unsigned char *to = label->end;
    if (MMREC_UNLIKELY((ptrdiff_t)length > label->limit - to))
        return false;
    /* The last copy overlaps the one before, so that nothing past the field is read. */
    uint64_t word, hash = label->hash, unusual = 0;
    if (length >= 8) {
        for (size_t at = 0; at < length - 8; at += 8) {
            word = mmrec_copy_word(to, field, at, 8);
            hash = mmrec_hash_word(hash, word);
            unusual |= mmrec_unusual_bytes(word);
        }
        word = mmrec_copy_word(to, field, length - 8, 8);
    } else if (length >= 4) {
        word = mmrec_copy_word(to, field, 0, 4) << 32 | mmrec_copy_word(to, field, length - 4, 4);
    } else {
        word = MMREC_EVERY_BYTE * ' ';
        for (size_t at = 0; at < length; at++)
            word = word << 8 | (to[at] = (unsigned char)field[at]);
    }
    if (MMREC_UNLIKELY((unusual | mmrec_unusual_bytes(word)) & MMREC_EVERY_BYTE * 0x80) &&
        strpbrk(field, bad_bytes))
        return false;
    to[length] = MM_ARGUMENT_SEPARATOR;
    label->end = to + length + 1;
    label->hash = mmrec_hash_word(hash, word);
    return true;
}

/* Comes after the last field, if that is a text. */
static inline void mmrec_dynamic_label_end(struct mmrec_dynamic_label *label)
{
    label->end[-1] = MM_STRING_END;
}

/* Adds the last field, and the end mark. rdtsc waits for the addresses of earlier stores, so
 * neither the mark's nor the hint's depends on the digits or on the texts. */
static inline void mmrec_dynamic_label_end_with(struct mmrec_dynamic_label *label, int64_t number)
{
    _Static_assert(MM_STRING_END == 0xFF, "mmrec_put_digits() fills with it");
    label->hash = mmrec_hash_word((uint64_t)(label->end - label->start), (uint64_t)number);
    if (MMREC_LIKELY((uint64_t)number < MMREC_EIGHT_DIGITS)) {
        label->end[8] = MM_STRING_END;
        label->end =
            (unsigned char *)mmrec_put_short_number((char *)label->end, (uint32_t)number) + 1;
    } else {
        label->end = (unsigned char *)mmrec_put_signed((char *)label->end, number) + 1;
        mmrec_dynamic_label_end(label);
    }
}

/* The id of a label that has ended. A hint says where in the extent bytes with this hash were put.
 * It may be of any age, since it is checked against the bytes. */
static inline mmrec_string mmrec_dynamic_label_intern(const struct mmrec_dynamic_label *label,
                                                      struct mmrec_lane *lane)
{
    const uint32_t offset_mask = (UINT32_C(1) << MMREC_LABEL_OFFSET_BITS) - 1;
    struct mmrec_cursor *cursor = &lane->cursors[MM_STREAM_STRINGS];
    uint32_t *hint = &lane->dynamic_label_hints[label->hash >> (64 - MMREC_LABEL_HINT_BITS)];
    uint32_t tag = (uint32_t)(label->hash >> 16) & ~offset_mask;
    uint32_t size = (uint32_t)(label->end - label->start);
    uint32_t offset = *hint ^ tag;
    if ((uint64_t)offset + size > cursor->filled ||
        memcmp(cursor->payload + offset, label->start, size) != 0) {
        offset = cursor->filled;
        *hint = tag | offset;
        mmrec_cursor_commit(cursor, offset + size);
    }
    return mmrec_cursor_string_id(cursor, offset);
}

#endif
