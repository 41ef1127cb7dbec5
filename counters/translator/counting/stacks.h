/* Keeps the frames of a stack that a thread has left, for the coroutine or the forked child that
 * goes on with it. The caller holds the lock. */
#ifndef TRANSLATOR_COUNTING_STACKS_H
#define TRANSLATOR_COUNTING_STACKS_H

#include "counters/translator/counting/frames.h"

/* Notes each of a thread's frames, and returns the note of the top one. */
const struct parked_frame *stacks_park(const struct thread *thread);

/* The parked frame that goes on at `code` with a stack pointer, or NULL. */
const struct parked_frame *stacks_find(uint64_t stack, const struct extent *code);

/* Pushes a parked frame and its callers onto the root frame. They are no intervals. Returns whether
 * -f selects one of them. */
bool stacks_restore(struct thread *thread, const struct parked_frame *top);

/* Whether a frame of a region can go on at `code`, after the call of a slot. */
bool stacks_can_resume(const struct region *region, uint64_t slot, const struct extent *code);

#endif
