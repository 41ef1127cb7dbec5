#include "counters/translator/code/patterns.h"

#include "counters/translator/x86/effects.h"

enum {
    MOST_LOOKED_AT = 24
};

bool patterns_decode(struct instruction *instruction, uint64_t address)
{
    const uint64_t size = mappings_measure_code(address);
    return size && instruction_decode(instruction, (const uint8_t *)address, size);
}

bool patterns_can_run(uint64_t address)
{
    struct instruction instruction;
    return mappings_measure_code(address) >= LONGEST_INSTRUCTION ||
           patterns_decode(&instruction, address);
}

enum flags_use patterns_find_flags_use(uint64_t address)
{
    unsigned live = FLAGS_ALL;
    bool is_untouched = true, has_called = false;
    struct instruction instruction;
    for (int i = 0; i < MOST_LOOKED_AT && patterns_decode(&instruction, address); i++) {
        const struct flag_effect effect = effects_find_flags(&instruction);
        if (effect.read & live)
            return is_untouched ? FLAGS_READ : FLAGS_UNKNOWN;
        is_untouched &= !effect.may_set || effect.set;
        has_called |= instruction.kind == INSTRUCTION_CALL;
        live &= ~(unsigned)effect.set;
        address += instruction.length;
        switch (live ? instruction.kind : INSTRUCTION_INDIRECT_CALL) {
        case INSTRUCTION_CALL:
        case INSTRUCTION_JUMP:
            address += (uint64_t)(int64_t)instruction.operand;
            break;
        case INSTRUCTION_INDIRECT_CALL:
        case INSTRUCTION_TRAP:
            return FLAGS_OVERWRITTEN;
        case INSTRUCTION_RETURN:
            return has_called ? FLAGS_UNKNOWN : FLAGS_RETURNED;
        case INSTRUCTION_INDIRECT_JUMP: /* through the GOT, it is a tail call */
            return instruction.is_relative ? FLAGS_OVERWRITTEN : FLAGS_UNKNOWN;
        case INSTRUCTION_BRANCH:
        case INSTRUCTION_LOOP:
        case INSTRUCTION_INVALID:
        case INSTRUCTION_UNSUPPORTED:
            return FLAGS_UNKNOWN;
        default:
            break;
        }
    }
    return FLAGS_UNKNOWN;
}

static bool is_fixed_code(uint64_t address)
{
    return mappings_measure_code(address) >= LONGEST_INSTRUCTION &&
           !mapping_is_volatile(mappings_find(address));
}

static uint64_t skip_endbr(uint64_t address)
{
    return address + (memcmp((const void *)address, "\xF3\x0F\x1E\xFA", 4) ? 0 : 4);
}

bool patterns_find_stub(uint64_t address, struct linkage_stub *stub)
{
    if (!is_fixed_code(address))
        return false;
    stub->address = skip_endbr(address);
    stub->count = stub->address == address ? 1 : 2;
    const uint8_t first = *(const uint8_t *)stub->address;
    return (first == 0xFF || first == 0xF2) && patterns_decode(&stub->jump, stub->address) &&
           stub->jump.kind == INSTRUCTION_INDIRECT_JUMP && stub->jump.is_relative &&
           !(mappings_find_extent(address).flags & EXACT_FUNCTION_NAMED);
}

/* The stub pushes its number, and jumps to the PLT's head, which pushes a word of the GOT. */
bool patterns_is_unbound(uint64_t address)
{
    struct instruction jump;
    if (!is_fixed_code(address))
        return false;
    address = skip_endbr(address);
    if (*(const uint8_t *)address != 0x68 || !patterns_decode(&jump, address + 5) ||
        jump.kind != INSTRUCTION_JUMP)
        return false;
    const uint64_t head = address + 5 + jump.length + (uint64_t)(int64_t)jump.operand;
    return is_fixed_code(head) && !memcmp((const void *)head, "\xFF\x35", 2);
}

bool patterns_is_request(uint64_t address)
{
    static const char rotations[] =
        "\x48\xC1\xC7\x03\x48\xC1\xC7\x0D\x48\xC1\xC7\x3D\x48\xC1\xC7\x33";
    const size_t size = sizeof rotations - 1;
    return mappings_measure_code(address - size) >= size &&
           !memcmp((const void *)(address - size), rotations, size);
}
