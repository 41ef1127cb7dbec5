/* An extent is a range of the profile that one thread reserves, fills and has written. It is a
 * multiple of 4 KiB, as O_DIRECT wants, and valid on its own however little of it is filled:
 *
 *     | page header | payload ............ | padding: 15 or 16 index pages, 91 bytes or more |
 *
 * The format has no padding of its own, but index entries for MM_INVALID_ID mean nothing, and
 * splitting one of them over several pages reaches any length.
 *
 * A string extent's payload is always whole, since ids are offsets into the string stream. It
 * starts with its own offset in that stream, for recovery. */
#ifndef MMREC_FORMAT_EXTENT_H
#define MMREC_FORMAT_EXTENT_H

#include "recorder/format/event.h"

enum {
    MMREC_BLOCK_SIZE = 4096,
    MMREC_PAGE_SIZE = 256 * 1024, /* the largest extent */
    MMREC_EXTENT_OVERHEAD = 96,
    MMREC_INDEX_ENTRY_SIZE = 16,
    MMREC_STRING_PREAMBLE = 8,
};

/* How far the profile is reserved, in one word so that one atomic operation moves both ends:
 * blocks of the file in the high half, and 32-byte units of the string stream in the low half. */
typedef uint64_t mmrec_frontier;

enum {
    MMREC_STRING_UNIT = 32
};

#define MMREC_LARGEST_PROFILE (UINT64_C(1) << 40)
#define MMREC_LARGEST_STRING_STREAM (UINT64_C(1) << 36)

static inline mmrec_frontier mmrec_frontier_at(uint64_t file, uint64_t strings)
{
    return file / MMREC_BLOCK_SIZE << 32 | strings / MMREC_STRING_UNIT;
}

static inline uint64_t mmrec_frontier_file(mmrec_frontier frontier)
{
    return (frontier >> 32) * MMREC_BLOCK_SIZE;
}

static inline uint64_t mmrec_frontier_strings(mmrec_frontier frontier)
{
    return (frontier & UINT32_MAX) * MMREC_STRING_UNIT;
}

static inline void mmrec_page_header_encode(unsigned char *at, enum mm_stream stream, size_t size)
{
    at[0] = (unsigned char)stream;
    mmrec_put32(at + 1, (uint32_t)size);
}

/* Fills size bytes with padding. Any size from 81 up works, and so does 41. */
void mmrec_extent_pad(unsigned char *at, size_t size);

/* Makes valid pages of an extent that has filled bytes of payload in place. */
void mmrec_extent_seal(unsigned char *extent, size_t size, enum mm_stream stream, size_t filled);

#endif
