/* How far a mistyped word is from a name, for "did you mean" suggestions. */
#ifndef DECODER_BASE_EDIT_DISTANCE_H
#define DECODER_BASE_EDIT_DISTANCE_H

#include <stddef.h>

enum {
    EDIT_DISTANCE_LONGEST_WORD = 64 /* the rest of a longer word is ignored */
};

enum edit_target {
    EDIT_TO_WHOLE_NAME,
    EDIT_TO_PART_OF_NAME,
};

/* The fewest letters to add, drop, change or swap with a neighbour in `word` to reach the target.
 * `word` is in lower case, and the case of `name` is ignored. */
size_t edit_distance(const char *word, const char *name, enum edit_target target);

#endif
