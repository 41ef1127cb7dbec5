/* Matches a few instructions by their bytes. */
#include "decoder/symbols/unwind_code.h"

#include "decoder/cursor.h"
#include "decoder/elf/unwind_table.h"

enum {
    LONGEST_CALL = 7,
    LONGEST_PROLOGUE = 96,
    LARGEST_SCAN = 8 << 10,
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

static struct code_range find_range(struct code_address code)
{
    if (!code.binary)
        return (struct code_range){0};
    const struct unwind_table table = unwind_table_find(code.binary);
    return unwind_table_look_up(&table, code.address);
}

uint64_t code_find_function(struct code_address code)
{
    const struct code_range function = find_range(code);
    return function.size ? function.address : 0;
}

/* Whether the bytes at `at` read as a jump. `distance` counts from there. */
static bool is_jump(unsigned machine, const uint8_t *at, size_t left, bool *is_direct,
                    int64_t *distance)
{
    *is_direct = true;
    if (machine == EM_AARCH64) {
        const uint32_t instruction = left >= 4 ? (uint32_t)number_at(at, 4, false) : 0;
        *is_direct = instruction >> 26 == 0x05; /* B */
        *distance = (int32_t)(instruction << 6) / 16;
        return *is_direct || (instruction & 0xfefff000) == 0xd61f0000; /* BR */
    }
    if (left >= 5 && (at[0] == 0xe9 || at[0] >> 4 == 8)) /* jmp, or the second byte of jcc */
        *distance = 5 + (int64_t)(int32_t)number_at(at + 1, 4, false);
    else if (left >= 2 && (at[0] == 0xeb || at[0] >> 4 == 7))
        *distance = 2 + (int8_t)at[1];
    else
        *is_direct = false;
    return *is_direct || (left >= 2 && at[0] == 0xff && (at[1] >> 3 & 7) == 4);
}

/* The bytes of x86-64 are not decoded, so a short jump counts only if it leads to a function. */
bool code_may_jump_away(struct code_address function)
{
    const struct code_range range = find_range(function);
    const uint8_t *bytes =
        range.size && range.size <= LARGEST_SCAN && range.address == function.address
            ? binary_read(function.binary, range.address, range.size)
            : NULL;
    if (!bytes)
        return true;
    const unsigned machine = function.binary->header.e_machine;
    for (size_t at = 0; at < range.size; at += machine == EM_AARCH64 ? 4 : 1) {
        bool is_direct;
        int64_t distance;
        if (!is_jump(machine, bytes + at, range.size - at, &is_direct, &distance))
            continue;
        if (!is_direct)
            return true;
        const struct code_address target = {function.binary,
                                            range.address + at + (uint64_t)distance};
        const bool is_short = machine == EM_X86_64 && (bytes[at] == 0xeb || bytes[at] >> 4 == 7);
        if (target.address - range.address >= range.size &&
            binary_read(target.binary, target.address, 1) &&
            (!is_short || code_find_function(target) == target.address))
            return true;
    }
    return false;
}

bool code_measure_frame(struct code_address code, uint64_t *size)
{
    const struct code_range function = find_range(code);
    const size_t length = MIN(code.address - function.address, LARGEST_SCAN);
    const uint8_t *bytes =
        function.size ? binary_read(code.binary, function.address, length) : NULL;
    *size = 0;
    for (size_t i = 0; bytes && i + 4 <= length; i++) {
        const uint8_t *at = bytes + i;
        const bool is_from_register = (at[0] & 0xfb) == 0x48 && (at[2] & 0xc7) == 0xc4;
        if ((is_from_register && (at[1] == 0x29 || at[1] == 0x89)) || /* sub or mov to %rsp */
            memcmp(at, "\x48\x83\xe4", 3) == 0)                       /* and $-N, %rsp */
            return false;
        if (*size || i > LONGEST_PROLOGUE)
            continue;
        if (memcmp(at, "\x48\x83\xec", 3) == 0) /* sub $imm8, %rsp */
            *size = at[3];
        else if (memcmp(at, "\x48\x83\xc4\x80", 4) == 0) /* add $-128, %rsp */
            *size = 128;
        else if (i + 7 <= length && memcmp(at, "\x48\x81\xec", 3) == 0) /* with imm32 */
            *size = number_at(at + 3, 4, false);
    }
    return bytes;
}
