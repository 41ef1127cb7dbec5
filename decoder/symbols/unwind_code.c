/* Matches a few instructions by their bytes. */
#include "decoder/symbols/unwind_code.h"

#include "decoder/cursor.h"
#include "decoder/elf/unwind_table.h"

enum {
    LONGEST_CALL = 7,
    LONGEST_PROLOGUE = 96,
};

/* The length of `call r/m64`, whose opcode is FF /2, from its ModRM byte and any SIB byte. */
static unsigned measure_indirect_call(const uint8_t *call, unsigned room)
{
    const unsigned mode = call[1] >> 6, base = call[1] & 7;
    if (call[0] != 0xff || (call[1] >> 3 & 7) != 2)
        return 0;
    if (mode == 3)
        return 2;
    const bool has_index = base == 4;
    const bool is_absolute = mode == 0 && (has_index && room > 2 ? call[2] & 7U : base) == 5;
    return 2U + has_index + (mode == 1 ? 1U : mode == 2 || is_absolute ? 4U : 0U);
}

static bool follows_x86_64_call(struct code_address code, uint64_t *target)
{
    const uint8_t *bytes = binary_read(code.binary, code.address - LONGEST_CALL, LONGEST_CALL);
    if (!bytes)
        return false;
    const uint8_t *end = bytes + LONGEST_CALL;
    if (end[-5] == 0xe8) {
        *target = code.address + (uint64_t)(int32_t)number_at(end - 4, 4, false);
        if (binary_read(code.binary, *target, 1))
            return true;
    }
    *target = 0;
    for (unsigned length = 2; length <= LONGEST_CALL; length++)
        if (measure_indirect_call(end - length, length) == length)
            return true;
    return false;
}

static bool follows_aarch64_call(struct code_address code, uint64_t *target)
{
    const uint8_t *bytes = binary_read(code.binary, code.address - 4, 4);
    const uint32_t instruction = bytes ? (uint32_t)number_at(bytes, 4, false) : 0;
    const bool is_direct = instruction >> 26 == 0x25; /* BL */
    *target = is_direct ? code.address - 4 + (uint64_t)((int32_t)(instruction << 6) / 16) : 0;
    return is_direct || (instruction & 0xfefff000) == 0xd63f0000; /* BLR, signed or not */
}

bool code_follows_call(struct code_address code, uint64_t *target)
{
    return code.binary &&
           (code.binary->header.e_machine == EM_X86_64 ? follows_x86_64_call
                                                       : follows_aarch64_call)(code, target);
}

bool code_returns_from_signal(struct code_address code)
{
    static const uint8_t expected[] = {0x68, 0x11, 0x80, 0xd2,  /* mov x8, #__NR_rt_sigreturn */
                                       0x01, 0x00, 0x00, 0xd4}; /* svc #0 */
    const uint8_t *bytes =
        code.binary ? binary_read(code.binary, code.address, sizeof expected) : NULL;
    return bytes && memcmp(bytes, expected, sizeof expected) == 0;
}

uint64_t code_find_prologue(struct code_address code, uint64_t *frame_size)
{
    *frame_size = 0;
    if (!code.binary)
        return 0;
    const struct unwind_table table = unwind_table_find(code.binary);
    const struct code_range function = unwind_table_look_up(&table, code.address);
    const size_t size = MIN(code.address - function.address, LONGEST_PROLOGUE);
    const uint8_t *bytes = function.size ? binary_read(code.binary, function.address, size) : NULL;
    for (size_t i = 0; bytes && i + 4 <= size && !*frame_size; i++) {
        if (memcmp(bytes + i, "\x48\x83\xec", 3) == 0) /* sub $imm8, %rsp */
            *frame_size = bytes[i + 3];
        else if (memcmp(bytes + i, "\x48\x83\xc4\x80", 4) == 0) /* add $-128, %rsp */
            *frame_size = 128;
        else if (i + 7 <= size && memcmp(bytes + i, "\x48\x81\xec", 3) == 0) /* with imm32 */
            *frame_size = number_at(bytes + i + 3, 4, false);
    }
    return bytes ? function.address : 0;
}
