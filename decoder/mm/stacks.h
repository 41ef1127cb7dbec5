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

#endif
