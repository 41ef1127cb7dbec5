/* What the unwinder learns from machine code, where call frame information is not enough. */
#ifndef DECODER_SYMBOLS_UNWIND_CODE_H
#define DECODER_SYMBOLS_UNWIND_CODE_H

#include "decoder/elf/binary.h"

/* An address as its binary was linked. `binary` is NULL for code that is in no readable file. */
struct code_address {
    const struct binary *binary;
    uint64_t address;
};

/* Whether a call comes right before an address. `target` gets what it calls, or 0 if that is in a
 * register or in memory. */
bool code_follows_call(struct code_address code, uint64_t *target);

/* Whether it is aarch64's return from a signal handler, which has no call frame information. */
bool code_returns_from_signal(struct code_address code);

/* The start of the function or cold part around an address, or 0. */
uint64_t code_find_function(struct code_address code);

/* False only if the function that starts at an address surely has no tail call and no cold part, so
 * that a call of it gives a frame of its own. */
bool code_may_jump_away(struct code_address function);

/* For x86-64: how much a function has taken off the stack pointer by the time that it reaches
 * `code`, beyond the registers that it saves. False if it may have taken more, as alloca() does. */
bool code_measure_frame(struct code_address code, uint64_t *size);

#endif
