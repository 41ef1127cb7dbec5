/* Finds the caller of a leaf function that a thread of aarch64 is blocked in. */
#ifndef DECODER_SYMBOLS_UNWIND_LEAF_H
#define DECODER_SYMBOLS_UNWIND_LEAF_H

#include "decoder/symbols/unwind_step.h"

/* Sets the link register of a walk that has yet to take a step, and returns the address to show for
 * the caller. Returns 0 if the walk does not need the register, or if the caller is in doubt.
 * `most` is the greatest number of frames. */
uint64_t walk_recover_link_register(struct walk *walk, size_t most);

#endif
