/* Turns string ids into text, following references. The string stream can be most of a file, so it
 * is read on demand through a cache of blocks. */
#ifndef DECODER_MM_STRINGS_H
#define DECODER_MM_STRINGS_H

#include "decoder/base/word.h"
#include "decoder/mm/index.h"

#define MM_UNKNOWN_TEXT "<unknown>"

struct mm_strings {
    struct mm_file *file;
    GString *text;   /* the latest expansion: bytes as stored, perhaps not UTF-8 */
    GArray *returns; /* where to go on after each reference that is being followed */

    uint8_t *blocks;
    uint64_t *block_numbers; /* plus 1, so that 0 is an empty slot */
    size_t slots;
    uint64_t missed_block; /* the latest */
    uint64_t sweep_block;  /* the one after those that were last read ahead */

    /* The halves of each virtual id's offset plus 1. Loaded on first need: labels have a table of
     * their own, so most summaries never ask. */
    struct mm_id_table low_offsets;
    struct mm_id_table high_offsets;
    bool has_offsets;

    uint64_t effort_owed; /* what expansions took beyond their allowances */
    uint64_t kept_size;   /* of the names that stay in memory */
};

enum mm_expansion {
    MM_EXPAND_ALL,
    MM_EXPAND_LABEL, /* up to the first argument */
    /* For a string that may never be used: these two give up, with no error or warning, on
     * damage, on a virtual id, and on long text. */
    MM_EXPAND_LABEL_IF_EASY,
    MM_EXPAND_ALL_IF_EASY,
};

void mm_strings_init(struct mm_strings *strings, struct mm_file *file);
/* Accepts strings that are all zero. */
void mm_strings_finish(struct mm_strings *strings);

/* Lets the cache grow to a share of the file, for a caller that will read strings all over it. */
void mm_strings_widen_cache(struct mm_strings *strings);

/* The bytes from offset to the end of its block, or NULL. They last until the next call. */
const uint8_t *mm_strings_peek(struct mm_strings *strings, uint64_t offset, size_t *available);

/* Copies bytes of the stream. False if they are not all there. */
bool mm_strings_copy(struct mm_strings *strings, uint64_t offset, uint8_t *bytes, size_t size);

/* Sets strings->text. A string that the file lacks becomes a placeholder and marks it damaged.
 * False, with profile->error set, for a string that breaks a limit. */
bool mm_strings_expand(struct mm_strings *strings, uint64_t id, enum mm_expansion expansion);

/* The same for a label, a kind or a thread's name, which is made valid UTF-8. Many ids can lead to
 * one long text, so its length counts against the file's limit on effort. */
bool mm_strings_expand_name(struct mm_strings *strings, uint64_t id, enum mm_expansion expansion);
/* Counts the latest expansion as kept in memory. Past the file's limit, sets profile->error. */
void mm_strings_note_kept(struct mm_strings *strings);

/* How many of `size` bytes come before a reference, the string's end, or `separator`. */
static inline size_t mm_text_length(const uint8_t *bytes, size_t size, uint8_t separator)
{
    size_t length = 0;
    for (; length + WORD_SIZE <= size; length += WORD_SIZE) {
        const uint64_t word = word_load(bytes + length);
        if (word_has_high_byte(word) || word_has_byte(word, separator))
            break;
    }
    while (length < size && bytes[length] < MM_STRING_REFERENCE && bytes[length] != separator)
        length++;
    return length;
}

/* The direct id of an offset from the index, however large that is. */
static inline uint64_t mm_direct_id(uint64_t offset)
{
    return MM_FIRST_DIRECT_ID + MIN(offset, (uint64_t)INT64_MAX);
}

#endif
