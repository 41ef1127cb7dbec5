/* Reads the stacks and locations that samples and waits name, into the profile's stack entries. */
#ifndef DECODER_MM_STACKS_H
#define DECODER_MM_STACKS_H

#include "decoder/mm/labels.h"

struct mm_stacks;

struct mm_stacks *mm_stacks_create(struct mm_labels *labels);
/* Frees the locations that the profile's stack entries point to. Accepts NULL. */
void mm_stacks_destroy(struct mm_stacks *stacks);

/* The innermost entry of the stack with that string id, and never NO_STACK. A stack or location
 * that is damaged reads as one unknown frame. Breaking a limit sets profile->error. */
uint32_t mm_stacks_find(struct mm_stacks *stacks, uint64_t id);

/* The parts of those, for exact counts. */

/* The arguments of profile_push_location(). They last as long as `stacks`. */
struct mm_place {
    const struct location *location;
    const uint32_t *labels;
};

struct mm_place mm_stacks_find_place(struct mm_stacks *stacks, uint64_t location);
/* A location with only the outermost frame of that one. */
struct mm_place mm_stacks_find_function(struct mm_stacks *stacks, uint64_t location);

/* The two ids in a stack's string. */
struct mm_call {
    uint64_t caller;
    uint64_t location;
};

struct mm_call mm_stacks_read_call(struct mm_stacks *stacks, uint64_t id);
/* Call before adding stack entries. Past the file's limit it is false, and sets profile->error. */
bool mm_stacks_admit_frames(struct mm_stacks *stacks, size_t count);

#endif
