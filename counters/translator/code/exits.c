#include "counters/translator/code/exits.h"

#include "counters/translator/code/stubs.h"

enum {
    STUB_SIZE = 17,
    /* A table of landings starts with the code that its zeros lead to, and with two words. */
    HEAD_ADDRESS = 16,
    EXTENT_START = 24,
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

static const uint8_t *make_stub(struct exit exit)
{
    uint8_t *stub = cache_take_stub(STUB_SIZE, 1);
    emit_departure(&(struct emitter){.at = stub}, exit);
    return stub;
}

void exits_emit_unlinked(struct emitter *emitter, struct exit exit)
{
    const bool is_branch = exit.kind == EXIT_TO_BRANCH;
    emit_align_patch(emitter, 0, is_branch ? BRANCH_SIZE : JUMP_SIZE);
    exit.code = emitter->at;
    exit.held = (uint8_t)emitter->held;
    exit.stale = (uint8_t)emitter->stale;
    emit_jump(emitter, make_stub(exit));
    /* There is room for a jcc, and for a jmp to the way that it does not take. */
    if (is_branch)
        emitter->at += BRANCH_SIZE;
}

void exits_emit_visit(struct emitter *emitter, enum exit_kind kind, const struct block *block,
                      uint64_t target)
{
    struct exit *exit = emit_departure(emitter, (struct exit){.block = block,
                                                              .target = target,
                                                              .kind = (uint8_t)kind,
                                                              .held = (uint8_t)emitter->held});
    exit->code = emitter->at;
}

static void count_exit(struct emitter *emitter, struct region *region, const struct block *block,
                       bool keeps_flags)
{
    emit_count(emitter, region_add_slot(region, EXACT_SLOT_EDGE, block, 0),
               (int32_t)block_end_potential(block), keeps_flags, 0);
    emit_own(emitter, HELD_R10);
}

enum {
    SLOT_ACCESS_SIZE = 7
};

/* exits_find_call_slot() reads the word before the call. */
static int32_t emit_call(struct emitter *emitter, struct region *region, const struct block *block,
                         enum access access, const uint8_t *stub)
{
    const uint64_t back = (uint64_t)emitter->at + SLOT_ACCESS_SIZE + JUMP_SIZE;
    const int32_t slot = region_add_slot(region, EXACT_SLOT_CALLEE, block, back);
    EMIT(emitter, 0x4D, (uint8_t)access, 0x9B); /* SLOT(%r11), %r11 */
    emit_word(emitter, (uint32_t)slot);
    EMIT(emitter, 0xE8);
    emit_distance(emitter, stub);
    return slot;
}

/* Most indirect calls, and all through the PLT, have one target. So each is a direct call of the
 * first target that it has, and takes this detour for any other. */
struct detour {
    uint64_t expected;
    uint64_t guest;      /* the return address */
    const uint8_t *back; /* of the direct call */
    uint8_t call[25];
    uint8_t jump[JUMP_SIZE];
};

void exits_emit_call(struct emitter *emitter, struct region *region, struct block *block)
{
    const uint64_t guest = block_address(block) + block->size;
    struct detour *detour = block->callee ? NULL : cache_take_detour(sizeof *detour);
    if (detour && !fits_word(guest)) {
        EMIT(emitter, 0xFF, 0x35); /* push */
        emit_distance(emitter, &detour->guest);
    } else {
        emit_push(emitter, guest);
    }
    if (detour) {
        emit_own(emitter, HELD_R10);
        EMIT(emitter, 0x4C, 0x3B, 0x1D); /* cmp with %r11 */
        emit_distance(emitter, &detour->expected);
        emit_branch(emitter, IF_NOT_EQUAL, detour->call);
    }
    emit_own(emitter, HELD_BOTH);
    emit_align_patch(emitter, SLOT_ACCESS_SIZE, JUMP_SIZE);
    block->slot = (uint32_t)emit_call(emitter, region, block, LOAD, stub_slow_call);
    if (!detour)
        return;
    *detour = (struct detour){.expected = EXACT_FRAME_TAGS, .guest = guest, .back = emitter->at};
    struct emitter aside = {.at = detour->call, .stale = HELD_R11};
    emit_access(&aside, STORE, R11, THREAD_BASE, THREAD_TARGET);
    emit_own(&aside, HELD_R11);
    emit_call(&aside, region, block, ADDRESS, stub_indirect_call);
    emit_jump(&aside, emitter->at);
}

uint64_t exits_expect_target(uint64_t code, uint64_t target)
{
    struct detour *detour = (struct detour *)(code - offsetof(struct detour, jump));
    detour->expected = target;
    return (uint64_t)detour->back;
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
        exits_emit_visit(emitter, EXIT_TO_INSTRUCTION, block, popped);
        return;
    }
    emit_count(emitter, region_add_slot(region, EXACT_SLOT_EDGE, block, 0), 0, false, 0);
    emit_constant(emitter, R11, block_end_potential(block));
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
        const uint64_t words[] = {(uint64_t)head, region->extent.start};
        struct emitter emitter = {.at = head};
        memcpy(head + HEAD_ADDRESS, words, sizeof words);
        EMIT(&emitter, 0x4C, 0x03, 0x1D); /* add to %r11 */
        emit_distance(&emitter, head + EXTENT_START);
        emit_jump(&emitter, stub_slow_jump);
        region->landings = (int32_t *)(void *)(head + LANDINGS_HEAD);
    }
    return (const uint8_t *)region->landings - LANDINGS_HEAD;
}

/* A target within the function is looked up by its offset. Any other is a tail call, or else the
 * dispatcher's business. */
void exits_emit_indirect_jump(struct emitter *emitter, struct region *region,
                              const struct block *block)
{
    const int32_t counter = region_add_slot(region, EXACT_SLOT_EDGE, block, 0);
    const int32_t callee = region_add_slot(region, EXACT_SLOT_CALLEE, block, 0);
    const uint8_t *head = find_landings(region);
    if (block->saves_flags)
        emit_store_flags(emitter, R10);
    emit_own(emitter, HELD_R10);
    emit_access(emitter, WIDE | 0x81, 0, R10, FRAME_COST); /* addq */
    emit_word(emitter, block_end_potential(block));
    emit_access(emitter, LOAD, R10, R10, FRAME_SLOTS);
    emit_access(emitter, WIDE | 0xFF, 0, R10, counter); /* incq */

    EMIT(emitter, 0x4C, 0x2B, 0x1D); /* sub from %r11 */
    emit_distance(emitter, head + EXTENT_START);
    EMIT(emitter, 0x49, 0x81, 0xFB); /* cmp $SIZE, %r11 */
    emit_word(emitter, (uint32_t)(region->extent.end - region->extent.start));
    EMIT(emitter, 0x70 | IF_NOT_BELOW, 0);
    uint8_t *inside = emitter->at;
    emit_constant(emitter, R10, (uint64_t)region->landings);
    EMIT(emitter, 0x4F, 0x63, 0x14, 0x9A); /* movslq (%r10,%r11,4), %r10 */
    EMIT(emitter, 0x4C, 0x03, 0x15);       /* add to %r10 */
    emit_distance(emitter, head + HEAD_ADDRESS);
    EMIT(emitter, 0x41, 0xFF, 0xE2); /* jmp *%r10 */

    inside[-1] = (uint8_t)(emitter->at - inside);
    EMIT(emitter, 0x4C, 0x03, 0x1D); /* add to %r11 */
    emit_distance(emitter, head + EXTENT_START);
    emit_access(emitter, STORE, R11, THREAD_BASE, THREAD_TARGET);
    emit_access(emitter, LOAD, R10, THREAD_BASE, THREAD_TOP);
    emit_constant(emitter, R11, (uint64_t)callee);
    emit_jump(emitter, stub_indirect_tail);
}

void exits_emit_landing(struct emitter *emitter, bool restores_flags)
{
    if (restores_flags) {
        EMIT(emitter, 0x49, 0x89, 0xC2); /* mov %rax, %r10 */
        emit_access(emitter, LOAD_HALF, RAX, THREAD_BASE, THREAD_JUMP_FLAGS);
        emit_restore_flags(emitter);
    }
    emitter->stale = HELD_BOTH;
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
