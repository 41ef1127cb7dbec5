#include "counters/translator/x86/instruction.h"

#include <string.h>

/* What follows each opcode:
 *
 *     .  nothing        b  1 byte             B  ModRM and 1 byte        p  (a prefix)
 *     m  ModRM          w  2 bytes            Z  ModRM and 2 or 4        x  (invalid)
 *     o  an address     e  3 bytes            g  as B for /0 and /1, else m
 *     z  2 or 4 bytes   d  4 bytes            G  as Z for /0 and /1, else m
 *     v  2, 4 or 8      D  ModRM and 4        W  ModRM and 2 */
static const char first_map[] = "mmmmbzxxmmmmbzx."
                                "mmmmbzxxmmmmbzxx"
                                "mmmmbzpxmmmmbzpx"
                                "mmmmbzpxmmmmbzpx"
                                "pppppppppppppppp"
                                "................"
                                "xx.mppppzZbB...."
                                "bbbbbbbbbbbbbbbb"
                                "BZxBmmmmmmmmmmmm"
                                "..........x....."
                                "oooo....bz......"
                                "bbbbbbbbvvvvvvvv"
                                "BBw...BZe.w..bx."
                                "mmmmxxx.mmmmmmmm"
                                "bbbbbbbbddxb...."
                                "p.pp..gG......mm";
static const char second_map[] = "mmmmx.....x.xm.B"
                                 "mmmmmmmmmmmmmmmm"
                                 "xxxxxxxxmmmmmmmm"
                                 "......x..x.xxxxx"
                                 "mmmmmmmmmmmmmmmm"
                                 "mmmmmmmmmmmmmmmm"
                                 "mmmmmmmmmmmmmmmm"
                                 "BBBBmmm.mmmmmmmm"
                                 "dddddddddddddddd"
                                 "mmmmmmmmmmmmmmmm"
                                 "...mBmmm..xmBmmm"
                                 "mmmmmmmmmmBmmmmm"
                                 "mmBmBBBm........"
                                 "mmmmmmmmmmmmmmmm"
                                 "mmmmmmmmmmmmmmmm"
                                 "mmmmmmmmmmmmmmmm";

enum {
    PREFIX_GS = 0x65,
    /* Enough for the longest run of prefixes, and then the longest instruction. */
    PADDED_SIZE = 32,
};

static int extend(const struct instruction *instruction, unsigned field, unsigned rex_bit)
{
    return (int)(field & 7) | (instruction->rex & rex_bit ? 8 : 0);
}

static void name_register(struct instruction *instruction, unsigned low, unsigned rex_bit)
{
    instruction->registers |= (uint16_t)(1U << extend(instruction, low, rex_bit));
}

static unsigned read_prefixes(struct instruction *instruction, const uint8_t *code)
{
    unsigned at = 0;
    for (; at < LONGEST_INSTRUCTION && first_map[code[at]] == 'p'; at++) {
        const uint8_t prefix = code[at];
        const bool is_rex = prefix >> 4 == 4;
        instruction->rex = is_rex ? prefix & 15 : 0;
        instruction->rex_at = (int8_t)(is_rex ? (int)at : -1);
        instruction->is_short |= prefix == 0x66;
        instruction->has_low_address |= prefix == 0x67;
        if (is_within(prefix, 0x64, PREFIX_GS))
            instruction->segment = prefix;
        if (is_within(prefix, 0xF2, 0xF3))
            instruction->repeat = prefix;
    }
    return at;
}

/* Returns where the opcode is. */
static unsigned read_escape(struct instruction *instruction, const uint8_t *code, unsigned at)
{
    const uint8_t escape = code[at], first = code[at + 1];
    if (escape == 0x0F) {
        instruction->map = first == 0x38 ? 2 : first == 0x3A ? 3 : 1;
        return at + (instruction->map == 1 ? 1 : 2);
    }
    if (escape != 0xC5 && escape != 0xC4 && escape != 0x62 && (escape != 0x8F || !(first & 0x18)))
        return at;
    const bool is_brief = escape == 0xC5;
    instruction->is_vector = true;
    instruction->map = is_brief ? 1 : first & (escape == 0x62 ? 7 : 31);
    instruction->rex = (uint8_t)((first ^ 0xFF) >> 5 & (is_brief ? REX_R : 7));
    instruction->rex_at = (int8_t)(is_brief ? -1 : (int)at + 1);
    instruction->registers = (uint16_t)(1U << (~code[at + (is_brief ? 1 : 2)] >> 3 & 15));
    return at + (is_brief ? 2 : escape == 0x62 ? 4 : 3);
}

static char find_form(const struct instruction *instruction)
{
    const uint8_t opcode = instruction->opcode;
    switch (instruction->map) {
    case 0:
        if (instruction->is_vector)
            return 'x';
        return first_map[opcode];
    case 1:
        if (instruction->is_vector)
            return (char)(opcode == 0x77 ? '.' : second_map[opcode] == 'B' ? 'B' : 'm');
        if (opcode == 0x78 && (instruction->is_short || instruction->repeat == 0xF2))
            return 'W'; /* extrq and insertq */
        return second_map[opcode];
    case 3:
    case 8:
        return 'B';
    case 10:
        return 'D';
    default:
        return 'm';
    }
}

/* Returns where the immediate is. */
static unsigned read_modrm(struct instruction *instruction, const uint8_t *code, unsigned at)
{
    instruction->modrm_at = (uint8_t)at;
    const unsigned modrm = code[at++], mode = modrm >> 6;
    unsigned base = modrm & 7;
    name_register(instruction, modrm >> 3, REX_R);
    if (mode == 0 && base == 5) {
        instruction->is_relative = true;
        memcpy(&instruction->operand, code + at, 4);
        return at + 4;
    }
    if (mode != 3 && base == 4) {
        name_register(instruction, code[at] >> 3, REX_X);
        base = code[at++] & 7;
    }
    name_register(instruction, base, REX_B);
    return at + (mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0);
}

static unsigned measure_immediate(const struct instruction *instruction, char form, unsigned group)
{
    const unsigned usual = instruction->is_short && !(instruction->rex & REX_W) ? 2 : 4;
    switch (form) {
    case 'b':
    case 'B':
        return 1;
    case 'w':
    case 'W':
        return 2;
    case 'e':
        return 3;
    case 'd':
    case 'D':
        return 4;
    case 'z':
    case 'Z':
        return usual;
    case 'v':
        return instruction->rex & REX_W ? 8 : usual;
    case 'o':
        return instruction->has_low_address ? 4 : 8;
    case 'g':
        return group < 2;
    case 'G':
        return group < 2 ? usual : 0;
    default:
        return 0;
    }
}

static enum instruction_kind classify_first(const struct instruction *instruction, unsigned modrm)
{
    const unsigned opcode = instruction->opcode, group = modrm >> 3 & 7;
    if (is_within(opcode, 0x70, 0x7F))
        return INSTRUCTION_BRANCH;
    if (is_within(opcode, 0xE0, 0xE3))
        return INSTRUCTION_LOOP;
    if (instruction->repeat && (is_within(opcode, 0xA4, 0xA7) || is_within(opcode, 0xAA, 0xAF)))
        return INSTRUCTION_REPEAT;
    switch (opcode) {
    case 0xE8:
        return INSTRUCTION_CALL;
    case 0xE9:
    case 0xEB:
        return INSTRUCTION_JUMP;
    case 0xC2:
    case 0xC3:
        return INSTRUCTION_RETURN;
    case 0xCC:
    case 0xCD:
    case 0xF1:
    case 0xF4:
        return INSTRUCTION_TRAP;
    case 0xCA: /* far returns */
    case 0xCB:
    case 0xCF:
        return INSTRUCTION_UNSUPPORTED;
    case 0xC7: /* xbegin */
        return modrm == 0xF8 ? INSTRUCTION_UNSUPPORTED : INSTRUCTION_PLAIN;
    case 0x8E: /* mov to %gs */
        return group == 5 ? INSTRUCTION_UNSUPPORTED : INSTRUCTION_PLAIN;
    case 0x87:
        return modrm == 0xDB && instruction->rex == REX_W ? INSTRUCTION_REQUEST : INSTRUCTION_PLAIN;
    case 0xFF:
        return group == 2                 ? INSTRUCTION_INDIRECT_CALL
               : group == 4               ? INSTRUCTION_INDIRECT_JUMP
               : group == 3 || group == 5 ? INSTRUCTION_UNSUPPORTED
                                          : INSTRUCTION_PLAIN;
    default:
        return INSTRUCTION_PLAIN;
    }
}

static enum instruction_kind classify_second(const struct instruction *instruction, unsigned modrm)
{
    if (is_within(instruction->opcode, 0x80, 0x8F))
        return INSTRUCTION_BRANCH;
    switch (instruction->opcode) {
    case 0x01:
        return modrm == 0xD0   ? INSTRUCTION_XGETBV
               : modrm == 0xF9 ? INSTRUCTION_RDTSCP
                               : INSTRUCTION_PLAIN;
    case 0x05:
        return INSTRUCTION_SYSTEM_CALL;
    case 0x0B:
    case 0xB9:
    case 0xFF:
        return INSTRUCTION_TRAP;
    case 0x31:
        return INSTRUCTION_RDTSC;
    case 0x33:
        return INSTRUCTION_RDPMC;
    case 0xA2:
        return INSTRUCTION_CPUID;
    case 0x34: /* sysenter */
    case 0xA9: /* pop %gs */
    case 0xB5: /* lgs */
        return INSTRUCTION_UNSUPPORTED;
    case 0xAE: /* rdgsbase and wrgsbase */
        return instruction->repeat == 0xF3 && (modrm & 0xE8) == 0xC8 ? INSTRUCTION_UNSUPPORTED
                                                                     : INSTRUCTION_PLAIN;
    case 0xC7:
        return modrm >= 0xF0 && !instruction->repeat ? INSTRUCTION_RDRAND : INSTRUCTION_PLAIN;
    default:
        return INSTRUCTION_PLAIN;
    }
}

static enum instruction_kind classify(const struct instruction *instruction, char form,
                                      unsigned modrm)
{
    const unsigned map = instruction->map, opcode = instruction->opcode;
    const bool is_apx = map == 4 || map == 7 || (map == 0 && opcode == 0xD5);
    const bool is_nop = !instruction->is_vector && map == 1 && opcode == 0x1F;
    if (is_apx || (instruction->segment == PREFIX_GS && !is_nop))
        return INSTRUCTION_UNSUPPORTED;
    if (form == 'x')
        return INSTRUCTION_INVALID;
    if (instruction->is_vector || map > 1)
        return INSTRUCTION_PLAIN;
    return map ? classify_second(instruction, modrm) : classify_first(instruction, modrm);
}

static bool has_register_in_opcode(const struct instruction *instruction)
{
    const unsigned opcode = instruction->opcode;
    if (instruction->map)
        return instruction->map == 1 && is_within(opcode, 0xC8, 0xCF);
    return opcode >> 4 == 5 || opcode >> 4 == 11 || is_within(opcode, 0x90, 0x97);
}

bool instruction_decode(struct instruction *instruction, const uint8_t *source, size_t size)
{
    /* Another thread may be writing the code, so all is decided from one copy. */
    uint8_t code[PADDED_SIZE] = {0};
    if (size >= sizeof instruction->bytes)
        memcpy(code, source, sizeof instruction->bytes);
    else
        memcpy(code, source, size);
    *instruction = (struct instruction){.rex_at = -1};
    memcpy(instruction->bytes, code, sizeof instruction->bytes);

    unsigned at = read_escape(instruction, code, read_prefixes(instruction, code));
    instruction->opcode = code[at++];
    const char form = find_form(instruction);
    const bool has_modrm = form == 'm' || form == 'g' || (form >= 'A' && form <= 'Z');
    const unsigned modrm = has_modrm ? code[at] : 0, group = modrm >> 3 & 7;
    if (has_modrm)
        at = read_modrm(instruction, code, at);
    else if (has_register_in_opcode(instruction))
        name_register(instruction, instruction->opcode, REX_B);

    if (form == 'b')
        instruction->operand = (int32_t)(code[at] ^ 0x80) - 0x80;
    else if (form == 'w' || form == 'd')
        memcpy(&instruction->operand, code + at, 4);
    if (form == 'w')
        instruction->operand &= 0xFFFF;
    at += measure_immediate(instruction, form, group);
    if (at > LONGEST_INSTRUCTION || form == 'p') {
        instruction->length = 1;
        instruction->kind = INSTRUCTION_INVALID;
        return true;
    }
    instruction->length = (uint8_t)at;
    instruction->kind = (uint8_t)classify(instruction, form, modrm);
    return at <= size;
}

uint64_t instruction_find_constant(const struct instruction *instruction, uint64_t end)
{
    const unsigned opcode = instruction->opcode;
    const size_t size = opcode != 0xC7 && instruction->rex & REX_W ? 8 : 4;
    uint64_t constant = 0;
    if (instruction->map)
        return 0;
    if (opcode == 0x8D && instruction->is_relative)
        return end + (uint64_t)(int64_t)instruction->operand;
    if ((opcode == 0xC7 || is_within(opcode, 0xB8, 0xBF)) && instruction->length > size)
        memcpy(&constant, instruction->bytes + instruction->length - size, size);
    return constant;
}

uint64_t instruction_find_address(const struct instruction *instruction,
                                  const uint64_t registers[static 16], uint64_t end)
{
    enum {
        HAS_SIB = 4, /* as an index, it is none */
        NO_BASE = 5
    };
    const uint8_t *at = instruction->bytes + instruction->modrm_at;
    const unsigned mode = *at >> 6;
    unsigned base = *at++ & 7;
    if (!instruction->modrm_at || mode == 3 || instruction->segment)
        return 0;
    uint64_t address = instruction->is_relative ? end : 0;
    if (base == HAS_SIB) {
        const int index = extend(instruction, *at >> 3, REX_X);
        address = index == HAS_SIB ? 0 : registers[index] << (*at >> 6);
        base = *at++ & 7;
    }
    int32_t displacement = mode == 1 ? (*at ^ 0x80) - 0x80 : 0;
    if (mode || base != NO_BASE)
        address += registers[extend(instruction, base, REX_B)];
    if (mode == 2 || (!mode && base == NO_BASE))
        memcpy(&displacement, at, sizeof displacement);
    address += (uint64_t)(int64_t)displacement;
    return instruction->has_low_address ? (uint32_t)address : address;
}

int instruction_find_reg_register(const struct instruction *instruction)
{
    return extend(instruction, instruction->bytes[instruction->modrm_at] >> 3, REX_R);
}

int instruction_find_rm_register(const struct instruction *instruction)
{
    const unsigned modrm = instruction->bytes[instruction->modrm_at];
    return modrm >> 6 == 3 ? extend(instruction, modrm, REX_B) : -1;
}

bool instruction_loads_register(const struct instruction *instruction, unsigned number)
{
    const unsigned opcode = instruction->opcode;
    if (instruction->map || !(instruction->registers >> number & 1))
        return false;
    const bool is_reg = instruction_find_reg_register(instruction) == (int)number;
    const bool is_rm = instruction_find_rm_register(instruction) == (int)number;
    return ((opcode == 0x8B || opcode == 0x8D || opcode == 0x87) && is_reg) ||
           ((opcode == 0x89 || opcode == 0xC7 || opcode == 0x87) && is_rm) ||
           is_within(opcode, 0x58, 0x5F) || is_within(opcode, 0x90, 0x97) ||
           is_within(opcode, 0xB8, 0xBF);
}

bool instruction_is_taken(unsigned condition, uint64_t flags)
{
    const bool carry = flags & 1, parity = flags >> 2 & 1, zero = flags >> 6 & 1;
    const bool sign = flags >> 7 & 1, overflow = flags >> 11 & 1, less = sign != overflow;
    const bool holds[] = {overflow, carry, zero, carry || zero, sign, parity, less, less || zero};
    return holds[condition >> 1 & 7] != (condition & 1);
}
