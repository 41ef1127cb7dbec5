#include "counters/translator/code/block_source.h"

#include "counters/translator/code/flags.h"

#include "counters/translator/code/patterns.h"
#include "counters/translator/x86/effects.h"

static bool is_plain(const struct instruction *instruction, uint64_t address)
{
    switch (instruction->kind) {
    case INSTRUCTION_RDTSC:
    case INSTRUCTION_RDTSCP:
        return !(settings & EXACT_PIN_CLOCKS);
    case INSTRUCTION_RDRAND:
        return !(settings & EXACT_PIN_RANDOM);
    case INSTRUCTION_REQUEST:
        return !patterns_is_request(address);
    default:
        return false;
    }
}

/* The check at the start of the next block sees what such an instruction has done to it. */
static bool may_change_code(const struct instruction *instruction, uint64_t address)
{
    enum {
        NEAR_STACK = 1 << 16
    };
    const enum store store = effects_find_store(instruction);
    return store == STORE_ANYWHERE ||
           (store == STORE_ON_STACK &&
            thread_current()->registers[RSP] - address + NEAR_STACK < 2ULL * NEAR_STACK);
}

void block_source_read(struct block_source *source, const struct region *region,
                       const struct critical_section *section, uint64_t address)
{
    const struct mapping *mapping = mappings_find(address);
    const uint64_t stop =
        region_holds(region, address) ? LESSER(mapping->end, region->extent.end) : mapping->end;

    source->address = source->end = address;
    source->count = 0;
    source->is_volatile = mapping_is_volatile(mapping);
    const bool can_rewrite = mapping_can_rewrite_itself(mapping);
    struct instruction *instruction = source->instructions;
    patterns_decode(instruction, address); /* the caller has checked that it can run */
    do {
        if (instruction->kind != INSTRUCTION_PLAIN && is_plain(instruction, source->end)) {
            if (instruction->kind != INSTRUCTION_REQUEST)
                link_note_input(instruction->kind == INSTRUCTION_RDRAND ? EXACT_INPUT_RANDOM
                                                                        : EXACT_INPUT_CLOCKS,
                                false);
            instruction->kind = INSTRUCTION_PLAIN;
        }
        source->end += instruction->length;
        critical_sections_note(instruction_find_constant(instruction, source->end), source->end);
    } while (++source->count < MOST_INSTRUCTIONS && instruction->kind == INSTRUCTION_PLAIN &&
             !(can_rewrite && may_change_code(instruction, source->end)) && source->end < stop &&
             critical_sections_find(section, source->end) == section &&
             patterns_decode(++instruction, source->end));
}

bool block_source_has_popf(const struct block_source *source)
{
    for (unsigned i = 0; i < source->count; i++)
        if (!source->instructions[i].map && source->instructions[i].opcode == 0x9D)
            return true;
    return false;
}

bool block_source_loads_stack(const struct block_source *source)
{
    for (unsigned i = 0; i < source->count; i++)
        if (instruction_loads_register(&source->instructions[i], RSP))
            return true;
    return false;
}

/* Position-independent code adds a jump table's entry to its address, and jumps to the sum. */
static bool jumps_to_sum(const struct instruction *before, const struct instruction *jump)
{
    const int target = instruction_find_rm_register(jump);
    return !before->map && before->rex & REX_W && target >= 0 &&
           ((before->opcode == 0x01 && instruction_find_rm_register(before) == target) ||
            (before->opcode == 0x03 && instruction_find_reg_register(before) == target));
}

bool block_source_may_pass_flags(const struct block_source *source)
{
    const struct instruction *last = &source->instructions[source->count - 1];
    if (last->kind == INSTRUCTION_INDIRECT_JUMP)
        return source->count == 1 || !jumps_to_sum(last - 1, last);
    if (last->kind != INSTRUCTION_INDIRECT_CALL)
        return false;
    bool may_pass = !flags_is_through_got(last, source->end);
    for (unsigned i = 0; i < source->count && !may_pass; i++)
        may_pass = effects_find_flags(&source->instructions[i]).may_set;
    return may_pass;
}

static void restore_after_check(struct emitter *emitter)
{
    emit_restore_flags(emitter);
    emitter->stale = HELD_BOTH;
}

void block_source_emit_check(struct emitter *emitter, const struct block *check,
                             const struct block_source *source)
{
    enum {
        FAILURE_SIZE = 32
    };
    uint8_t bytes[MOST_INSTRUCTIONS * LONGEST_INSTRUCTION];
    int32_t size = 0;
    for (unsigned i = 0; i < source->count; size += source->instructions[i++].length)
        memcpy(bytes + size, source->instructions[i].bytes, source->instructions[i].length);

    uint8_t *failure = cache_take_stub(FAILURE_SIZE, 1);
    struct emitter cold = {.at = failure};
    restore_after_check(&cold);
    exits_emit_unlinked(
        &cold, (struct exit){.block = check, .target = source->address, .kind = EXIT_TO_REWRITE});

    emit_save(emitter, HELD_BOTH);
    emit_read_flags(emitter);
    emit_constant(emitter, R11, source->address);
    /* Each access is aligned, since the program may have set the flag that checks that. */
    for (int32_t at = 0, width; at < size; at += width) {
        for (width = 4; width > size - at || (source->address + (uint32_t)at) % (uint32_t)width;)
            width /= 2;
        if (width == 2)
            EMIT(emitter, 0x66);
        emit_access(emitter, width > 1 ? 0x81 : 0x80, 7, R11, at); /* cmp $BYTES */
        emit_bytes(emitter, bytes + at, (size_t)width);
        emit_branch(emitter, IF_NOT_EQUAL, failure);
    }
    restore_after_check(emitter);
}
