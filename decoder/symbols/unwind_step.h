/* One step of the unwinder, from a frame to its caller. */
#ifndef DECODER_SYMBOLS_UNWIND_STEP_H
#define DECODER_SYMBOLS_UNWIND_STEP_H

#include "decoder/symbols/address_space.h"
#include "decoder/symbols/module.h"
#include "decoder/symbols/unwind_code.h"

enum {
    LINK_REGISTER = 30, /* of aarch64 */
    LARGEST_SEARCHED_FRAME = 64 << 10,
};

struct architecture {
    const char *names[2];
    unsigned machine;
    unsigned register_count;      /* of perf's, as far as they matter */
    const uint8_t *dwarf_numbers; /* by perf's; NULL if they are the same */
    unsigned program_counter;     /* by perf's number; the next two are by DWARF's */
    unsigned stack_pointer;
    unsigned frame_pointer;
    uint64_t address_mask; /* takes off a signature */
};

struct unwind_walk {
    struct recording *recording;
    const struct space *space;
    const struct architecture *architecture;
    struct machine_state state;
    uint64_t address;         /* within the instruction that the frame is at */
    const struct range *file; /* that holds it, or NULL */
    bool is_interrupted;      /* rather than calling, so it may not have used the stack yet */
    bool is_stack_guessed;    /* the stack pointer may be too low, as no rule gave it */
    bool is_whole;
    const struct stack_copy *copy;
};

static inline void set_register(struct machine_state *state, unsigned number, uint64_t value)
{
    state->registers[number] = value;
    state->known |= UINT32_C(1) << number;
}

static inline bool knows(const struct machine_state *state, unsigned number)
{
    return state->known >> number & 1;
}

struct code_address walk_find_code(const struct unwind_walk *walk, uint64_t address);

/* The rule of the present frame, or NULL. */
const struct frame_rule *walk_find_rule(const struct unwind_walk *walk);

/* Whether a word is an address to return to. `target` gets the callee's address in the process, or
 * 0 for an indirect call. */
bool walk_is_return_address(const struct unwind_walk *walk, uint64_t word, uint64_t *target);

/* Moves to the caller. False at the thread's start, and where the caller is unknown. */
bool walk_step(struct unwind_walk *walk);

/* Whether the present frame can have called the function around `callee`. */
bool walk_is_plausible(const struct unwind_walk *walk, uint64_t callee);

#endif
