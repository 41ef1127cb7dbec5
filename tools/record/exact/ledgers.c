#include "tools/record/exact/ledgers.h"

#include <stddef.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* NULL unless the memory has all of the items. */
static const void *find_shared(struct ledgers *ledgers, uint64_t address, size_t count, size_t size)
{
    const uint64_t offset = address - EXACT_MEMORY_ADDRESS;
    if (offset % sizeof address == 0 && offset <= ledgers->size &&
        count <= (ledgers->size - offset) / size)
        return ledgers->memory + offset;
    ledgers->is_sound = false;
    return NULL;
}

static bool copy_shared(struct ledgers *ledgers, void *copy, uint64_t address, size_t size)
{
    const void *shared = find_shared(ledgers, address, 1, size);
    if (shared)
        memcpy(copy, shared, size);
    return shared;
}

static int compare_addresses(const void *left, const void *right)
{
    const uint64_t first = *(const uint64_t *)left, second = *(const uint64_t *)right;
    return (first > second) - (first < second);
}

static struct ledger_context *find_context(const struct ledgers *ledgers, uint64_t address)
{
    return bsearch(&address, ledgers->contexts->data, ledgers->contexts->len,
                   sizeof(struct ledger_context), compare_addresses);
}

static void add_stop(struct ledgers *ledgers, uint64_t owner, struct block_stop stop)
{
    struct ledger_context *context = find_context(ledgers, owner);
    const struct mapped_block *block = code_map_block(ledgers->map, stop.block);
    if (!context) /* it is hidden */
        return;
    if (!block || block->record.region != context->region || stop.done > block->count) {
        ledgers->is_sound = false;
        return;
    }
    stop.next = context->stops;
    context->stops = ledgers->stops->len;
    g_array_append_val(ledgers->stops, stop);
}

static void add_context(struct ledgers *ledgers, const struct exact_context *context,
                        uint64_t address, uint32_t thread)
{
    const struct mapped_region *region = code_map_region(ledgers->map, context->region);
    const bool is_full = context->kind == EXACT_CONTEXT_FULL;
    if (!region && (context->region || !is_full)) {
        ledgers->is_sound = false;
        return;
    }
    struct ledger_context added = {
        .address = address,
        .cost = context->merged + (is_full ? 0 : context->cost),
        .region = (uint32_t)context->region,
        .slot = context->slot,
        .thread = thread,
        .kind = context->kind,
    };
    if (region && (is_full || context->kind == EXACT_CONTEXT_FLAT))
        added.slots =
            find_shared(ledgers, (uint64_t)context->slots, region->slot_count, sizeof address);
    g_array_append_val(ledgers->contexts, added);
}

/* Each context lies above those that are older, so no list has a circle. */
static void read_ledger(struct ledgers *ledgers, const struct shared_address *ledger, GArray *stops)
{
    struct exact_context context;
    uint64_t address = 0;
    copy_shared(ledgers, &address, ledger->address, sizeof address);
    while (address && copy_shared(ledgers, &context, address, sizeof context)) {
        if (context.kind == EXACT_CONTEXT_STOP)
            g_array_append_val(stops, context);
        else if (!context.is_hidden && context.kind != EXACT_CONTEXT_ALIAS &&
                 (context.kind != EXACT_CONTEXT_TOTAL || context.link.key))
            add_context(ledgers, &context, address, ledger->thread);
        ledgers->is_sound &= (uint64_t)context.older < address;
        address = (uint64_t)context.older < address ? (uint64_t)context.older : 0;
    }
}

static void find_parents(struct ledgers *ledgers)
{
    struct ledger_context *contexts = (struct ledger_context *)(void *)ledgers->contexts->data;
    for (guint i = 1; i < ledgers->contexts->len; i++) {
        struct ledger_context *context = &contexts[i];
        uint64_t address = 0;
        if (!context->region || context->kind > EXACT_CONTEXT_LUMP)
            continue;
        copy_shared(ledgers, &address, context->address + offsetof(struct exact_context, parent),
                    sizeof address);
        const struct ledger_context *parent = find_context(ledgers, address);
        if (parent && parent < context)
            context->parent = (uint32_t)(parent - contexts);
        else
            ledgers->is_sound = false;
    }
}

struct ledgers *ledgers_read(int file, const struct code_map *map, const GArray *addresses)
{
    struct ledgers *ledgers = g_new0(struct ledgers, 1);
    ledgers->map = map;
    ledgers->contexts =
        g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct ledger_context)), 1);
    ledgers->stops = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct block_stop)), 1);
    struct stat status;
    uint64_t used = 0;
    if (fstat(file, &status) != 0 ||
        pread(file, &used, sizeof used, offsetof(struct exact_memory, used)) < 0)
        return ledgers;
    /* A running process may take more before its ledgers are read. */
    const size_t size = MIN(used + (16 << 20), (uint64_t)status.st_size);
    const void *memory = mmap(NULL, size, PROT_READ, MAP_SHARED, file, 0);
    if (memory == MAP_FAILED)
        return ledgers;
    ledgers->memory = memory;
    ledgers->size = size;
    ledgers->is_sound = true;

    g_autoptr(GArray) stops = g_array_new(FALSE, FALSE, sizeof(struct exact_context));
    for (guint i = 0; i < addresses->len; i++)
        read_ledger(ledgers, &g_array_index(addresses, struct shared_address, i), stops);
    g_array_sort(ledgers->contexts, compare_addresses);
    find_parents(ledgers);
    for (guint i = 0; i < stops->len; i++) {
        const struct exact_context *stop = &g_array_index(stops, struct exact_context, i);
        add_stop(ledgers, (uint64_t)stop->parent,
                 (struct block_stop){(uint32_t)(stop->link.key >> 8), (uint8_t)stop->link.key,
                                     stop->cost, 0});
    }
    return ledgers;
}

void ledgers_destroy(struct ledgers *ledgers)
{
    if (ledgers->memory)
        munmap((void *)(uintptr_t)ledgers->memory, ledgers->size);
    g_array_unref(ledgers->contexts);
    g_array_unref(ledgers->stops);
    g_free(ledgers);
}

/* The block of a region whose call returns to `code`, or 0. */
static uint32_t find_call(const struct code_map *map, uint64_t region_number, uint64_t code)
{
    const struct mapped_region *region = code_map_region(map, region_number);
    for (const struct mapped_slot *slot = region ? code_map_slot(map, region->last_slot) : NULL;
         slot; slot = code_map_slot(map, slot->earlier))
        if (slot->record.use == EXACT_SLOT_CALLEE && slot->record.target == code)
            return slot->record.block;
    return 0;
}

/* Does what the frame's return would have, and returns the frame's cost. */
static uint64_t close_frame(struct ledgers *ledgers, const struct exact_frame *frame,
                            const struct exact_frame *callee, uint64_t block_number, uint64_t cost)
{
    struct exact_context context;
    uint64_t owner;
    if (!copy_shared(ledgers, &context, (uint64_t)frame->context, sizeof context) ||
        !copy_shared(ledgers, &owner, (uint64_t)frame->slots - sizeof owner, sizeof owner))
        return cost;
    if (callee)
        block_number = callee->guest & EXACT_FRAME_UNCALLED
                           ? 0
                           : find_call(ledgers->map, context.region, callee->code);
    const struct mapped_block *block = code_map_block(ledgers->map, block_number);
    /* A thread that was killed in the dispatcher may have left its block for another frame. */
    if (block && block->record.region == context.region) {
        add_stop(ledgers, owner, (struct block_stop){(uint32_t)block_number, block->count, 1, 0});
        cost += block->end_potential;
    }
    cost += frame->cost;
    struct ledger_context *lump = find_context(ledgers, (uint64_t)frame->context);
    struct ledger_context *total = find_context(ledgers, (uint64_t)context.total);
    if (lump && lump->kind == EXACT_CONTEXT_LUMP)
        lump->cost += cost;
    if (total && context.total)
        total->cost = frame->total + cost;
    return frame->guest & EXACT_FRAME_HIDDEN ? 0 : cost;
}

uint64_t ledgers_close_thread(struct ledgers *ledgers, uint64_t address)
{
    struct exact_thread thread;
    if (!copy_shared(ledgers, &thread, address, sizeof thread) || !thread.root)
        return 0;
    const size_t count = ((uint64_t)thread.top - (uint64_t)thread.root) / sizeof *thread.top + 1;
    const struct exact_frame *frames =
        find_shared(ledgers, (uint64_t)thread.root, count, sizeof *frames);
    uint64_t cost = 0;
    for (size_t i = frames ? count : 0; i--;)
        cost = close_frame(ledgers, &frames[i], i + 1 < count ? &frames[i + 1] : NULL, thread.block,
                           cost);
    return cost;
}
