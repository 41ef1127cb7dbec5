#include "counters/translator/code/regions.h"

enum {
    SLOTS_FOR_A_BLOCK = 4,
    /* Each context has all the slots, and most functions run a small part of their code. */
    LEAST_CAPACITY = 12,
    BYTES_FOR_A_SLOT = 28,
    MOST_FIRST_CAPACITY = 1 << 10,
    GROWTH = 3,
    MOST_REWRITES = 64,
};

static struct table regions;
static struct region *newest;
static uint32_t region_count;

uint64_t regions_find_place(uint64_t address, uint32_t *module)
{
    const struct mapping *mapping = mappings_find(address);
    *module = mapping && mapping->module ? mapping->module->facts.number : EXACT_ANONYMOUS;
    return *module == EXACT_ANONYMOUS ? address : address - mapping->bias;
}

static uint32_t choose_capacity(const struct extent *extent, const struct region *retired)
{
    if (retired)
        return retired->capacity *
               (retired->used + SLOTS_FOR_A_BLOCK > retired->capacity ? GROWTH : 1);
    return (uint32_t)LESSER(LEAST_CAPACITY + (extent->end - extent->start) / BYTES_FOR_A_SLOT,
                            MOST_FIRST_CAPACITY);
}

struct region *regions_find(uint64_t address)
{
    const struct extent extent = mappings_find_extent(address);
    struct region *known = table_find(&regions, NULL, extent.start);
    if (known && !known->is_retired)
        return known;
    struct region *region = memory_take(sizeof *region);
    *region = (struct region){
        .extent = extent,
        .lowest = extent.start,
        .highest = extent.end,
        .number = ++region_count,
        .capacity = choose_capacity(&extent, known),
        .used = EXACT_FIRST_SLOT,
        .older = newest,
        .keeps_flags = known && known->keeps_flags,
    };
    region->sites = memory_take(region->capacity * sizeof(void *));
    newest = region;
    table_put(&regions, &region->link, NULL, extent.start);

    struct exact_region record = {.capacity = region->capacity};
    record.place = regions_find_place(address, &record.module) -
                   (extent.is_function ? address - extent.start : 0);
    link_put(EXACT_REGION, &record, sizeof record, NULL, 0);
    return region;
}

bool region_has_room(const struct region *region)
{
    return !region->is_retired && region->used + SLOTS_FOR_A_BLOCK <= region->capacity &&
           region->rewrites < MOST_REWRITES;
}

int32_t region_add_slot(struct region *region, enum exact_slot_use use, const struct block *block,
                        uint64_t target)
{
    const struct exact_slot record = {use, block->number, target};
    link_put(EXACT_SLOT, &record, sizeof record, NULL, 0);
    region->sites[region->used] = (struct block *)(uint64_t)block;
    return (int32_t)(region->used++ * sizeof(uint64_t));
}

void region_retire(struct region *region)
{
    region->is_retired = true;
    for (struct entry *entry = region->entries; entry; entry = entry->older) {
        entry->shortcut = NULL;
        if (entry->prologue)
            entry->prologue[PROLOGUE_NUMBER_TOP] = 0xFF;
    }
    region->entries = NULL;
}

bool regions_retire(uint64_t start, uint64_t end)
{
    bool has_retired = false;
    for (struct region **place = &newest; *place;) {
        struct region *region = *place;
        if (!region->is_retired && region->lowest < end && region->highest > start) {
            region_retire(region);
            has_retired = true;
        }
        if (region->is_retired)
            *place = region->older;
        else
            place = &region->older;
    }
    return has_retired;
}
