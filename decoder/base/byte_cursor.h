/* Takes numbers and text from untrusted bytes of either byte order. A cursor that has overrun its
 * end gives only NULL, 0 and "", so one check after a whole structure is enough. */
#ifndef DECODER_BASE_BYTE_CURSOR_H
#define DECODER_BASE_BYTE_CURSOR_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct cursor {
    const uint8_t *next;
    size_t left;
    bool is_big_endian;
    bool has_overrun;
};

/* An array of u64, still as the file has it. */
struct words {
    const uint8_t *bytes;
    size_t count;
    bool is_big_endian;
};

static inline uint64_t words_at(const struct words *words, size_t index)
{
    uint64_t word;
    memcpy(&word, words->bytes + index * sizeof word, sizeof word);
    return words->is_big_endian ? GUINT64_FROM_BE(word) : GUINT64_FROM_LE(word);
}

/* `size` is at most 8. */
static inline uint64_t number_at(const uint8_t *bytes, size_t size, bool is_big_endian)
{
    uint64_t number = 0;
    for (size_t i = 0; i < size; i++)
        number = number << 8 | bytes[is_big_endian ? i : size - 1 - i];
    return number;
}

/* `size` is from 1 to 8. */
static inline uint64_t extend_sign(uint64_t number, size_t size)
{
    const uint64_t sign = UINT64_C(1) << ((8 * size - 1) & 63);
    return (number ^ sign) - sign;
}

/* NULL if fewer than `size` bytes are left. */
static inline const uint8_t *cursor_take(struct cursor *cursor, uint64_t size)
{
    if (size > cursor->left || cursor->has_overrun) {
        cursor->has_overrun = true;
        cursor->left = 0;
        return NULL;
    }
    const uint8_t *bytes = cursor->next;
    cursor->next = size ? bytes + size : bytes;
    cursor->left -= (size_t)size;
    return bytes;
}

static inline void cursor_take_into(struct cursor *cursor, void *into, size_t size)
{
    const uint8_t *bytes = cursor_take(cursor, size);
    if (bytes)
        memcpy(into, bytes, size);
}

/* `size` is at most 8. */
static inline uint64_t cursor_take_number(struct cursor *cursor, size_t size)
{
    const uint8_t *bytes = cursor_take(cursor, size);
    return bytes ? number_at(bytes, size, cursor->is_big_endian) : 0;
}

static inline uint8_t cursor_take_u8(struct cursor *cursor)
{
    return (uint8_t)cursor_take_number(cursor, 1);
}

static inline uint16_t cursor_take_u16(struct cursor *cursor)
{
    return (uint16_t)cursor_take_number(cursor, 2);
}

static inline uint32_t cursor_take_u32(struct cursor *cursor)
{
    uint32_t number = 0;
    cursor_take_into(cursor, &number, sizeof number);
    return cursor->is_big_endian ? GUINT32_FROM_BE(number) : GUINT32_FROM_LE(number);
}

static inline uint64_t cursor_take_u64(struct cursor *cursor)
{
    uint64_t number = 0;
    cursor_take_into(cursor, &number, sizeof number);
    return cursor->is_big_endian ? GUINT64_FROM_BE(number) : GUINT64_FROM_LE(number);
}

/* The next `size` bytes, to be read by themselves. */
static inline struct cursor cursor_take_part(struct cursor *cursor, uint64_t size)
{
    const uint8_t *start = cursor->next;
    const bool fits = cursor_take(cursor, size) != NULL;
    return (struct cursor){start, fits ? (size_t)size : 0, cursor->is_big_endian, !fits};
}

/* `count` rows of `width` words each. */
static inline struct words cursor_take_words(struct cursor *cursor, uint64_t count, unsigned width)
{
    const uint64_t size = count > UINT32_MAX ? UINT64_MAX : count * width * sizeof(uint64_t);
    const struct cursor part = cursor_take_part(cursor, size);
    return (struct words){part.next, part.left / sizeof(uint64_t), part.is_big_endian};
}

/* Seven bits to a byte, the lowest first: DWARF's ULEB128. */
static inline uint64_t cursor_take_varint(struct cursor *cursor)
{
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        const uint8_t byte = cursor_take_u8(cursor);
        number |= (uint64_t)(byte & 0x7F) << shift;
        if (!(byte & 0x80))
            break;
    }
    return number;
}

/* Text and its NUL. */
static inline const char *cursor_take_text(struct cursor *cursor)
{
    const size_t length = cursor->left ? strnlen((const char *)cursor->next, cursor->left) : 0;
    const uint8_t *text = cursor_take(cursor, length + 1);
    return text ? (const char *)text : "";
}

#endif
