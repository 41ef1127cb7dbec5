#include "counters/translator/code/patterns.h"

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
