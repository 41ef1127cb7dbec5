/* What the search for sites needs to know of an x86-64 instruction. */
#ifndef BPF_SITES_INSTRUCTION_H
#define BPF_SITES_INSTRUCTION_H

#include <Zydis/Zydis.h>

#include "bpf/sites/probe.h"

enum flow {
    FLOW_ONWARD,
    FLOW_RETURN,
    FLOW_JUMP,
    FLOW_BRANCH,
    FLOW_INDIRECT_JUMP
};

struct instruction {
    uint64_t address;
    enum flow flow;
    uint64_t target; /* of a direct jump or branch */
    ZydisDecoderContext context;
    ZydisDecodedInstruction decoded;
};

bool instruction_decode(struct instruction *instruction, const uint8_t *code, size_t size,
                        uint64_t address);

/* Whether the kernel will put a uprobe on the instruction, and still run it rightly. */
bool instruction_can_be_probed(const struct instruction *instruction);

/* The condition of a branch, or ALWAYS if it does not depend on the flags alone. */
uint8_t instruction_condition(const struct instruction *instruction);

/* Whether the kernel emulates the instruction, which costs a quarter of stepping over it. */
bool instruction_is_emulated(const struct instruction *instruction);

enum trap_kind instruction_trap(const struct instruction *instruction);

/* Whether the instruction is quick and touches no memory, so that a function's time may as well
 * start after it. If so, adds the room that it makes on the stack to *stack_shift. */
bool instruction_is_negligible(const struct instruction *instruction, int32_t *stack_shift);

/* The register that the instruction adds another register to, or ZYDIS_REGISTER_NONE. */
ZydisRegister instruction_sum_register(const struct instruction *instruction);

/* The register that an indirect jump goes through, or ZYDIS_REGISTER_NONE. */
ZydisRegister instruction_jump_register(const struct instruction *instruction);

/* How a probe on an indirect jump finds its target. */
struct operand instruction_jump_operand(const struct instruction *instruction);

#endif
