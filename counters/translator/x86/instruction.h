/* Decodes as much of an x86-64 instruction as copying it takes. A full decoder would cost more than
 * the rest of a translation; tests/unit holds this one against Zydis. */
#ifndef TRANSLATOR_X86_INSTRUCTION_H
#define TRANSLATOR_X86_INSTRUCTION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    LONGEST_INSTRUCTION = 15,
    /* With 32-bit displacements. */
    JUMP_SIZE = 5,
    BRANCH_SIZE = 6,
};

enum instruction_kind {
    INSTRUCTION_PLAIN,
    INSTRUCTION_TRAP,    /* is copied, and need not be followed by code */
    INSTRUCTION_INVALID, /* raises SIGILL */
    INSTRUCTION_UNSUPPORTED,
    INSTRUCTION_REPEAT,
    INSTRUCTION_BRANCH, /* jcc */
    INSTRUCTION_LOOP,   /* or jrcxz */
    INSTRUCTION_JUMP,
    INSTRUCTION_CALL,
    INSTRUCTION_INDIRECT_JUMP,
    INSTRUCTION_INDIRECT_CALL,
    INSTRUCTION_RETURN,
    INSTRUCTION_SYSTEM_CALL,
    INSTRUCTION_CPUID,
    INSTRUCTION_XGETBV,
    INSTRUCTION_RDPMC,
    INSTRUCTION_RDTSC,
    INSTRUCTION_RDTSCP,
    INSTRUCTION_RDRAND,  /* or rdseed */
    INSTRUCTION_REQUEST, /* xchg %rbx, %rbx, which ends a request of counters/exact/requests.h */
};

enum {
    REX_B = 1,
    REX_X = 2,
    REX_R = 4,
    REX_W = 8,
};

struct instruction {
    uint8_t bytes[LONGEST_INSTRUCTION + 1];
    uint8_t length;
    uint8_t kind;
    uint8_t map; /* 0, or 1 to 3 for 0F, 0F38 and 0F3A, or the map of a VEX, EVEX or XOP prefix */
    uint8_t opcode;
    uint8_t rex;          /* the REX_ bits, from any prefix */
    int8_t rex_at;        /* the byte that has B and X, or -1 */
    bool is_vector;       /* it has a VEX, EVEX or XOP prefix, where B and X are inverted */
    uint8_t modrm_at;     /* or 0 */
    uint8_t segment;      /* the prefix for %fs or %gs, or 0 */
    uint8_t repeat;       /* the last prefix F2 or F3, or 0 */
    bool is_short;        /* it has the prefix 66 */
    bool has_low_address; /* it has the prefix 67 */
    bool is_relative;     /* it has a RIP-relative operand */
    /* A bit for each register that an operand's field names. A vector register sets the bit of the
     * general register with its number. */
    uint16_t registers;
    int32_t operand; /* a branch's or a RIP-relative displacement, or what ret pops */
};

static inline bool is_within(unsigned value, unsigned first, unsigned last)
{
    return value - first <= last - first;
}

/* False if the instruction does not end within `size` bytes. */
bool instruction_decode(struct instruction *instruction, const uint8_t *code, size_t size);

/* The address that a lea or a mov loads as a constant, or 0. The instruction ends at `end`. */
uint64_t instruction_find_constant(const struct instruction *instruction, uint64_t end);

/* The address of a ModRM byte's memory operand. It is 0 without one, or with a segment. An EVEX
 * prefix's scaling of short displacements is left out. */
uint64_t instruction_find_address(const struct instruction *instruction,
                                  const uint64_t registers[static 16], uint64_t end);

/* The registers in the two fields of a ModRM byte. The second is -1 for a memory operand. */
int instruction_find_reg_register(const struct instruction *instruction);
int instruction_find_rm_register(const struct instruction *instruction);

/* Whether it is a mov, lea, xchg or pop into a register. */
bool instruction_loads_register(const struct instruction *instruction, unsigned number);

/* Whether the condition of a jcc holds. */
bool instruction_is_taken(unsigned condition, uint64_t flags);

#endif
