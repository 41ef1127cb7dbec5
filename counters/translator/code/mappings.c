#include "counters/translator/code/mappings.h"

#include <sys/mman.h>

/* Sorted, with neighbours that are alike merged. New mappings lie below most others, so the array
 * ends with the area and grows at its start. */
static struct area area = {ZONE_MAPPINGS, ZONE_HEAP - ZONE_MAPPINGS,
                           .protection = PROT_READ | PROT_WRITE};
static struct mapping *mappings = (struct mapping *)ZONE_MAPPINGS;
static size_t count;

/* No gap above `top` has room for this size and alignment. */
static struct {
    uint64_t size, alignment, top;
} last_search;

static struct table modules;

const struct module *mappings_read_module(int file, uint64_t offset, bool is_interpreter)
{
    static const struct module unknown = {.facts.number = EXACT_ANONYMOUS};
    struct exact_module facts;
    const struct exact_call call = {EXACT_CALL_MODULE, is_interpreter, offset};
    if (!link_ask_for_module(&call, file, &facts))
        return &unknown;
    const size_t size = facts.function_count * sizeof(struct exact_function);
    struct module *module = table_find(&modules, NULL, facts.number);
    if (!module) {
        module = memory_take(sizeof *module);
        module->functions = memory_take(size);
        table_put(&modules, &module->link, NULL, facts.number);
    }
    module->facts = facts;
    return link_receive(module->functions, size) ? module : &unknown;
}

/* The index of the first mapping that ends after an address. */
static size_t search(uint64_t address)
{
    size_t low = 0, high = count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (mappings[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void splice(size_t index, size_t removed, const struct mapping *added)
{
    if (mappings == (struct mapping *)ZONE_MAPPINGS) {
        area_take(&area, (count + 1) * sizeof *mappings, 1);
        mappings = memcpy(mappings + count + 1, mappings, count * sizeof *mappings);
    }
    const ptrdiff_t growth = (added != NULL) - (ptrdiff_t)removed;
    if (growth)
        mappings = memmove(mappings - growth, mappings, index * sizeof *mappings);
    count += (size_t)growth;
    if (added)
        mappings[index] = *added;
}

/* Returns the index of the first mapping that starts at or after the address. */
static size_t split(uint64_t address)
{
    const size_t index = search(address);
    if (index == count || mappings[index].start >= address)
        return index;
    const struct mapping whole = mappings[index];
    splice(index, 0, &whole);
    mappings[index].end = mappings[index + 1].start = address;
    return index + 1;
}

static void merge_with_previous(size_t index)
{
    if (!index || index >= count)
        return;
    struct mapping *first = &mappings[index - 1];
    const struct mapping *second = &mappings[index];
    if (first->end == second->start && first->protection == second->protection &&
        first->is_shared == second->is_shared && first->had_code == second->had_code &&
        first->had_writable_code == second->had_writable_code && first->module == second->module &&
        first->bias == second->bias) {
        first->end = second->end;
        splice(index, 1, NULL);
    }
}

void mappings_add(struct mapping mapping)
{
    mapping.had_code |= (mapping.protection & PROT_EXEC) != 0;
    mapping.had_writable_code |= mapping.protection & PROT_EXEC && mapping.protection & PROT_WRITE;
    const size_t first = split(mapping.start);
    splice(first, split(mapping.end) - first, &mapping);
    merge_with_previous(first + 1);
    merge_with_previous(first);
}

void mappings_remove(uint64_t start, uint64_t end)
{
    const size_t first = split(start);
    const size_t removed = split(end) - first;
    splice(first, removed, NULL);
    if (removed)
        last_search.top = 0;
}

void mappings_protect(uint64_t start, uint64_t end, int protection)
{
    while (start < end) {
        const struct mapping *next = mappings_find_next(start);
        /* A range that is not known here was mapped by a call such as shmat. */
        struct mapping part = next && next->start <= start
                                  ? *next
                                  : (struct mapping){.end = next ? next->start : end};
        part.start = start;
        start = part.end = LESSER(part.end, end);
        part.protection = protection;
        mappings_add(part);
    }
}

const struct mapping *mappings_find_next(uint64_t address)
{
    const size_t index = search(address);
    return index < count ? &mappings[index] : NULL;
}

const struct mapping *mappings_find(uint64_t address)
{
    static size_t latest;
    if (latest >= count || address < mappings[latest].start || address >= mappings[latest].end)
        latest = search(address);
    return latest < count && mappings[latest].start <= address ? &mappings[latest] : NULL;
}

uint64_t mappings_find_room(uint64_t size, uint64_t alignment)
{
    const bool resumes =
        last_search.top && size >= last_search.size && alignment >= last_search.alignment;
    for (size_t index = search(resumes ? last_search.top : ZONE);; index--) {
        const uint64_t top = index < count ? LESSER(mappings[index].start, ZONE) : ZONE;
        const uint64_t bottom = GREATER(index ? mappings[index - 1].end : 0, LOWEST_MAPPING);
        if (top >= bottom + size && ((top - size) & -alignment) >= bottom) {
            last_search.size = size;
            last_search.alignment = alignment;
            last_search.top = top;
            return (top - size) & -alignment;
        }
        if (bottom == LOWEST_MAPPING)
            return 0;
    }
}

uint64_t mappings_measure_code(uint64_t address)
{
    uint64_t end = address;
    for (const struct mapping *mapping; end - address <= PAGE && (mapping = mappings_find(end)) &&
                                        mapping->protection & PROT_EXEC;)
        end = mapping->end;
    return end - address;
}

bool mapping_is_volatile(const struct mapping *mapping)
{
    return !mapping->module || mapping->is_shared || mapping->protection & PROT_WRITE;
}

bool mapping_can_rewrite_itself(const struct mapping *mapping)
{
    return mapping_is_volatile(mapping) && (mapping->is_shared || mapping->had_writable_code);
}

struct extent mappings_find_extent(uint64_t address)
{
    const struct mapping *mapping = mappings_find(address);
    struct extent extent = {address & -PAGE, (address & -PAGE) + PAGE, address & -PAGE,
                            .is_anonymous = !mapping->module};
    if (!mapping->module)
        return extent;
    const struct exact_function *functions = mapping->module->functions;
    const size_t function_count = mapping->module->facts.function_count;
    const uint64_t bias = mapping->bias;
    size_t low = 0, high = function_count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (functions[middle].offset <= address - bias)
            low = middle + 1;
        else
            high = middle;
    }
    if (low < function_count)
        extent.end = LESSER(extent.end, bias + functions[low].offset);
    if (!low)
        return extent;
    const struct exact_function *function = &functions[low - 1];
    const uint64_t start = bias + function->offset, end = start + function->size;
    if (address < end)
        return (struct extent){
            start, end,  bias + function->owner, function->name, function->label, function->flags,
            true,  false};
    extent.owner = extent.start = GREATER(extent.start, end);
    return extent;
}
