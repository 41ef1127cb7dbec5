#include "counters/translator/code/blocks.h"

#include <stdatomic.h>

#include "counters/translator/code/block_source.h"
#include "counters/translator/code/flags.h"
#include "counters/translator/code/patterns.h"

enum {
    MOST_COPIED = 32,
    /* Bounds on translated code. */
    MOST_FOR_OPERANDS = 48, /* beyond an instruction's length, to load registers and reach data */
    MOST_FOR_A_BRANCH = 32,
    MOST_FOR_A_LANDING = 32,
    MOST_FOR_A_CALL = 120,
    MOST_FOR_AN_EDGE = 112,
    MOST_FOR_A_CHECK = 160,
    CHECK_BYTES_PER_BYTE = 5,
};

static struct table blocks, entries;
static uint32_t block_count;

struct translation {
    struct region *region;
    struct emitter emitter;
    const struct critical_section *section; /* that the code at the emitter is in */
};

static void reserve(struct translation *translation, size_t size)
{
    struct region *region = translation->region;
    if (translation->emitter.at)
        region->chunk->cursor = translation->emitter.at;
    translation->emitter.at = cache_reserve(region, size);
}

/* The block starts where the emitter stands. */
static struct block *add_block(struct translation *translation, const struct block *parent,
                               const struct block_source *source, struct exact_block record)
{
    struct region *region = translation->region;
    struct block *block = memory_take(sizeof *block + source->count * sizeof *block->steps);
    uint8_t lengths[MOST_INSTRUCTIONS];
    *block = (struct block){
        .link.key = source->address,
        .code = translation->emitter.at,
        .section = translation->section,
        .number = ++block_count,
        .potential = parent ? block_end_potential(parent) : 0,
        .size = (uint16_t)(source->end - source->address),
        .count = (uint8_t)source->count,
        .extra = (uint8_t)record.extra,
        .held = (uint8_t)translation->emitter.held,
        .stale = (uint8_t)translation->emitter.stale,
        .loads_stack =
            block_source_loads_stack(source) ||
            (parent && parent->loads_stack &&
             (parent->last_kind == INSTRUCTION_PLAIN || parent->last_kind == INSTRUCTION_JUMP)),
    };
    if (parent && !parent->first_child)
        ((struct block *)(uint64_t)parent)->first_child = block;
    for (unsigned i = 0; i < source->count; i++)
        lengths[i] = source->instructions[i].length;
    region->lowest = LESSER(region->lowest, source->address);
    region->highest = GREATER(region->highest, source->end);
    record.place = regions_find_place(source->address, &record.module);
    record.region = region->number;
    record.parent = parent ? parent->number : 0;
    link_put(EXACT_BLOCK, &record, sizeof record, lengths, source->count);
    return block;
}

static struct block *add_empty_block(struct translation *translation, const struct block *parent,
                                     uint64_t address, struct exact_block record)
{
    struct block_source none;
    none.address = none.end = address;
    none.count = 0;
    return add_block(translation, parent, &none, record);
}

static size_t bound_code(const struct block_source *source)
{
    const size_t size = source->end - source->address;
    size_t bound = size + sizeof source->instructions->bytes;
    unsigned last_kind = INSTRUCTION_PLAIN;
    for (unsigned i = 0; i < source->count; i++) {
        const struct instruction *instruction = &source->instructions[i];
        bound += instruction->is_relative || instruction_held(instruction) ? MOST_FOR_OPERANDS : 0;
        last_kind = instruction->kind;
    }
    if (source->is_volatile)
        bound += MOST_FOR_A_CHECK + CHECK_BYTES_PER_BYTE * size;
    switch (last_kind) {
    case INSTRUCTION_PLAIN:
    case INSTRUCTION_JUMP:
    case INSTRUCTION_BRANCH:
        return bound + MOST_FOR_A_BRANCH;
    case INSTRUCTION_CALL:
    case INSTRUCTION_RETURN:
        return bound + MOST_FOR_A_CALL;
    default:
        return bound + EXITS_MOST_CODE;
    }
}

/* Adds the rounds beyond the first to a slot and to the cost, and keeps the flags. */
static void emit_rounds(struct emitter *emitter, int32_t slot, bool has_low_address)
{
    emit_save(emitter, HELD_BOTH);
    emit_access(emitter, LOAD, R11, THREAD_BASE, THREAD_SPILL);
    emit_access(emitter, STORE, RCX, THREAD_BASE, THREAD_SPILL);
    EMIT(emitter, 0x48, 0xF7, 0xD1);                                   /* not %rcx */
    EMIT(emitter, has_low_address ? 0x41 : 0x49, 0x8D, 0x4C, 0x0B, 1); /* lea 1(%r11,%rcx) */
    EMIT(emitter, 0xE3, 0);                                            /* jrcxz */
    uint8_t *counting = emitter->at;
    emit_access(emitter, LOAD, R11, THREAD_BASE, THREAD_TOP);
    for (int32_t i = 0, offset = FRAME_COST; i < 2; i++, offset = slot) {
        emit_access(emitter, LOAD, R10, R11, offset);
        EMIT(emitter, 0x4D, 0x8D, 0x54, 0x0A, 0xFF); /* lea -1(%r10,%rcx), %r10 */
        emit_access(emitter, STORE, R10, R11, offset);
        if (!i)
            emit_access(emitter, LOAD, R11, R11, FRAME_SLOTS);
    }
    counting[-1] = (uint8_t)(emitter->at - counting);
    emit_access(emitter, LOAD, RCX, THREAD_BASE, THREAD_SPILL);
    emitter->stale = HELD_BOTH;
}

/* A block, while its instructions are translated. */
struct writing {
    struct translation *translation;
    const struct block_source *source;
    struct block *block;
    const struct linkage_stub *stub; /* that its call goes through, or NULL */
    unsigned index;
    uint64_t address;
    const uint8_t *previous_step;
};

static void mark_step(struct writing *writing, const uint8_t *code, unsigned borrowed)
{
    writing->block->steps[writing->index] = (struct step){
        .length = writing->source->instructions[writing->index].length & 15U,
        .held = writing->translation->emitter.held & 3,
        .borrowed = borrowed & 3,
        .distance = (uint8_t)(code - writing->previous_step),
    };
    writing->previous_step = code;
}

static void copy(struct writing *writing)
{
    unsigned borrowed;
    const uint8_t *code =
        emit_copy(&writing->translation->emitter, &writing->source->instructions[writing->index],
                  writing->address, &borrowed);
    mark_step(writing, code, borrowed);
}

/* For the instructions that need both registers. Returns the address that follows, or 0. */
static uint64_t write_transfer(struct writing *writing, const struct instruction *instruction,
                               uint64_t target)
{
    struct region *region = writing->translation->region;
    struct emitter *emitter = &writing->translation->emitter;
    struct block *block = writing->block;
    const uint64_t end = writing->source->end;
    unsigned loaded = emitter->held;
    emit_save(emitter, HELD_BOTH);
    mark_step(writing, emitter->at, 0);
    if (instruction->kind == INSTRUCTION_RETURN) {
        exits_emit_return(emitter, region, block,
                          region->keeps_flags || block_source_has_popf(writing->source),
                          (uint64_t)instruction->operand);
        return 0;
    }
    if (instruction->kind == INSTRUCTION_CALL && target == end) { /* it only fetches its address */
        emit_push(emitter, end);
        emit_own(emitter, HELD_BOTH);
        return end;
    }
    block->saves_flags = block_source_may_pass_flags(writing->source);
    if (block->saves_flags && instruction->kind == INSTRUCTION_INDIRECT_CALL) {
        emit_store_flags(emitter, R11);
        loaded &= ~(unsigned)HELD_R11;
    }
    if (writing->stub)
        emit_load_target(emitter, &writing->stub->jump, writing->stub->address, 0);
    else if (instruction->kind == INSTRUCTION_CALL)
        block->callee = target ? target : 1; /* which faults likewise */
    else
        emit_load_target(emitter, instruction, writing->address, loaded);
    if (instruction->kind == INSTRUCTION_INDIRECT_JUMP) {
        exits_emit_indirect_jump(emitter, region, block);
        return 0;
    }
    block->needs_flags = flags_find_need(region, end, CROSSING_CALL).is_kept;
    exits_emit_call(emitter, region, block);
    return end;
}

static void write_loop(struct writing *writing, const struct instruction *instruction,
                       uint64_t target)
{
    struct emitter *emitter = &writing->translation->emitter;
    mark_step(writing, emitter->at, 0);
    if (instruction->has_low_address)
        EMIT(emitter, 0x67);
    EMIT(emitter, instruction->opcode, 2, 0xEB, 0);
    uint8_t *taken = emitter->at;
    exits_emit_unlinked(
        emitter, (struct exit){.block = writing->block, .target = target, .is_conditional = true});
    taken[-1] = (uint8_t)(emitter->at - taken);
}

/* Returns the address that the block goes on to, or 0. */
static uint64_t write_last(struct writing *writing)
{
    const struct instruction *instruction = &writing->source->instructions[writing->index];
    struct emitter *emitter = &writing->translation->emitter;
    struct block *block = writing->block;
    const uint64_t end = writing->source->end;
    const uint64_t target = end + (uint64_t)(int64_t)instruction->operand;
    switch (block->last_kind = instruction->kind) {
    case INSTRUCTION_PLAIN:
        copy(writing);
        return end;
    case INSTRUCTION_TRAP:
        copy(writing);
        exits_emit_unlinked(emitter, (struct exit){.block = block, .target = end});
        return 0;
    case INSTRUCTION_REPEAT:
        block->slot =
            (uint32_t)region_add_slot(writing->translation->region, EXACT_SLOT_REPEAT, block, 0);
        emit_access(emitter, STORE, RCX, THREAD_BASE, THREAD_SPILL);
        copy(writing);
        emit_rounds(emitter, (int32_t)block->slot, instruction->has_low_address);
        return end;
    case INSTRUCTION_JUMP:
        mark_step(writing, emitter->at, 0);
        return target ? target : 1;
    case INSTRUCTION_BRANCH:
        emit_align_patch(emitter, 0, BRANCH_SIZE);
        mark_step(writing, emitter->at, 0);
        exits_emit_unlinked(emitter, (struct exit){.block = block,
                                                   .target = target,
                                                   .kind = EXIT_TO_BRANCH,
                                                   .condition = instruction->opcode & 15,
                                                   .is_conditional = true});
        return 0;
    case INSTRUCTION_LOOP:
        write_loop(writing, instruction, target);
        return end;
    case INSTRUCTION_CALL:
    case INSTRUCTION_INDIRECT_CALL:
    case INSTRUCTION_INDIRECT_JUMP:
    case INSTRUCTION_RETURN:
        return write_transfer(writing, instruction, target);
    default:
        mark_step(writing, emitter->at, 0);
        exits_emit_visit(emitter, EXIT_TO_INSTRUCTION, block, 0);
        return instruction->kind == INSTRUCTION_INVALID ||
                       instruction->kind == INSTRUCTION_UNSUPPORTED
                   ? 0
                   : end;
    }
}

/* Translates the block at *address, and stores the address that it goes on to, or 0. */
static const struct block *write_block(struct translation *translation, const struct block *parent,
                                       uint64_t *address, bool is_copy)
{
    struct region *region = translation->region;
    struct emitter *emitter = &translation->emitter;
    struct block_source source;
    block_source_read(&source, region, translation->section, *address);
    reserve(translation, bound_code(&source));
    struct block *check = NULL;
    if (source.is_volatile) {
        parent = check = add_empty_block(translation, parent, *address, (struct exact_block){0});
        block_source_emit_check(emitter, check, &source);
    }

    const struct instruction *last = &source.instructions[source.count - 1];
    struct linkage_stub stub;
    const bool has_stub = last->kind == INSTRUCTION_CALL && last->operand &&
                          patterns_find_stub(source.end + (uint64_t)(int64_t)last->operand, &stub);
    struct block *block = add_block(translation, parent, &source,
                                    (struct exact_block){.extra = has_stub ? stub.count : 0});
    struct writing writing = {translation, &source,  block,      has_stub ? &stub : NULL,
                              0,           *address, block->code};
    for (; writing.index + 1 < source.count;
         writing.address += source.instructions[writing.index++].length)
        copy(&writing);
    *address = write_last(&writing);
    block->reach = (uint16_t)(emitter->at - block->code);

    block->earlier = region->chunk->latest;
    /* A signal handler may be reading the chunk's list. */
    atomic_thread_fence(memory_order_release);
    region->chunk->latest = block;
    if (is_copy)
        block->copied = (uint8_t)(parent->copied + block->count);
    else
        table_put(&blocks, check ? &check->link : &block->link, region, source.address);
    return block;
}

static void cross_sections(struct translation *translation, const struct block *from,
                           uint64_t address)
{
    const struct critical_section *section = critical_sections_find(translation->section, address);
    if (section == translation->section)
        return;
    reserve(translation, MOST_FOR_A_BRANCH);
    exits_emit_visit(&translation->emitter, EXIT_TO_SECTION, from, (uint64_t)section);
    translation->section = section;
}

/* An edge into a block needs a counter, and so does the exit that soon follows an epilogue or an
 * interpreter's dispatch. A copy of those few instructions saves the first. */
static bool is_worth_copying(const struct block *from, const struct block *block)
{
    for (unsigned count = from->copied; block && block->count; block = block->first_child) {
        if ((count += block->count) > MOST_COPIED)
            return false;
        if (block->last_kind == INSTRUCTION_RETURN || block->last_kind == INSTRUCTION_INDIRECT_JUMP)
            return true;
        if (block->last_kind != INSTRUCTION_BRANCH && block->last_kind != INSTRUCTION_JUMP)
            return false;
    }
    return false;
}

/* Translates from an edge on, for as long as there is only one way to go. */
static void write_from(struct translation *translation, const struct block *from, uint64_t address)
{
    struct region *region = translation->region;
    struct emitter *emitter = &translation->emitter;
    for (const struct block *known; address;) {
        cross_sections(translation, from, address);
        if ((known = table_find(&blocks, region, address)) && !is_worth_copying(from, known)) {
            reserve(translation, MOST_FOR_AN_EDGE);
            emit_count(emitter, region_add_slot(region, EXACT_SLOT_EDGE, from, known->number),
                       (int32_t)(block_end_potential(from) - known->potential),
                       flags_find_need(region, address, CROSSING_EDGE).is_kept, known->held);
            emit_own(emitter, HELD_BOTH & ~(unsigned)(known->held | known->stale));
            emit_jump(emitter, known->code);
            break;
        }
        from = write_block(translation, from, &address, known);
        if (address && !(region_holds(region, address) && region_has_room(region) &&
                         patterns_can_run(address))) {
            exits_emit_unlinked(emitter, (struct exit){.block = from, .target = address});
            break;
        }
    }
    region->chunk->cursor = emitter->at;
}

static uint64_t make_entry_key(uint64_t address, enum arrival arrival)
{
    return address | (uint64_t)(arrival == ARRIVAL_BY_JUMP) << 63;
}

struct entry *blocks_find_entry(const struct region *region, uint64_t address, enum arrival arrival)
{
    return table_find(&entries, region, make_entry_key(address, arrival));
}

struct entry *blocks_add_entry(struct region *region, uint64_t address, enum arrival arrival)
{
    struct entry *entry = memory_take(sizeof *entry);
    table_put(&entries, &entry->link, region, make_entry_key(address, arrival));
    entry->older = region->entries;
    region->entries = entry;
    const struct flags_need need = flags_find_need(
        region, address, arrival == ARRIVAL_BY_JUMP ? CROSSING_EDGE : CROSSING_CALL);
    entry->needs_flags = need.is_kept;
    entry->flags_read = need.read;
    if (arrival == ARRIVAL_BY_DIRECT_CALL)
        exits_link_call(0, region, entry); /* so that the prologue falls through to the code */

    struct translation translation = {.region = region};
    reserve(&translation, MOST_FOR_A_LANDING);
    if (arrival == ARRIVAL_BY_JUMP) {
        entry->landing = translation.emitter.at;
        exits_emit_landing(&translation.emitter, need.is_kept);
    }
    entry->code = translation.emitter.at;
    const struct exact_block root = {.is_call = arrival != ARRIVAL_BY_JUMP};
    write_from(&translation, add_empty_block(&translation, NULL, address, root), address);
    return entry;
}

bool blocks_is_linked(const struct exit *exit, uint64_t flags)
{
    /* A thread may have been on its way to the dispatcher while another linked the first way. */
    return exit->is_linked ||
           (exit->kind == EXIT_TO_OTHER_WAY && !instruction_is_taken(exit->condition, flags));
}

uint64_t blocks_find_target(const struct exit *exit, uint64_t flags)
{
    return exit->kind != EXIT_TO_BRANCH || instruction_is_taken(exit->condition, flags)
               ? exit->target
               : block_address(exit->block) + exit->block->size;
}

static void write_tail_call(struct translation *translation, const struct block *from,
                            uint64_t target)
{
    struct emitter *emitter = &translation->emitter;
    struct linkage_stub stub;
    cross_sections(translation, from, target);
    reserve(translation, EXITS_MOST_CODE);
    emit_save(emitter, HELD_BOTH);
    if (patterns_find_stub(target, &stub)) {
        /* Any byte of the jump has its line. */
        const uint64_t jump = block_address(from) + from->size - (from->size > 0);
        from = add_empty_block(translation, from, jump, (struct exact_block){.extra = stub.count});
        emit_load_target(emitter, &stub.jump, stub.address, 0);
        target = 0;
    }
    exits_emit_tail_call(emitter, translation->region, from, target,
                         target &&
                             flags_find_need(translation->region, target, CROSSING_CALL).is_kept);
    translation->region->chunk->cursor = emitter->at;
}

/* Writes a jump at `code` as if it stood there, into `bytes`, and returns its size. */
static size_t spell_jump(uint8_t *bytes, const uint8_t *code, int condition, const uint8_t *target)
{
    struct emitter emitter = {.at = bytes};
    const void *shifted = (const void *)((uint64_t)target - (uint64_t)code + (uint64_t)bytes);
    if (condition < 0)
        emit_jump(&emitter, shifted);
    else
        emit_branch(&emitter, (unsigned)condition, shifted);
    return (size_t)(emitter.at - bytes);
}

void blocks_link(struct region *region, struct exit *exit, uint64_t flags, bool is_tail_call)
{
    const uint64_t target = blocks_find_target(exit, flags);
    uint8_t *const jump = exit->code, bytes[BRANCH_SIZE];
    const bool is_branch = exit->kind == EXIT_TO_BRANCH;
    if (is_branch && region->chunk->cursor == jump + BRANCH_SIZE + JUMP_SIZE)
        region->chunk->cursor = jump + BRANCH_SIZE;
    if (exit->kind == EXIT_TO_REWRITE) {
        region->rewrites++;
        if (table_find(&blocks, region, target) == exit->block)
            table_remove(&blocks, region, target);
    }

    struct translation translation = {
        region, {region->chunk->cursor, exit->held, exit->stale}, exit->block->section};
    const uint8_t *start = translation.emitter.at;
    if (is_tail_call)
        write_tail_call(&translation, exit->block, target);
    else
        write_from(&translation, exit->block, target);

    size_t size;
    if (is_branch) {
        int32_t to_stub;
        memcpy(&to_stub, jump + 1, sizeof to_stub);
        if (start != jump + BRANCH_SIZE)
            emit_jump(&(struct emitter){.at = jump + BRANCH_SIZE}, start);
        if (instruction_is_taken(exit->condition, flags)) {
            exit->condition ^= 1;
            exit->target = block_address(exit->block) + exit->block->size;
        }
        exit->kind = EXIT_TO_OTHER_WAY;
        size = spell_jump(bytes, jump, exit->condition, jump + JUMP_SIZE + to_stub);
    } else if (exit->kind == EXIT_TO_OTHER_WAY) {
        size = spell_jump(bytes, jump, exit->condition, start);
    } else if (start == jump + JUMP_SIZE) {
        memcpy(bytes, "\x0F\x1F\x44\x00", size = JUMP_SIZE); /* a nop */
    } else {
        size = spell_jump(bytes, jump, -1, start);
    }
    emit_patch(jump, bytes, size);
    exit->is_linked = !is_branch;
}
