/* Stores strings through a lane. */
#ifndef MMREC_LANES_STRING_WRITER_H
#define MMREC_LANES_STRING_WRITER_H

#include "recorder/lanes/lane.h"

enum {
    MMREC_LONGEST_STRING = 1 << 20,
    MMREC_LONGEST_CHARACTER = 4,
    /* Like the format's own two marks it is never UTF-8, so readers show U+FFFD for it. */
    MMREC_BAD_BYTE = 0xFD,
};

/* A string being put together in a lane's piece, for which the caller's stack may have no room. */
struct mmrec_string_writer {
    struct mmrec_lane *lane; /* NULL if none could be had */
    size_t total;
    uint32_t size;
    bool failed;
};

/* lane is the thread's own. A caller that has not entered it stores through a shared lane, which
 * stays locked until mmrec_string_writer_store. */
void mmrec_string_writer_init(struct mmrec_string_writer *text, struct mmrec_lane *lane,
                              bool entered);

/* Adds bytes that may include argument separators. */
void mmrec_string_writer_add(struct mmrec_string_writer *text, const char *bytes, size_t length);
/* Adds a label or an argument, in which a separator is just a bad character. NULL reads "(null)".
 */
void mmrec_string_writer_add_field(struct mmrec_string_writer *text, const char *field);
void mmrec_string_writer_add_separator(struct mmrec_string_writer *text);
void mmrec_string_writer_add_reference(struct mmrec_string_writer *text, mmrec_string id);

/* Ends the text. Returns the string's id, or MMREC_NO_STRING. */
mmrec_string mmrec_string_writer_store(struct mmrec_string_writer *text);

/* Stores a lone label. */
mmrec_string mmrec_string_writer_store_field(struct mmrec_lane *lane, bool entered,
                                             const char *field);

/* How much of bytes fits in limit without splitting a character, which readers could not join. */
static inline size_t mmrec_fitting_length(const unsigned char *bytes, size_t length, size_t limit)
{
    if (length <= limit)
        return length;
    for (int i = 1; i < MMREC_LONGEST_CHARACTER && limit && (bytes[limit] & 0xC0) == 0x80; i++)
        limit--;
    return limit;
}

/* Whether an id is virtual, or lies in the part of the string stream that is reserved. */
static inline bool mmrec_string_is_valid(const struct mmrec_profiler *profiler, mmrec_string id)
{
    mmrec_frontier frontier =
        atomic_load_explicit(&profiler->store.header->frontier, memory_order_relaxed);
    return id <= MM_LAST_VIRTUAL_ID || id - MM_FIRST_DIRECT_ID < mmrec_frontier_strings(frontier);
}

#endif
