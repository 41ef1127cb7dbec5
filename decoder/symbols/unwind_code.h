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

/* For x86-64: the start of the function around an address, or 0, and how much its prologue takes
 * off the stack pointer after it has saved registers. */
uint64_t code_find_prologue(struct code_address code, uint64_t *frame_size);

#endif
