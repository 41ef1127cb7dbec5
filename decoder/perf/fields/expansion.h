/* Bounds what one payload decodes to. Fields can overlap, and an array of structs repeats its
 * members' names, so a few bytes could otherwise ask for gigabytes. */
#ifndef DECODER_PERF_FIELDS_EXPANSION_H
#define DECODER_PERF_FIELDS_EXPANSION_H

#include "decoder/model/data.h"

enum {
    EXPANSION_LIMIT = 256
};

/* The weight that `data` may reach by decoding `size` more bytes. */
static inline size_t expansion_allowance(const struct data *data, size_t size)
{
    return data->weight + EXPANSION_LIMIT * size;
}

static inline bool expansion_check(const struct data *data, size_t allowance, GError **error)
{
    return data->weight <= allowance ||
           FAIL(error, ERROR_UNSUPPORTED, "it expands to more than %d times its size",
                EXPANSION_LIMIT);
}

#endif
