/* Matches a few instructions by their bytes. */
#include "decoder/symbols/unwind_code.h"

#include "decoder/base/byte_cursor.h"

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

/* Of aarch64; 0, which is no instruction, outside the binary. */
static uint32_t read_instruction(const struct binary *binary, uint64_t address)
{
    const uint8_t *bytes = binary ? binary_read(binary, address, 4) : NULL;
    return bytes ? (uint32_t)number_at(bytes, 4, false) : 0;
}

static bool follows_aarch64_call(struct code_address code, uint64_t *target)
{
    const uint32_t instruction = read_instruction(code.binary, code.address - 4);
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

bool code_enters_lazy_binder(struct code_address code)
{
    for (uint64_t back = 4; back <= 16; back += 4)
        if (read_instruction(code.binary, code.address - back) ==
            0xa9bf7bf0) /* stp x16, x30, [sp, #-16]! */
            return true;
    return false;
}

static struct code_range find_range(struct code_address code)
{
    return code.binary ? module_image_find_unwind_entry(code.image, code.address)
                       : (struct code_range){0};
}

bool code_jumps_through_table(struct code_address code)
{
    const uint8_t *bytes = code.binary ? binary_read(code.binary, code.address, 2) : NULL;
    return bytes && bytes[0] == 0xff && bytes[1] == 0x25; /* jmp *disp32(%rip) */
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

bool code_follows_jump(struct code_address code, uint64_t *target)
{
    const uint8_t *bytes = binary_read(code.binary, code.address - 4, 4);
    bool is_direct;
    int64_t distance;
    if (!bytes || !is_jump(EM_AARCH64, bytes, 4, &is_direct, &distance))
        return false;
    *target = is_direct ? code.address - 4 + (uint64_t)distance : 0;
    return true;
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
        int64_t distance = 0;
        if (!is_jump(machine, bytes + at, range.size - at, &is_direct, &distance))
            continue;
        if (!is_direct)
            return true;
        const struct code_address target = {
            function.binary, range.address + at + (uint64_t)distance, function.image};
        const bool is_short = machine == EM_X86_64 && (bytes[at] == 0xeb || bytes[at] >> 4 == 7);
        if (target.address - range.address >= range.size &&
            binary_read(target.binary, target.address, 1) &&
            (!is_short || code_find_function(target) == target.address))
            return true;
    }
    return false;
}

static bool measure_x86_64_frame(struct code_address code, uint64_t *size)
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

static bool measure_aarch64_frame(struct code_address code, uint64_t *size)
{
    const struct code_range function = find_range(code);
    bool has_record = false, is_in_prologue = false;
    *size = 0;
    for (uint64_t at = function.address; function.size && at < code.address; at += 4) {
        const uint32_t instruction = read_instruction(code.binary, at);
        const uint64_t immediate = (instruction >> 10 & 0xfff) << (instruction >> 22 & 1) * 12;
        if (!has_record && (instruction & 0xff8003ff) == 0x910003fd) { /* add x29, sp, #N */
            has_record = is_in_prologue = true;
            *size = immediate;
        } else if (has_record && (instruction & 0xff8003ff) == 0xd10003ff) { /* sub sp, sp, #N */
            if (!is_in_prologue)
                return false;
            *size += immediate;
        } else if (((instruction & 0xff80001f) == 0x9100001f &&
                    (instruction >> 5 & 31) != 31) ||          /* mov sp, xN */
                   (instruction & 0xffe0001f) == 0xcb20001f || /* sub sp, sp, xN */
                   (instruction & 0xff80001f) == 0x9200001f) { /* and sp, xN, #-N */
            return false;
        } else if ((instruction >> 26 & 7) == 5) { /* a branch, or a system instruction */
            is_in_prologue = false;
        }
    }
    return has_record;
}

bool code_measure_frame(struct code_address code, uint64_t *size)
{
    return (code.binary->header.e_machine == EM_X86_64 ? measure_x86_64_frame
                                                       : measure_aarch64_frame)(code, size);
}
