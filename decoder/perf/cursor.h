/* Takes numbers and text from untrusted bytes of either byte order. Past the end it gives zeros and
 * remembers that, so one check after a whole structure is enough. */
#ifndef DECODER_PERF_CURSOR_H
#define DECODER_PERF_CURSOR_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct perf_cursor {
    const uint8_t *next;
    size_t left;
    bool is_swapped; /* the bytes are not in this machine's order */
    bool has_overrun;
};

/* An array of u64, still as the file has it. */
struct perf_words {
    const uint8_t *bytes;
    size_t count;
    bool is_swapped;
};

static inline uint64_t perf_word(const struct perf_words *words, size_t index)
{
    uint64_t word;
    memcpy(&word, words->bytes + index * sizeof word, sizeof word);
    return words->is_swapped ? GUINT64_SWAP_LE_BE(word) : word;
}

/* NULL if there are not that many. */
static inline const uint8_t *perf_take(struct perf_cursor *cursor, uint64_t size)
{
    if (size > cursor->left) {
        cursor->has_overrun = true;
        cursor->left = 0;
        return NULL;
    }
    const uint8_t *bytes = cursor->next;
    cursor->next += size;
    cursor->left -= (size_t)size;
    return bytes;
}

static inline void perf_take_into(struct perf_cursor *cursor, void *into, size_t size)
{
    const uint8_t *bytes = perf_take(cursor, size);
    if (bytes)
        memcpy(into, bytes, size);
}

static inline uint16_t perf_take_u16(struct perf_cursor *cursor)
{
    uint16_t number = 0;
    perf_take_into(cursor, &number, sizeof number);
    return cursor->is_swapped ? GUINT16_SWAP_LE_BE(number) : number;
}

static inline uint32_t perf_take_u32(struct perf_cursor *cursor)
{
    uint32_t number = 0;
    perf_take_into(cursor, &number, sizeof number);
    return cursor->is_swapped ? GUINT32_SWAP_LE_BE(number) : number;
}

static inline uint64_t perf_take_u64(struct perf_cursor *cursor)
{
    uint64_t number = 0;
    perf_take_into(cursor, &number, sizeof number);
    return cursor->is_swapped ? GUINT64_SWAP_LE_BE(number) : number;
}

/* The next `size` bytes, to be read by themselves. */
static inline struct perf_cursor perf_take_part(struct perf_cursor *cursor, uint64_t size)
{
    const uint8_t *start = cursor->next;
    const bool fits = perf_take(cursor, size) != NULL;
    return (struct perf_cursor){start, fits ? (size_t)size : 0, cursor->is_swapped, !fits};
}

/* `count` rows of `width` words each. */
static inline struct perf_words perf_take_words(struct perf_cursor *cursor, uint64_t count,
                                                unsigned width)
{
    const uint64_t size = count > UINT32_MAX ? UINT64_MAX : count * width * sizeof(uint64_t);
    const struct perf_cursor part = perf_take_part(cursor, size);
    return (struct perf_words){part.next, part.left / sizeof(uint64_t), part.is_swapped};
}

/* All that is left, as text that ends with a NUL and perhaps padding. */
static inline const char *perf_take_text(struct perf_cursor *cursor)
{
    const bool is_ended = cursor->left && memchr(cursor->next, 0, cursor->left);
    const uint8_t *text = perf_take(cursor, is_ended ? cursor->left : UINT64_MAX);
    return text ? (const char *)text : "";
}

#endif
