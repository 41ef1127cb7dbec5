/* Takes numbers and strings off the front of untrusted bytes, in either byte order. */
#ifndef DECODER_PERF_FIELDS_CURSOR_H
#define DECODER_PERF_FIELDS_CURSOR_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Once it has run out, it gives only NULL, 0 and "", so one check can follow several takes. */
struct byte_cursor {
    const uint8_t *next;
    size_t left;
    bool is_big_endian;
    bool has_run_out;
};

/* `size` is at most 8. */
static inline uint64_t number_at(const uint8_t *bytes, size_t size, bool is_big_endian)
{
    uint64_t number = 0;
    for (size_t i = 0; i < size; i++)
        number = number << 8 | bytes[is_big_endian ? i : size - 1 - i];
    return number;
}

/* `size` is from 1 to 8. */
static inline uint64_t number_extend_sign(uint64_t number, size_t size)
{
    const uint64_t sign = UINT64_C(1) << ((8 * size - 1) & 63);
    return (number ^ sign) - sign;
}

static inline const uint8_t *take_bytes(struct byte_cursor *cursor, uint64_t size)
{
    cursor->has_run_out |= size > cursor->left;
    if (cursor->has_run_out)
        return NULL;
    const uint8_t *bytes = cursor->next;
    cursor->next += size;
    cursor->left -= (size_t)size;
    return bytes;
}

static inline uint64_t take_number(struct byte_cursor *cursor, size_t size)
{
    const uint8_t *bytes = take_bytes(cursor, size);
    return bytes ? number_at(bytes, size, cursor->is_big_endian) : 0;
}

static inline const char *take_string(struct byte_cursor *cursor)
{
    const size_t length = cursor->left ? strnlen((const char *)cursor->next, cursor->left) : 0;
    const uint8_t *bytes = take_bytes(cursor, length + 1);
    return bytes ? (const char *)bytes : "";
}

#endif
