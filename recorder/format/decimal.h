/* Writes numbers in decimal, for the paths where snprintf would take longer than all the rest. Each
 * function returns the end of what it wrote. */
#ifndef MMREC_FORMAT_DECIMAL_H
#define MMREC_FORMAT_DECIMAL_H

#include "recorder/format/event.h"

#define MMREC_EVERY_BYTE UINT64_C(0x0101010101010101)

enum {
    MMREC_DIGIT_LIMIT = 20,
    MMREC_EIGHT_DIGITS = 100000000
};

/* The eight digits of a number below 10^8, the first in the lowest byte, as values from 0 to 9.
 * Each step halves every group of digits at once, dividing by multiplying. */
static inline uint64_t mmrec_split_digits(uint32_t number)
{
    const uint64_t fours = number / 10000 | (uint64_t)(number % 10000) << 32;
    const uint64_t hundreds = (fours * 10486 >> 20) & UINT64_C(0x0000007F0000007F);
    const uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    const uint64_t tens = (twos * 103 >> 10) & UINT64_C(0x000F000F000F000F);
    return tens | (twos - 10 * tens) << 8;
}

/* Writes the last `count` of those digits, and 0xFF to the rest of eight bytes. */
static inline char *mmrec_put_digits(char *at, uint64_t digits, unsigned count)
{
    mmrec_put64((unsigned char *)at, ~((digits ^ ~(MMREC_EVERY_BYTE * '0')) >> 8 * (8 - count)));
    return at + count;
}

static inline char *mmrec_put_short_number(char *at, uint32_t number)
{
    const uint64_t digits = mmrec_split_digits(number);
    return mmrec_put_digits(at, digits,
                            8 - (unsigned)__builtin_ctzll(digits | UINT64_C(1) << 56) / 8);
}

/* Needs room for MMREC_DIGIT_LIMIT bytes. */
static inline char *mmrec_put_number(char *at, uint64_t number)
{
    if (number < MMREC_EIGHT_DIGITS)
        return mmrec_put_short_number(at, (uint32_t)number);
    const uint64_t upper = number / MMREC_EIGHT_DIGITS;
    if (upper < MMREC_EIGHT_DIGITS) {
        at = mmrec_put_short_number(at, (uint32_t)upper);
    } else {
        at = mmrec_put_short_number(at, (uint32_t)(upper / MMREC_EIGHT_DIGITS));
        at = mmrec_put_digits(at, mmrec_split_digits((uint32_t)(upper % MMREC_EIGHT_DIGITS)), 8);
    }
    return mmrec_put_digits(at, mmrec_split_digits((uint32_t)(number % MMREC_EIGHT_DIGITS)), 8);
}

/* Needs no more room, since the magnitude has a digit less. */
static inline char *mmrec_put_signed(char *at, int64_t number)
{
    *at = '-';
    return mmrec_put_number(at + (number < 0), number < 0 ? -(uint64_t)number : (uint64_t)number);
}

#endif
