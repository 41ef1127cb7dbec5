/* What a decoded instruction does to the arithmetic flags and to memory. */
#ifndef TRANSLATOR_X86_EFFECTS_H
#define TRANSLATOR_X86_EFFECTS_H

#include "counters/translator/x86/instruction.h"

/* inc and dec keep the carry, and cmpxchg16b sets only the zero flag. */
enum flag_set {
    FLAG_CARRY = 1,
    FLAG_ZERO = 2,
    FLAG_OTHERS = 4,
    FLAGS_ALL = 7,
};

/* An instruction that leaves a flag undefined sets it. */
struct flag_effect {
    uint8_t read;    /* at least those that it reads */
    uint8_t set;     /* at most those that it always overwrites */
    uint8_t may_set; /* at least those that it can change */
};

struct flag_effect effects_find_flags(const struct instruction *instruction);

/* Where an instruction may write. The later ones include the earlier. */
enum store {
    STORE_NOWHERE,
    STORE_ON_STACK, /* at rsp, or at a constant distance from it */
    STORE_ANYWHERE,
};

enum store effects_find_store(const struct instruction *instruction);

#endif
