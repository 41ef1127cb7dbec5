/* Holds the translator's decoder against Zydis, on every opcode of every map under each prefix. */
#include <Zydis/Zydis.h>
#include <stdio.h>
#include <string.h>

#include "counters/translator/x86/effects.h"
#include "unit.h"

#define OTHER_FLAGS (ZYDIS_CPUFLAG_PF | ZYDIS_CPUFLAG_AF | ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_OF)

static uint64_t seed = 1;

static uint8_t draw(void)
{
    seed = seed * 6364136223846793005ULL + 1442695040888963407ULL;
    return (uint8_t)(seed >> 56);
}

static void expect(bool holds, const char *what, const uint8_t *code,
                   const ZydisDecodedInstruction *theirs)
{
    if (holds)
        return;
    char bytes[3 * LONGEST_INSTRUCTION + 1] = "";
    for (size_t i = 0; i < theirs->length; i++)
        snprintf(bytes + 3 * i, 4, "%02x ", code[i]);
    fail_msg("%s of %s(%s)", what, bytes, ZydisMnemonicGetString(theirs->mnemonic));
}

static unsigned find_register(ZydisRegister reg)
{
    const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
    return whole == ZYDIS_REGISTER_R10 ? 1U << 10 : whole == ZYDIS_REGISTER_R11 ? 1U << 11 : 0;
}

static void check_operands(const struct instruction *ours, const ZydisDecodedInstruction *theirs,
                           const ZydisDecodedOperand *operands)
{
    unsigned registers = 0;
    bool is_relative = false, branches = false;
    for (const ZydisDecodedOperand *at = operands; at < operands + theirs->operand_count; at++) {
        if (at->type == ZYDIS_OPERAND_TYPE_REGISTER) {
            registers |= find_register(at->reg.value);
            branches |= at->reg.value == ZYDIS_REGISTER_RIP;
        } else if (at->type == ZYDIS_OPERAND_TYPE_MEMORY) {
            registers |= find_register(at->mem.base) | find_register(at->mem.index);
            is_relative |= at->mem.base == ZYDIS_REGISTER_RIP || at->mem.base == ZYDIS_REGISTER_EIP;
        }
    }
    const bool is_plain = ours->kind == INSTRUCTION_PLAIN;
    expect(ours->kind == INSTRUCTION_SYSTEM_CALL || !(registers & ~ours->registers), "r10 and r11",
           ours->bytes, theirs);
    expect(!is_relative || (ours->is_relative && ours->operand == theirs->raw.disp.value),
           "the displacement", ours->bytes, theirs);
    expect(!branches || !is_plain || theirs->meta.category == ZYDIS_CATEGORY_UINTR ||
               theirs->meta.isa_ext == ZYDIS_ISA_EXT_RTM,
           "the kind", ours->bytes, theirs);
}

static unsigned find_sets(unsigned flags)
{
    return (flags & ZYDIS_CPUFLAG_CF ? FLAG_CARRY : 0) |
           (flags & ZYDIS_CPUFLAG_ZF ? FLAG_ZERO : 0) | (flags & OTHER_FLAGS ? FLAG_OTHERS : 0);
}

static void check_flags(const struct instruction *ours, const ZydisDecodedInstruction *theirs)
{
    const ZydisAccessedFlags *flags = theirs->cpu_flags;
    const unsigned written = flags->modified | flags->set_0 | flags->set_1 | flags->undefined;
    const struct flag_effect effect = effects_find_flags(ours);
    if (ours->kind == INSTRUCTION_TRAP || ours->kind == INSTRUCTION_SYSTEM_CALL)
        return;
    /* A rep prefix tests only the flag that its own instruction has set. */
    expect(!(find_sets(flags->tested) & ~effect.read) || ours->kind == INSTRUCTION_REPEAT,
           "the flags read", ours->bytes, theirs);
    expect(!(effect.set & find_sets(~written)), "the flags set", ours->bytes, theirs);
    expect(!(find_sets(written) & ~effect.may_set), "the flags changed", ours->bytes, theirs);
}

static void check_stores(const struct instruction *ours, const ZydisDecodedInstruction *theirs,
                         const ZydisDecodedOperand *operands)
{
    for (const ZydisDecodedOperand *at = operands; at < operands + theirs->operand_count; at++) {
        if (ours->kind != INSTRUCTION_PLAIN || at->type != ZYDIS_OPERAND_TYPE_MEMORY ||
            !(at->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
            continue;
        const bool is_stack = !at->mem.index && (at->mem.base == ZYDIS_REGISTER_RSP ||
                                                 at->mem.base == ZYDIS_REGISTER_ESP);
        expect(effects_find_store(ours) >= (is_stack ? STORE_ON_STACK : STORE_ANYWHERE),
               "the store", ours->bytes, theirs);
    }
}

/* Returns how many of the tries were instructions that a program can run. */
static unsigned check_start(const uint8_t *start, size_t size, size_t random_count)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    unsigned checked = 0;
    for (unsigned try = 0; try < 256 * 40; try++) {
        uint8_t code[32];
        for (size_t i = 0; i < sizeof code; i++)
            code[i] = draw();
        memcpy(code, start, size);
        code[size + random_count] = (uint8_t)try;
        ZydisDecodedInstruction theirs;
        ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
        struct instruction ours;
        assert_true(instruction_decode(&ours, code, sizeof code));
        if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code, sizeof code, &theirs, operands)) ||
            theirs.attributes & ZYDIS_ATTRIB_IS_PRIVILEGED ||
            theirs.mnemonic == ZYDIS_MNEMONIC_RSM ||
            theirs.encoding == ZYDIS_INSTRUCTION_ENCODING_MVEX ||
            theirs.meta.isa_ext == ZYDIS_ISA_EXT_KNC || theirs.meta.isa_ext == ZYDIS_ISA_EXT_KNCV ||
            theirs.meta.isa_ext == ZYDIS_ISA_EXT_KNCE || ours.kind == INSTRUCTION_UNSUPPORTED)
            continue;
        expect(ours.length == theirs.length && ours.kind != INSTRUCTION_INVALID, "the length", code,
               &theirs);
        check_operands(&ours, &theirs, operands);
        check_flags(&ours, &theirs);
        check_stores(&ours, &theirs, operands);
        assert_false(instruction_decode(&ours, code, theirs.length - 1U));
        checked++;
    }
    return checked;
}

static void legacy_instructions_agree(void **state)
{
    (void)state;
    static const char *const prefixes[] = {"",     "\x66",     "\xF2",     "\xF3",    "\x67",
                                           "\x4D", "\x66\x47", "\x41\x66", "\xF0\x64"};
    static const char *const escapes[] = {"", "\x0F", "\x0F\x38", "\x0F\x3A"};
    unsigned checked = 0;
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++) {
        for (size_t j = 0; j < sizeof escapes / sizeof *escapes; j++) {
            char start[8];
            const int size = snprintf(start, sizeof start, "%s%s", prefixes[i], escapes[j]);
            checked += check_start((const uint8_t *)start, (size_t)size, 0);
        }
    }
    assert_in_range(checked, 100000, UINT32_MAX);
}

static void vector_instructions_agree(void **state)
{
    (void)state;
    unsigned checked = check_start((const uint8_t *)"\xC5", 1, 1);
    for (uint8_t map = 1; map <= 10; map++) {
        for (unsigned high = 0; high < 3; high++) {
            const uint8_t first = (uint8_t)((draw() & 0xE0) | map), second = draw() | 0x78;
            checked += check_start((const uint8_t[]){map < 8 ? 0xC4 : 0x8F, first}, 2, 1);
            checked +=
                check_start((const uint8_t[]){0x62, first | 0x10, (second & 0xFC) | 5}, 3, 1);
        }
    }
    assert_in_range(checked, 10000, UINT32_MAX);
}

static void conditions_follow_the_flags(void **state)
{
    (void)state;
    enum {
        CARRY = 1,
        ZERO = 0x40,
        SIGN = 0x80,
        OVERFLOW = 0x800,
        ABOVE = 7,
        LESS = 12,
        GREATER = 15
    };
    assert_true(instruction_is_taken(ABOVE, SIGN));
    assert_false(instruction_is_taken(ABOVE, CARRY));
    assert_true(instruction_is_taken(LESS, OVERFLOW));
    assert_true(instruction_is_taken(GREATER, SIGN | OVERFLOW));
    assert_false(instruction_is_taken(GREATER, ZERO));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(legacy_instructions_agree),
        cmocka_unit_test(vector_instructions_agree),
        cmocka_unit_test(conditions_follow_the_flags),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
