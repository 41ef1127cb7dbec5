/* Tests eight bytes of text at once, for the scans that are made for every event. */
#ifndef DECODER_BASE_WORD_H
#define DECODER_BASE_WORD_H

#include <stdint.h>
#include <string.h>

#define WORD_SIZE sizeof(uint64_t)
#define WORD_ONES UINT64_C(0x0101010101010101)
#define WORD_HIGH_BITS (WORD_ONES * 0x80)

static inline uint64_t word_load(const void *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

/* Each of these is 0 for no, so that several can be joined without a branch. */
static inline uint64_t word_has_high_byte(uint64_t word)
{
    return word & WORD_HIGH_BITS;
}

/* `limit` is at most 128. */
static inline uint64_t word_has_byte_below(uint64_t word, uint8_t limit)
{
    return (word - WORD_ONES * limit) & ~word & WORD_HIGH_BITS;
}

static inline uint64_t word_has_byte(uint64_t word, uint8_t byte)
{
    return word_has_byte_below(word ^ WORD_ONES * byte, 1);
}

#endif
