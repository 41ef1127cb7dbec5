#include "counters/translator/x86/effects.h"

static const struct flag_effect keeps = {0}, reads_all = {.read = FLAGS_ALL},
                                sets_all = {0, FLAGS_ALL, FLAGS_ALL},
                                sets_carry = {0, FLAG_CARRY, FLAG_CARRY},
                                sets_some = {.may_set = FLAGS_ALL};

static unsigned find_modrm(const struct instruction *instruction)
{
    return instruction->modrm_at ? instruction->bytes[instruction->modrm_at] : 0;
}

/* For jcc, cmovcc and setcc. */
static struct flag_effect find_condition_effect(unsigned opcode)
{
    static const uint8_t reads[] = {FLAG_OTHERS, FLAG_CARRY,  FLAG_ZERO,   FLAG_CARRY | FLAG_ZERO,
                                    FLAG_OTHERS, FLAG_OTHERS, FLAG_OTHERS, FLAG_ZERO | FLAG_OTHERS};
    return (struct flag_effect){.read = reads[opcode >> 1 & 7]};
}

static bool has_constant_count(const struct instruction *instruction)
{
    return instruction->bytes[instruction->length - 1] & (instruction->rex & REX_W ? 63 : 31);
}

static struct flag_effect find_shift_effect(const struct instruction *instruction, unsigned group)
{
    const unsigned opcode = instruction->opcode;
    const bool is_constant =
        is_within(opcode, 0xD0, 0xD1) || (opcode < 0xD0 && has_constant_count(instruction));
    if (group >= 4)
        return is_constant ? sets_all : sets_some;
    /* rol, ror, rcl and rcr */
    return (struct flag_effect){group >= 2 ? FLAG_CARRY : 0,
                                is_constant && group < 2 ? FLAG_CARRY : 0,
                                FLAG_CARRY | FLAG_OTHERS};
}

static struct flag_effect find_first_effect(const struct instruction *instruction, unsigned modrm)
{
    const unsigned opcode = instruction->opcode, group = modrm >> 3 & 7;
    if (opcode < 0x40 || is_within(opcode, 0x80, 0x83)) {
        const bool adds_carry = is_within(opcode < 0x40 ? opcode >> 3 : group, 2, 3);
        return (struct flag_effect){adds_carry ? FLAG_CARRY : 0, FLAGS_ALL, FLAGS_ALL};
    }
    if (is_within(opcode, 0x70, 0x7F))
        return find_condition_effect(opcode);
    switch (opcode) {
    case 0x69: /* imul */
    case 0x6B:
    case 0x84: /* test */
    case 0x85:
    case 0xA8:
    case 0xA9:
    case 0x9D: /* popf */
        return sets_all;
    case 0x9C: /* pushf */
    case 0x9F: /* lahf */
    case 0xE0: /* loopne, loope */
    case 0xE1:
        return reads_all;
    case 0x9E: /* sahf */
        return (struct flag_effect){0, FLAG_CARRY | FLAG_ZERO, FLAGS_ALL};
    case 0xA6: /* cmps, scas */
    case 0xA7:
    case 0xAE:
    case 0xAF:
        return instruction->repeat ? sets_some : sets_all;
    case 0xC0:
    case 0xC1:
    case 0xD0:
    case 0xD1:
    case 0xD2:
    case 0xD3:
        return find_shift_effect(instruction, group);
    case 0xDA: /* fcmovcc, fcomi */
    case 0xDB:
    case 0xDF:
        if (is_within(modrm, 0xC0, 0xDF))
            return opcode == 0xDF ? keeps : reads_all;
        return opcode != 0xDA && is_within(modrm, 0xE8, 0xF7) ? sets_all : keeps;
    case 0xF5: /* cmc */
        return (struct flag_effect){FLAG_CARRY, FLAG_CARRY, FLAG_CARRY};
    case 0xF6: /* test, not, neg, mul, div */
    case 0xF7:
        return group == 2 ? keeps : sets_all;
    case 0xF8: /* clc, stc */
    case 0xF9:
        return sets_carry;
    case 0xFE: /* inc, dec */
    case 0xFF:
        return group < 2 ? (struct flag_effect){0, FLAG_ZERO | FLAG_OTHERS, FLAG_ZERO | FLAG_OTHERS}
                         : keeps;
    default:
        return keeps;
    }
}

static struct flag_effect find_second_effect(const struct instruction *instruction, unsigned modrm)
{
    const unsigned opcode = instruction->opcode, row = opcode >> 4;
    if (is_within(opcode, 0x2E, 0x2F)) /* comiss and its kin */
        return sets_all;
    if (instruction->is_vector) /* kortest, ktest */
        return is_within(opcode, 0x98, 0x99) ? sets_all : keeps;
    if (row == 4 || row == 8 || row == 9)
        return find_condition_effect(opcode);
    switch (opcode) {
    case 0xA3: /* bt and its kin */
    case 0xAB:
    case 0xB3:
    case 0xBA:
    case 0xBB:
        return (struct flag_effect){0, FLAG_CARRY | FLAG_OTHERS, FLAG_CARRY | FLAG_OTHERS};
    case 0xA4: /* shld, shrd */
    case 0xAC:
        return has_constant_count(instruction) ? sets_all : sets_some;
    case 0xC7: /* cmpxchg16b; rdrand and rdseed */
        if ((modrm >> 3 & 7) == 1)
            return (struct flag_effect){0, FLAG_ZERO, FLAG_ZERO};
        return modrm >= 0xF0 && !instruction->repeat ? sets_all : sets_some;
    case 0xAF: /* imul */
    case 0xB0: /* cmpxchg */
    case 0xB1:
    case 0xB8: /* popcnt */
    case 0xBC: /* bsf, bsr, tzcnt, lzcnt */
    case 0xBD:
    case 0xC0: /* xadd */
    case 0xC1:
        return sets_all;
    default: /* system instructions, shld and shrd */
        return opcode < 4 || (opcode & ~8U) == 0xA5 || opcode == 0xAE ? sets_some : keeps;
    }
}

static struct flag_effect find_third_effect(const struct instruction *instruction)
{
    const unsigned opcode = instruction->opcode;
    if (opcode == 0xF6 && !instruction->is_vector) /* adox, adcx */
        return instruction->repeat ? (struct flag_effect){FLAG_OTHERS, 0, FLAG_OTHERS}
                                   : (struct flag_effect){FLAG_CARRY, 0, FLAG_CARRY};
    if (opcode == 0x17 || is_within(opcode, 0x0E, 0x0F)) /* ptest, vtestps */
        return (struct flag_effect){0, FLAG_CARRY | FLAG_ZERO, FLAGS_ALL};
    /* andn, blsr and its kin, bzhi and bextr. With a prefix, the last two are pext, shlx and such.
     */
    if (instruction->is_vector && opcode >= 0xF2)
        return opcode != 0xF6 && !(instruction->bytes[instruction->modrm_at - 2] & 3) ? sets_all
                                                                                      : keeps;
    return opcode >= 0xD8 ? sets_some : keeps;
}

struct flag_effect effects_find_flags(const struct instruction *instruction)
{
    const unsigned modrm = find_modrm(instruction);
    if (instruction->kind == INSTRUCTION_INVALID)
        return keeps;
    switch (instruction->map) {
    case 0:
        return find_first_effect(instruction, modrm);
    case 1:
        return find_second_effect(instruction, modrm);
    case 2:
        return find_third_effect(instruction);
    case 3: /* pcmpistri and its kin */
        return is_within(instruction->opcode, 0x60, 0x63) ? sets_all : keeps;
    default:
        return sets_some;
    }
}

static bool first_writes_operand(unsigned opcode, unsigned group)
{
    if (opcode < 0x40)
        return (opcode & 7) < 2 && opcode < 0x38;
    if (is_within(opcode, 0x80, 0x83))
        return group != 7;
    if (is_within(opcode, 0xF6, 0xF7))
        return is_within(group, 2, 3);
    if (opcode >= 0xFE)
        return group < 2;
    return opcode > 0x85 && opcode != 0x8A && opcode != 0x8B && opcode != 0x8D;
}

static bool second_writes_operand(unsigned opcode)
{
    const unsigned row = opcode >> 4;
    switch (opcode) {
    case 0x10: /* the common loads, conversions and comparisons, and nop */
    case 0x1F:
    case 0x28:
    case 0x2A:
    case 0x2E:
    case 0xAF:
    case 0xB6:
    case 0xB7:
    case 0xBE:
    case 0xBF:
        return false;
    default:
        return !is_within(row, 4, 6);
    }
}

static enum store find_implied_store(const struct instruction *instruction, unsigned group)
{
    const unsigned opcode = instruction->opcode;
    if (instruction->map == 1) /* clzero, VIA's PadLock and maskmovq; push %fs and %gs */
        return opcode == 0x01 || is_within(opcode, 0xA6, 0xA7) || opcode == 0xF7 ? STORE_ANYWHERE
               : opcode == 0xA0 || opcode == 0xA8                                ? STORE_ON_STACK
                                                                                 : STORE_NOWHERE;
    if (instruction->map) /* movdir64b */
        return opcode == 0xF8 ? STORE_ANYWHERE : STORE_NOWHERE;
    if (is_within(opcode, 0xA2, 0xA5) || is_within(opcode, 0xAA, 0xAB) ||
        is_within(opcode, 0x6C, 0x6D))
        return STORE_ANYWHERE;
    const bool pushes = is_within(opcode, 0x50, 0x57) || opcode == 0x68 || opcode == 0x6A ||
                        opcode == 0x9C || opcode == 0xC8 || (opcode == 0xFF && group == 6);
    return pushes ? STORE_ON_STACK : STORE_NOWHERE;
}

enum store effects_find_store(const struct instruction *instruction)
{
    enum {
        ONLY_RSP = 0x24 /* as a SIB byte */
    };
    const unsigned modrm = find_modrm(instruction), group = modrm >> 3 & 7;
    const enum store implied = find_implied_store(instruction, group);
    const bool writes = instruction->modrm_at && modrm >> 6 != 3 &&
                        (instruction->map == 0   ? first_writes_operand(instruction->opcode, group)
                         : instruction->map == 1 ? second_writes_operand(instruction->opcode)
                                                 : true);
    if (!writes || implied == STORE_ANYWHERE)
        return implied;
    return (modrm & 7) == 4 && instruction->bytes[instruction->modrm_at + 1] == ONLY_RSP &&
                   !(instruction->rex & (REX_B | REX_X)) && !instruction->segment &&
                   instruction->map < 2
               ? STORE_ON_STACK
               : STORE_ANYWHERE;
}
