/* The hash of the hand-written tables on per-event paths. */
#ifndef DECODER_BASE_HASH_H
#define DECODER_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>

/* Fibonacci hashing: spreads keys, also evenly spaced ones, over 2^bits slots. */
static inline size_t hash_to_bits(uint64_t key, unsigned bits)
{
    return (size_t)(key * UINT64_C(0x9E3779B97F4A7C15) >> (64 - bits));
}

#endif
