#include "counters/translator/code/emit.h"

#include <stdatomic.h>

enum {
    CACHE_LINE = 64,
    SPILLED = THREAD_REGISTERS + 8 * R10,
};

void emit_distance(struct emitter *emitter, const void *target)
{
    emit_word(emitter, (uint32_t)((uint64_t)target - (uint64_t)emitter->at - 4));
}

void emit_jump(struct emitter *emitter, const void *target)
{
    EMIT(emitter, 0xE9);
    emit_distance(emitter, target);
}

void emit_branch(struct emitter *emitter, unsigned condition, const void *target)
{
    EMIT(emitter, 0x0F, (uint8_t)(0x80 | condition));
    emit_distance(emitter, target);
}

void emit_access(struct emitter *emitter, unsigned opcode, unsigned reg, unsigned base,
                 int32_t displacement)
{
    const unsigned rex =
        (opcode & WIDE ? REX_W : 0) | (reg & 8 ? REX_R : 0) | (base & 8 ? REX_B : 0);
    const bool is_brief = base != THREAD_BASE && displacement == (int8_t)displacement;
    const unsigned field = (reg & 7) << 3;
    if (base == THREAD_BASE)
        EMIT(emitter, 0x65);
    if (rex)
        EMIT(emitter, (uint8_t)(0x40 | rex));
    if (base == THREAD_BASE)
        EMIT(emitter, (uint8_t)opcode, (uint8_t)(field | 4), 0x25);
    else
        EMIT(emitter, (uint8_t)opcode, (uint8_t)((is_brief ? 0x40 : 0x80) | field | (base & 7)));
    if (is_brief)
        EMIT(emitter, (uint8_t)displacement);
    else
        emit_word(emitter, (uint32_t)displacement);
}

/* Whether a RIP-relative operand of the next instruction reaches an address. */
static bool is_near(const struct emitter *emitter, uint64_t address)
{
    const uint64_t distance = address - (uint64_t)emitter->at;
    return fits_word(distance) && fits_word(distance - LONGEST_INSTRUCTION);
}

void emit_constant(struct emitter *emitter, unsigned reg, uint64_t value)
{
    if (value <= UINT32_MAX) {
        if (reg & 8)
            EMIT(emitter, 0x41);
        EMIT(emitter, (uint8_t)(0xB8 | (reg & 7)));
        emit_word(emitter, (uint32_t)value);
    } else if (is_near(emitter, value)) {
        EMIT(emitter, reg & 8 ? 0x4C : 0x48, 0x8D, (uint8_t)((reg & 7) << 3 | 5));
        emit_distance(emitter, (const void *)value);
    } else {
        EMIT(emitter, reg & 8 ? 0x49 : 0x48, (uint8_t)(0xB8 | (reg & 7)));
        emit_bytes(emitter, &value, sizeof value);
    }
}

void emit_push(struct emitter *emitter, uint64_t value)
{
    if (fits_word(value)) {
        EMIT(emitter, 0x68);
        emit_word(emitter, (uint32_t)value);
        return;
    }
    emit_constant(emitter, R11, value);
    EMIT(emitter, 0x41, 0x53); /* push %r11 */
    emitter->stale |= HELD_R11;
}

void emit_set_target(struct emitter *emitter, uint64_t value)
{
    emit_constant(emitter, R11, value);
    emit_access(emitter, STORE, R11, THREAD_BASE, THREAD_TARGET);
    emitter->stale |= HELD_R11;
}

void emit_read_flags(struct emitter *emitter)
{
    EMIT(emitter, 0x49, 0x89, 0xC2, 0x9F, 0x0F, 0x90, 0xC0); /* mov %rax, %r10; lahf; seto %al */
}

void emit_restore_flags(struct emitter *emitter)
{
    EMIT(emitter, 0x04, 0x7F, 0x9E, 0x4C, 0x89, 0xD0); /* add $127, %al; sahf; mov %r10, %rax */
}

void emit_store_flags(struct emitter *emitter, unsigned spare)
{
    EMIT(emitter, 0x49, 0x89, (uint8_t)(0xC0 | (spare & 7))); /* mov %rax, SPARE */
    EMIT(emitter, 0x9F, 0x0F, 0x90, 0xC0);                    /* lahf; seto %al */
    emit_access(emitter, STORE_HALF, RAX, THREAD_BASE, THREAD_JUMP_FLAGS);
    EMIT(emitter, 0x4C, 0x89, (uint8_t)(0xC0 | (spare & 7) << 3)); /* mov SPARE, %rax */
    emitter->stale |= spare == R10 ? HELD_R10 : HELD_R11;
}

void emit_align_patch(struct emitter *emitter, size_t distance, size_t size)
{
    static const uint8_t nops[][5] = {
        {0x90}, {0x66, 0x90}, {0x0F, 0x1F, 0}, {0x0F, 0x1F, 0x40, 0}, {0x0F, 0x1F, 0x44, 0, 0}};
    const size_t left = CACHE_LINE - ((uint64_t)emitter->at + distance) % CACHE_LINE;
    if (left < size)
        emit_bytes(emitter, nops[left - 1], left);
}

void emit_patch(uint8_t *code, const uint8_t *bytes, size_t size)
{
    const size_t left = CACHE_LINE - (uint64_t)code % CACHE_LINE;
    const size_t before = left < 8 ? 8 - left : 0;
    uint8_t window[8];
    uint64_t word;
    memcpy(window, code - before, sizeof window);
    memcpy(window + before, bytes, size);
    memcpy(&word, window, sizeof word);
    /* One store, after those of the code that it leads to. */
    __asm__ volatile("mov %1, (%0)" : : "r"(code - before), "r"(word) : "memory");
}

static void move_held(struct emitter *emitter, unsigned opcode, unsigned registers)
{
    if (registers & HELD_R10)
        emit_access(emitter, opcode, R10, THREAD_BASE, SPILLED);
    if (registers & HELD_R11)
        emit_access(emitter, opcode, R11, THREAD_BASE, SPILLED + 8);
}

void emit_hold(struct emitter *emitter, unsigned registers)
{
    move_held(emitter, LOAD, registers & ~emitter->held);
    emitter->held |= registers;
    emitter->stale &= ~registers;
}

void emit_save(struct emitter *emitter, unsigned registers)
{
    move_held(emitter, STORE, registers & emitter->held);
    emitter->stale |= registers & emitter->held;
    emitter->held &= ~registers;
}

void emit_own(struct emitter *emitter, unsigned registers)
{
    emit_save(emitter, registers);
    if (registers & emitter->stale & HELD_R10) {
        emit_access(emitter, LOAD, R10, THREAD_BASE, THREAD_TOP);
        emitter->stale &= ~(unsigned)HELD_R10;
    }
    if (registers & emitter->stale & HELD_R11) {
        const bool has_frame = !((emitter->held | emitter->stale) & HELD_R10);
        if (!has_frame)
            emit_access(emitter, LOAD, R11, THREAD_BASE, THREAD_TOP);
        emit_access(emitter, LOAD, R11, has_frame ? R10 : R11, FRAME_SLOTS);
        emitter->stale &= ~(unsigned)HELD_R11;
    }
}

static void add_cost(struct emitter *emitter, unsigned frame, int32_t cost)
{
    if (cost == (int8_t)cost) {
        emit_access(emitter, WIDE | 0x83, 0, frame, FRAME_COST);
        EMIT(emitter, (uint8_t)cost);
    } else {
        emit_access(emitter, WIDE | 0x81, 0, frame, FRAME_COST);
        emit_word(emitter, (uint32_t)cost);
    }
}

static void increment(struct emitter *emitter, unsigned slots, int32_t slot)
{
    emit_access(emitter, WIDE | 0xFF, 0, slots, slot);
}

static void add_without_flags(struct emitter *emitter, int32_t offset, int32_t amount)
{
    emit_access(emitter, LOAD, R10, R11, offset);
    emit_access(emitter, ADDRESS, R10, R10, amount);
    emit_access(emitter, STORE, R10, R11, offset);
}

void emit_count(struct emitter *emitter, int32_t slot, int32_t cost, bool keeps_flags,
                unsigned held)
{
    /* A register that is held before and after, as in a loop, is left alone where one will do. */
    const unsigned kept = keeps_flags ? 0 : emitter->held & held;
    if (keeps_flags) {
        emit_save(emitter, HELD_BOTH);
        emit_own(emitter, HELD_R11);
        add_without_flags(emitter, slot, 1);
        emit_access(emitter, LOAD, R11, THREAD_BASE, THREAD_TOP);
        add_without_flags(emitter, FRAME_COST, cost);
        emitter->stale = HELD_BOTH;
    } else if (kept) {
        const unsigned spare = kept & HELD_R10 ? R11 : R10,
                       bit = spare == R11 ? HELD_R11 : HELD_R10;
        emit_save(emitter, bit);
        if (spare == R11 || emitter->stale & bit)
            emit_access(emitter, LOAD, spare, THREAD_BASE, THREAD_TOP);
        add_cost(emitter, spare, cost);
        emit_access(emitter, LOAD, spare, spare, FRAME_SLOTS);
        increment(emitter, spare, slot);
        emitter->stale = (emitter->stale & ~bit) | (spare == R10 ? bit : 0);
    } else {
        emit_own(emitter, HELD_BOTH);
        increment(emitter, R11, slot);
        if (cost)
            add_cost(emitter, R10, cost);
    }
    emit_save(emitter, HELD_BOTH & ~held);
    emit_hold(emitter, held);
}

static uint64_t find_operand(const struct instruction *instruction, uint64_t address)
{
    const uint64_t operand =
        address + instruction->length + (uint64_t)(int64_t)instruction->operand;
    return instruction->has_low_address ? (uint32_t)operand : operand;
}

/* rbp, rsi or rdi, which no instruction with a memory operand uses unless it names them. */
static unsigned choose_borrowed(const struct instruction *instruction)
{
    unsigned reg = RBP;
    while (instruction->registers >> reg & 1)
        reg++;
    return reg;
}

const uint8_t *emit_copy(struct emitter *emitter, const struct instruction *instruction,
                         uint64_t address, unsigned *borrowed)
{
    emit_hold(emitter, instruction_held(instruction));
    *borrowed = 0;
    uint8_t *copy = emitter->at;
    const uint64_t operand = find_operand(instruction, address);
    const unsigned modrm_at = instruction->modrm_at, length = instruction->length;
    if (!instruction->is_relative || (is_near(emitter, operand) && !instruction->has_low_address)) {
        memcpy(copy, instruction->bytes, sizeof instruction->bytes);
        emitter->at += length;
        const uint32_t distance = (uint32_t)(operand - (uint64_t)emitter->at);
        if (instruction->is_relative)
            memcpy(copy + modrm_at + 1, &distance, sizeof distance);
        return copy;
    }

    /* The operand becomes an absolute address, or else a borrowed register. */
    const bool is_absolute = fits_word(operand) && length < LONGEST_INSTRUCTION;
    const unsigned reg = choose_borrowed(instruction), field = instruction->bytes[modrm_at] & 0x38;
    if (!is_absolute) {
        emit_access(emitter, STORE, reg, THREAD_BASE, THREAD_SPILL);
        emit_constant(emitter, reg, operand);
        *borrowed = reg - RSP;
        copy = emitter->at;
    }
    emit_bytes(emitter, instruction->bytes, modrm_at);
    if (instruction->rex_at >= 0 && instruction->is_vector)
        copy[instruction->rex_at] |= 0x60;
    else if (instruction->rex_at >= 0)
        copy[instruction->rex_at] &= (uint8_t) ~(REX_B | REX_X);
    if (is_absolute)
        EMIT(emitter, (uint8_t)(field | 4), 0x25);
    else
        EMIT(emitter, (uint8_t)(0x80 | field | reg));
    emit_word(emitter, is_absolute ? (uint32_t)operand : 0);
    emit_bytes(emitter, instruction->bytes + modrm_at + 5, length - modrm_at - 5);
    if (!is_absolute)
        emit_access(emitter, LOAD, reg, THREAD_BASE, THREAD_SPILL);
    return copy;
}

void emit_load_target(struct emitter *emitter, const struct instruction *instruction,
                      uint64_t address, unsigned loaded)
{
    const uint8_t *modrm = instruction->bytes + instruction->modrm_at;
    const uint64_t operand = find_operand(instruction, address);
    const bool is_direct = is_near(emitter, operand) && !instruction->has_low_address;
    move_held(emitter, LOAD, instruction_held(instruction) & ~loaded);
    emitter->stale |= instruction_held(instruction) | HELD_R11;
    if (instruction->is_relative && !is_direct)
        emit_constant(emitter, R11, operand);
    if (instruction->segment)
        EMIT(emitter, instruction->segment);
    if (instruction->is_relative && is_direct) {
        EMIT(emitter, 0x4C, 0x8B, 0x1D);
        emit_distance(emitter, (const void *)operand);
    } else if (instruction->is_relative) {
        emit_access(emitter, LOAD, R11, R11, 0);
    } else {
        if (instruction->has_low_address)
            EMIT(emitter, 0x67);
        EMIT(emitter, (uint8_t)(0x4C | (instruction->rex & (REX_B | REX_X))), 0x8B,
             (uint8_t)((*modrm & 0xC7) | (R11 & 7) << 3));
        emit_bytes(emitter, modrm + 1, instruction->length - instruction->modrm_at - 1U);
    }
}
