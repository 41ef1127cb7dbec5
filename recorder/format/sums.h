/* Scopes that were added up by stack. The metadata's MM_FACT_SUMS is the id of the last of a chain
 * of strings. Each is packed numbers: the id of the string before it or 0, and then records. A
 * record is its type and a fixed list of numbers:
 *
 *   thread   id begin span             starts the records of a thread
 *   stack    label parent calls unfinished total cut least most early
 *   label    label                     starts the buckets of a label
 *   bucket   number calls
 *   point    label count total least most last last_time
 *
 * docs/file-format.md says what the numbers mean. */
#ifndef MMREC_FORMAT_SUMS_H
#define MMREC_FORMAT_SUMS_H

#include <stddef.h>

#include "recorder/format/format.h"

/* Profiles and side files store these numbers. */
enum mm_sum_type {
    MM_SUM_THREAD,
    MM_SUM_LABEL,
    MM_SUM_BUCKET,
    /* Stacks. Past the recorder's limit on stacks, calls add up without their callers. */
    MM_SUM_STACK,
    MM_SUM_CUT,
    MM_SUM_CUT_RECURSIVE, /* a scope of the same label was open around them */
    /* Points. */
    MM_SUM_INSTANTS,
    MM_SUM_VALUES,
    MM_SUM_COUNTS,
    MM_SUM_TYPE_COUNT
};

enum {
    MM_LONGEST_SUM_RECORD = 9, /* numbers, after the type */
    MM_LONGEST_PACKED_NUMBER = 13,
    /* Durations fall into buckets, 64 to each power of two:
     *     0 1 2 ... 127 | 128-129 ... 254-255 | 256-259 ... 508-511 | ... */
    MM_BUCKET_STEP_BITS = 6,
    MM_BUCKET_COUNT = (64 - MM_BUCKET_STEP_BITS + 1) << MM_BUCKET_STEP_BITS,
    /* The ids from here on stand for threads that share their sums. */
    MM_FIRST_SHARED_THREAD = 3 << 29,
};

#define MM_SIGN_BIT (UINT64_C(1) << 63)

/* The numbers of a record, for a function that packs one. */
#define MM_SUM_NUMBERS(...) ((const uint64_t[MM_LONGEST_SUM_RECORD]){__VA_ARGS__})

static inline size_t mm_sum_record_length(enum mm_sum_type type)
{
    static const unsigned char lengths[MM_SUM_TYPE_COUNT] = {3, 1, 2, 9, 9, 9, 7, 7, 7};
    return lengths[type];
}

static inline size_t mm_bucket_of(uint64_t value)
{
    unsigned shift =
        63 - MM_BUCKET_STEP_BITS - (unsigned)__builtin_clzll(value | 1U << MM_BUCKET_STEP_BITS);
    return ((size_t)shift << MM_BUCKET_STEP_BITS) + (size_t)(value >> shift);
}

/* Within 1/128 of all that the bucket holds. */
static inline uint64_t mm_bucket_middle(size_t bucket)
{
    size_t octave = bucket >> MM_BUCKET_STEP_BITS, shift = octave ? octave - 1 : 0;
    uint64_t least = (uint64_t)(bucket - (shift << MM_BUCKET_STEP_BITS)) << shift;
    return least + (UINT64_C(1) << shift) / 2;
}

/* Writes at most MM_LONGEST_PACKED_NUMBER characters, and returns their end. */
static inline char *mm_pack_number(char *at, uint64_t number)
{
    for (; number >= MM_PACKED_BASE; number /= MM_PACKED_BASE)
        *at++ = (char)(MM_PACKED_ZERO + MM_PACKED_BASE + number % MM_PACKED_BASE);
    *at++ = (char)(MM_PACKED_ZERO + number);
    return at;
}

/* Reads one number, and returns its end; or NULL if the text does not start with one. */
static inline const char *mm_unpack_number(const char *at, uint64_t *number)
{
    *number = 0;
    for (unsigned shift = 0; shift < 64; shift += 5) {
        uint64_t code = (uint8_t)(*at++ - MM_PACKED_ZERO), digit = code % MM_PACKED_BASE;
        if (code / MM_PACKED_BASE > 1 || digit > UINT64_MAX >> shift)
            break;
        *number |= digit << shift;
        if (code < MM_PACKED_BASE)
            return at;
    }
    return NULL;
}

#endif
