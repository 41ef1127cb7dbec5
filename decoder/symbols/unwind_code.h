/* What the unwinder learns from machine code, where call frame information is not enough. */
#ifndef DECODER_SYMBOLS_UNWIND_CODE_H
#define DECODER_SYMBOLS_UNWIND_CODE_H

#include "decoder/symbols/module_image.h"

enum {
    AARCH64_INSTRUCTION_SIZE = 4
};

/* An address as its binary was linked. `binary` is NULL for code that is in no readable file. */
struct code_address {
    const struct binary *binary;
    uint64_t address;
    struct module_image *image; /* of the binary */
};

/* Whether a call comes right before an address. `target` gets what it calls, or 0 if that is in a
 * register or in memory. */
bool code_follows_call(struct code_address code, uint64_t *target);

/* The same for a jump of aarch64 that links nothing, as a tail call is. */
bool code_follows_jump(struct code_address code, uint64_t *target);

/* Whether `code` is aarch64's return from a signal handler, which has no call frame information. */
bool code_returns_from_signal(struct code_address code);

/* Whether `code` is in the first entry of aarch64's PLT, which has pushed two registers by then. */
bool code_enters_lazy_binder(struct code_address code);

/* Whether x86-64 is about to jump through the GOT, as a stub of the PLT or a tail call does. */
bool code_jumps_through_table(struct code_address code);

/* The start of the function or cold part around an address, or 0. */
uint64_t code_find_function(struct code_address code);

/* False only if the function that starts at an address surely has no tail call and no cold part, so
 * that a call of it gives a frame of its own. */
bool code_may_jump_away(struct code_address function);

/* How much a function has taken off the stack pointer by the time that it reaches `code`: beyond
 * the registers that it saves on x86-64, and beyond its frame record on aarch64. False if it may
 * have taken more, as alloca() does. */
bool code_measure_frame(struct code_address code, uint64_t *size);

#endif
