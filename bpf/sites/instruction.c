/* Zydis classifies the instructions. Operands are decoded only on demand, since most instructions
 * of a function are just stepped over. */
#include "bpf/sites/instruction.h"

#include "bpf/sites/operands.h"

struct operands {
    ZydisDecodedOperand items[2];
};

static const ZydisDecoder *find_decoder(void)
{
    static ZydisDecoder decoder;
    static bool is_ready;
    if (!is_ready)
        ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    is_ready = true;
    return &decoder;
}

static struct operands decode_operands(const struct instruction *instruction)
{
    struct operands operands = {0};
    ZydisDecoderDecodeOperands(find_decoder(), &instruction->context, &instruction->decoded,
                               operands.items, MIN(instruction->decoded.operand_count_visible, 2));
    return operands;
}

static ZydisRegister register_of(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? operand->reg.value : ZYDIS_REGISTER_NONE;
}

bool instruction_decode(struct instruction *instruction, const uint8_t *code, size_t size,
                        uint64_t address)
{
    ZydisDecodedInstruction *decoded = &instruction->decoded;
    if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(find_decoder(), &instruction->context, code, size,
                                                  decoded)))
        return false;
    instruction->address = address;
    instruction->target = address + decoded->length + (uint64_t)decoded->raw.imm[0].value.s;
    bool is_direct = decoded->raw.imm[0].is_relative;
    if (decoded->mnemonic == ZYDIS_MNEMONIC_RET)
        instruction->flow = FLOW_RETURN;
    else if (decoded->mnemonic == ZYDIS_MNEMONIC_JMP)
        instruction->flow = is_direct ? FLOW_JUMP : FLOW_INDIRECT_JUMP;
    else if (decoded->meta.category == ZYDIS_CATEGORY_COND_BR && is_direct)
        instruction->flow = FLOW_BRANCH;
    else
        instruction->flow = FLOW_ONWARD;
    return true;
}

/* Older kernels know the jumps and nops that they emulate by the opcode alone, and so would skip a
 * vector instruction that has the same one, such as vpor. */
static bool resembles_jump(const ZydisDecodedInstruction *decoded)
{
    static const uint8_t opcodes[] = {0x90, 0xe8, 0xe9, 0xeb};
    return decoded->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY &&
           ((decoded->opcode & 0xf0) == 0x70 || memchr(opcodes, decoded->opcode, sizeof opcodes));
}

bool instruction_can_be_probed(const struct instruction *instruction)
{
    static const uint8_t refused_prefixes[] = {0x26, 0x2e, 0x36, 0x3e, 0xf0};
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    for (unsigned i = 0; i < decoded->raw.prefix_count; i++)
        if (memchr(refused_prefixes, decoded->raw.prefixes[i].value, sizeof refused_prefixes))
            return false;
    return decoded->meta.category != ZYDIS_CATEGORY_INTERRUPT &&
           decoded->meta.category != ZYDIS_CATEGORY_IO && decoded->mnemonic != ZYDIS_MNEMONIC_HLT &&
           !resembles_jump(decoded);
}

uint8_t instruction_condition(const struct instruction *instruction)
{
    unsigned row = instruction->decoded.opcode & 0xf0U;
    return row == 0x70 || row == 0x80 ? instruction->decoded.opcode & 0x0f : ALWAYS;
}

bool instruction_is_emulated(const struct instruction *instruction)
{
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    if (decoded->raw.prefix_count > (decoded->attributes & ZYDIS_ATTRIB_HAS_REX ? 1 : 0))
        return false;
    return instruction->flow == FLOW_JUMP ||
           (instruction->flow == FLOW_BRANCH && instruction_condition(instruction) != ALWAYS) ||
           (decoded->mnemonic == ZYDIS_MNEMONIC_CALL && decoded->raw.imm[0].is_relative) ||
           (decoded->mnemonic == ZYDIS_MNEMONIC_PUSH && (decoded->opcode & 0xf8) == 0x50);
}

enum trap_kind instruction_trap(const struct instruction *instruction)
{
    return instruction->flow == FLOW_RETURN       ? TRAP_RETURN
           : instruction_is_emulated(instruction) ? TRAP_EMULATED
                                                  : TRAP_STEPPED;
}

bool instruction_is_negligible(const struct instruction *instruction, int32_t *stack_shift)
{
    ZydisMnemonic mnemonic = instruction->decoded.mnemonic;
    switch (mnemonic) {
    case ZYDIS_MNEMONIC_ENDBR64:
    case ZYDIS_MNEMONIC_NOP:
        return true;
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_AND:
    case ZYDIS_MNEMONIC_CMP:
    case ZYDIS_MNEMONIC_LEA:
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_MOVSXD:
    case ZYDIS_MNEMONIC_MOVZX:
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_TEST:
    case ZYDIS_MNEMONIC_XOR:
        break;
    default:
        return false;
    }
    struct operands operands = decode_operands(instruction);
    const ZydisDecodedOperand *to = &operands.items[0], *from = &operands.items[1];
    if (to->type != ZYDIS_OPERAND_TYPE_REGISTER ||
        (from->type == ZYDIS_OPERAND_TYPE_MEMORY && mnemonic != ZYDIS_MNEMONIC_LEA))
        return false;
    if (ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, to->reg.value) !=
        ZYDIS_REGISTER_RSP)
        return true;
    if (mnemonic != ZYDIS_MNEMONIC_SUB || from->type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return false;
    return !__builtin_add_overflow(*stack_shift, from->imm.value.s, stack_shift);
}

ZydisRegister instruction_sum_register(const struct instruction *instruction)
{
    if (instruction->decoded.mnemonic != ZYDIS_MNEMONIC_ADD ||
        instruction->decoded.operand_width != 64)
        return ZYDIS_REGISTER_NONE;
    struct operands operands = decode_operands(instruction);
    return register_of(&operands.items[1]) ? register_of(&operands.items[0]) : ZYDIS_REGISTER_NONE;
}

ZydisRegister instruction_jump_register(const struct instruction *instruction)
{
    struct operands operands = decode_operands(instruction);
    return register_of(&operands.items[0]);
}

static uint8_t place_of(ZydisRegister name)
{
    return operands_find_register(ZydisRegisterGetString(name));
}

struct operand instruction_jump_operand(const struct instruction *instruction)
{
    struct operands operands = decode_operands(instruction);
    const ZydisDecodedOperand *target = &operands.items[0];
    if (register_of(target))
        return (struct operand){.base = place_of(target->reg.value), .index = NO_REGISTER};
    int64_t length = target->mem.base == ZYDIS_REGISTER_RIP ? instruction->decoded.length : 0;
    return (struct operand){
        .offsets = {target->mem.disp.value + length},
        .base = place_of(target->mem.base),
        .index = place_of(target->mem.index),
        .scale = target->mem.scale,
        .loads = 1,
        .size = 8,
    };
}
