#include "counters/translator/code/exits.h"

#include "counters/translator/code/stubs.h"

enum {
    STUB_SIZE = 17,
    /* A table of landings starts with the code that its zeros lead to. */
    LANDINGS_HEAD = 64,
};

static struct exit *emit_departure(struct emitter *emitter, struct exit exit)
{
    struct exit *copy = memory_take(sizeof *copy);
    *copy = exit;
    emit_access(emitter, 0xC7, 0, THREAD_BASE, THREAD_EXIT);
    emit_word(emitter, (uint32_t)((uint64_t)copy - ZONE_HEAP + EXIT_FIRST_RECORD));
    emit_jump(emitter, stub_exit);
    return copy;
}

const uint8_t *exits_make_stub(struct exit exit)
{
    uint8_t *stub = cache_take_stub(STUB_SIZE, 1);
    emit_departure(&(struct emitter){.at = stub}, exit);
    return stub;
}

void exits_emit_unlinked(struct emitter *emitter, struct exit exit)
{
    const bool is_branch = exit.kind == EXIT_TO_BRANCH;
    emit_align_patch(emitter, is_branch ? BRANCH_SIZE : JUMP_SIZE);
    exit.code = emitter->at;
    exit.held = (uint8_t)emitter->held;
    emit_jump(emitter, exits_make_stub(exit));
    /* There is room for a jcc, and for a jmp to the way that it does not take. */
    if (is_branch)
        emitter->at += BRANCH_SIZE;
}

void exits_emit_instruction(struct emitter *emitter, const struct block *block, uint64_t detail)
{
    struct exit *exit = emit_departure(emitter, (struct exit){.block = block,
                                                              .target = detail,
                                                              .kind = EXIT_TO_INSTRUCTION,
                                                              .held = (uint8_t)emitter->held});
    exit->code = emitter->at;
}

static void count_exit(struct emitter *emitter, struct region *region, const struct block *block,
                       bool keeps_flags)
{
    emit_count(emitter, region_add_slot(region, EXACT_SLOT_EDGE, block, 0),
               (int32_t)block_end_potential(block), keeps_flags, 0);
}

void exits_emit_call(struct emitter *emitter, struct region *region, const struct block *block)
{
    enum {
        SLOT_ACCESS_SIZE = 7
    };
    if (!block->callee)
        emit_access(emitter, STORE, R11, THREAD_BASE, THREAD_TARGET);
    emit_push(emitter, block_address(block) + block->size);
    emit_own(emitter, HELD_BOTH);
    /* The call is patched, and exits_find_call_slot() reads the word before it. */
    emitter->at += SLOT_ACCESS_SIZE;
    const uint8_t *unpadded = emitter->at;
    emit_align_patch(emitter, JUMP_SIZE);
    const size_t padding = (size_t)(emitter->at - unpadded);
    emitter->at -= SLOT_ACCESS_SIZE + padding;
    emit_bytes(emitter, unpadded, padding);
    const uint64_t back = (uint64_t)emitter->at + SLOT_ACCESS_SIZE + JUMP_SIZE;
    EMIT(emitter, 0x4D, (uint8_t)(block->callee ? LOAD : ADDRESS), 0x9B); /* SLOT(%r11), %r11 */
    emit_word(emitter, (uint32_t)region_add_slot(region, EXACT_SLOT_CALLEE, block, back));
    EMIT(emitter, 0xE8);
    emit_distance(emitter, block->callee ? stub_slow_call : stub_indirect_call);
}

int32_t exits_find_call_slot(uint64_t code)
{
    int32_t slot;
    memcpy(&slot, (const void *)(code - JUMP_SIZE - sizeof slot), sizeof slot);
    return slot;
}

/* A prologue gets the context that the site's slot has, which may be none or a retired region's. */
static uint8_t *emit_prologue(struct region *region, const struct entry *entry)
{
    const size_t size = (size_t)(stub_enter_end - stub_enter);
    struct emitter emitter = {.at = cache_reserve(region, size + 48)};
    emit_jump(&emitter, stub_slow_call);
    uint8_t *prologue = emitter.at;
    EMIT(&emitter, 0x4D, 0x85, 0xDB); /* test %r11, %r11 */
    EMIT(&emitter, 0x70 | IF_EQUAL, (uint8_t)(prologue - JUMP_SIZE - emitter.at - 2));
    emit_access(&emitter, 0x81, 7, R11, CONTEXT_REGION); /* cmpl $NUMBER */
    emit_word(&emitter, region->number);
    EMIT(&emitter, 0x70 | IF_NOT_EQUAL, (uint8_t)(prologue - JUMP_SIZE - emitter.at - 2));
    emit_access(&emitter, COMPARE, R10, THREAD_BASE, THREAD_LIMIT);
    EMIT(&emitter, 0x70 | IF_NOT_BELOW, (uint8_t)(prologue - JUMP_SIZE - emitter.at - 2));
    emit_bytes(&emitter, stub_enter, size);
    if (entry->code)
        emit_jump(&emitter, entry->code);
    region->chunk->cursor = emitter.at;
    return prologue;
}

void exits_link_call(uint64_t code, struct region *region, struct entry *entry)
{
    if (!entry->prologue)
        entry->prologue = emit_prologue(region, entry);
    const uint32_t distance = (uint32_t)((uint64_t)entry->prologue - code);
    if (code && memcmp((const void *)(code - sizeof distance), &distance, sizeof distance) != 0)
        emit_patch((uint8_t *)code - sizeof distance, (const uint8_t *)&distance, sizeof distance);
}

void exits_emit_return(struct emitter *emitter, struct region *region, const struct block *block,
                       bool keeps_flags, uint64_t popped)
{
    if (keeps_flags || popped) {
        exits_emit_instruction(emitter, block, popped);
        return;
    }
    count_exit(emitter, region, block, false);
    emit_jump(emitter, stub_return);
}

void exits_emit_tail_call(struct emitter *emitter, struct region *region, const struct block *block,
                          uint64_t target, bool keeps_flags)
{
    if (!target)
        emit_access(emitter, STORE, R11, THREAD_BASE, THREAD_TARGET);
    count_exit(emitter, region, block, keeps_flags);
    if (target)
        emit_set_target(emitter, target);
    emit_constant(emitter, R11, (uint64_t)region_add_slot(region, EXACT_SLOT_CALLEE, block, 0));
    emit_jump(emitter, keeps_flags ? stub_slow_tail_call : stub_tail_call);
}

static const uint8_t *find_landings(struct region *region)
{
    if (!region->landings) {
        const uint64_t size = region->extent.end - region->extent.start;
        uint8_t *head = cache_take_stub(LANDINGS_HEAD + size * sizeof(int32_t), LANDINGS_HEAD);
        emit_jump(&(struct emitter){.at = head}, stub_slow_jump);
        region->landings = (int32_t *)(void *)(head + LANDINGS_HEAD);
    }
    return (const uint8_t *)region->landings - LANDINGS_HEAD;
}

/* A target within the function is looked up by its offset. Any other is a tail call, or else the
 * dispatcher's business. */
void exits_emit_indirect_jump(struct emitter *emitter, struct region *region,
                              const struct block *block, bool keeps_flags)
{
    const int32_t cost = (int32_t)block_end_potential(block);
    const int32_t counter = region_add_slot(region, EXACT_SLOT_EDGE, block, 0);
    const int32_t callee = region_add_slot(region, EXACT_SLOT_CALLEE, block, 0);
    emit_access(emitter, STORE, R11, THREAD_BASE, THREAD_TARGET);
    emit_access(emitter, STORE, RAX, THREAD_BASE, THREAD_SPILL);
    if (keeps_flags) {
        EMIT(emitter, 0x9F, 0x0F, 0x90, 0xC0); /* lahf; seto %al */
        emit_access(emitter, STORE_HALF, RAX, THREAD_BASE, THREAD_JUMP_FLAGS);
    }
    emit_own(emitter, HELD_R10);
    emit_access(emitter, LOAD, RAX, R10, FRAME_SLOTS);
    emit_access(emitter, WIDE | 0xFF, 0, RAX, counter);    /* incq */
    emit_access(emitter, WIDE | 0x81, 0, R10, FRAME_COST); /* addq */
    emit_word(emitter, (uint32_t)cost);

    emit_constant(emitter, RAX, region->extent.start);
    EMIT(emitter, 0x49, 0x29, 0xC3, 0x49, 0x81, 0xFB); /* sub %rax, %r11; cmp $SIZE, %r11 */
    emit_word(emitter, (uint32_t)(region->extent.end - region->extent.start));
    EMIT(emitter, 0x70 | IF_NOT_BELOW, 0);
    uint8_t *inside = emitter->at;
    emit_constant(emitter, RAX, (uint64_t)find_landings(region));
    EMIT(emitter, 0x4E, 0x63, 0x5C, 0x98, LANDINGS_HEAD); /* movslq HEAD(%rax,%r11,4), %r11 */
    EMIT(emitter, 0x49, 0x01, 0xC3);                      /* add %rax, %r11 */
    emit_access(emitter, LOAD, RAX, THREAD_BASE, THREAD_SPILL);
    EMIT(emitter, 0x41, 0xFF, 0xE3); /* jmp *%r11 */

    inside[-1] = (uint8_t)(emitter->at - inside);
    emit_access(emitter, LOAD, RAX, THREAD_BASE, THREAD_SPILL);
    emit_constant(emitter, R11, (uint64_t)callee);
    emit_jump(emitter, stub_indirect_tail);
}

void exits_emit_landing(struct emitter *emitter, bool restores_flags)
{
    if (restores_flags) {
        EMIT(emitter, 0x49, 0x89, 0xC3); /* mov %rax, %r11 */
        emit_access(emitter, LOAD_HALF, RAX, THREAD_BASE, THREAD_JUMP_FLAGS);
        EMIT(emitter, 0x04, 0x7F, 0x9E, 0x4C, 0x89, 0xD8); /* add $127, %al; sahf; mov %r11, %rax */
    }
    emit_access(emitter, LOAD, R11, R10, FRAME_SLOTS);
}

void exits_link_landing(struct region *region, uint64_t address, const struct entry *entry)
{
    const uint8_t *head = find_landings(region);
    region->landings[address - region->extent.start] = (int32_t)(entry->landing - head);
}

uint64_t exits_merge_flags(uint64_t flags, uint32_t stored)
{
    enum {
        LAHF_FLAGS = 0xD5,
        OVERFLOW_BIT = 11
    };
    return (flags & ~(LAHF_FLAGS | 1ULL << OVERFLOW_BIT)) | (stored >> 8 & LAHF_FLAGS) |
           (stored & 1) << OVERFLOW_BIT;
}
