#include "counters/translator/code/cache.h"

#include <stdatomic.h>
#include <sys/mman.h>

#include "counters/translator/x86/instruction.h"

#define PROTECTION (PROT_READ | PROT_WRITE | PROT_EXEC)

enum {
    CHUNK_ALIGNMENT = 32,
    LEAST_CHUNK = 256,
    MOST_FIRST_CHUNK = 1536,
    LARGEST_CHUNK = 16384,
};

static struct area code_area = {ZONE, ZONE_DETOURS - ZONE, PROTECTION, .is_dense = true};
static struct area detour_area = {ZONE_DETOURS, ZONE_STUBS - ZONE_DETOURS,
                                  .protection = PROTECTION};
static struct area stub_area = {ZONE_STUBS, ZONE_TRANSLATOR - ZONE_STUBS, .protection = PROTECTION};
static struct area chunk_area = {ZONE_CHUNKS, ZONE_MAPPINGS - ZONE_CHUNKS,
                                 .protection = PROT_READ | PROT_WRITE};
static struct chunk *const chunks = (struct chunk *)ZONE_CHUNKS; /* by rising address */
static atomic_size_t chunk_count;

uint8_t *cache_reserve(struct region *region, size_t size)
{
    struct chunk *old = region->chunk;
    size += JUMP_SIZE;
    if (old && old->cursor + size <= old->end)
        return old->cursor;
    if (old && old == chunks + chunk_count - 1 && old->end - old->start < LARGEST_CHUNK) {
        const size_t more = round_up(size, CHUNK_ALIGNMENT);
        old->end = (uint8_t *)area_take(&code_area, more, 1) + more;
        return old->cursor;
    }
    const size_t guess = old ? LESSER(2 * (size_t)(old->end - old->start), LARGEST_CHUNK)
                             : LESSER(LEAST_CHUNK + 2 * (region->extent.end - region->extent.start),
                                      MOST_FIRST_CHUNK);
    size = round_up(GREATER(size, guess), CHUNK_ALIGNMENT);
    uint8_t *start = area_take(&code_area, size, CHUNK_ALIGNMENT);
    region->chunk = area_take(&chunk_area, sizeof *chunks, 1);
    *region->chunk = (struct chunk){start, start, start + size, NULL};
    chunk_count++;
    if (old) {
        const int32_t distance = (int32_t)(start - old->cursor - JUMP_SIZE);
        *old->cursor = 0xE9;
        memcpy(old->cursor + 1, &distance, sizeof distance);
    }
    return start;
}

uint8_t *cache_take_stub(size_t size, size_t alignment)
{
    return area_take(&stub_area, size, alignment);
}

void *cache_take_detour(size_t size)
{
    return area_take(&detour_area, size, 8);
}

bool cache_holds(uint64_t code)
{
    return code >= ZONE && code < ZONE_TRANSLATOR;
}

static const struct block *find_block(const uint8_t *code)
{
    size_t low = 0, high = chunk_count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (chunks[middle].start <= code)
            low = middle + 1;
        else
            high = middle;
    }
    const struct block *block = low ? chunks[low - 1].latest : NULL;
    while (block && block->code > code)
        block = block->earlier;
    return block;
}

bool cache_find_position(uint64_t address, bool is_fault, struct position *position)
{
    const uint8_t *code = (const uint8_t *)address;
    const struct block *block = address >= ZONE && address < ZONE_DETOURS ? find_block(code) : NULL;
    if (!block)
        return false;
    const uint8_t *at = block->code;
    uint64_t guest = block_address(block);
    for (unsigned i = 0; i < block->count; guest += block->steps[i++].length) {
        const struct step step = block->steps[i];
        const bool is_last = i + 1 == block->count;
        at += step.distance;
        if (at != code && !(is_fault && is_last && at < code && code < block->code + block->reach))
            continue;
        *position = (struct position){
            .interruption = {.block = block, .done = i, .address = guest},
            .held = (enum held)step.held,
            .borrowed = step.borrowed ? RSP + step.borrowed : -1,
            .is_repeat = is_last && block->last_kind == INSTRUCTION_REPEAT,
            .has_pushed = at != code && *code == 0xE8,
        };
        return true;
    }
    return false;
}
