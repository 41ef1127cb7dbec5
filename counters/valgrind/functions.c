/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Asks mmrec about each mapped file when its code first runs, which covers dlopen and exec. */
#include "counters/valgrind/functions.h"

#include "counters/valgrind/elf_image.h"
#include "counters/valgrind/record_ring.h"

struct mapping {
    struct mapping *next;
    Addr start;
    Addr last;
    ULong offset; /* of start, in the file */
    ULong count;
    struct exact_function *functions;
};

static struct mapping *mappings;

static const struct mapping *add_mapping(Addr address)
{
    const NSegment *segment = VG_(am_find_nsegment)(address);
    const char *path = segment && segment->kind == SkFileC ? VG_(am_get_filename)(segment) : NULL;
    if (!path)
        return NULL;
    struct mapping *mapping = VG_(malloc)("exact.mapping", sizeof *mapping);
    *mapping = (struct mapping){.next = mappings,
                                .start = segment->start,
                                .last = segment->end,
                                .offset = (ULong)segment->offset};
    /* What the dynamic linker does depends on the environment, and its names shadow libc's. */
    if (!image_is_dynamic_linker(segment))
        mapping->functions = channel_select(path, &mapping->count);
    return mappings = mapping;
}

UInt functions_find(Addr address)
{
    const struct mapping *mapping = mappings;
    while (mapping && (address < mapping->start || address > mapping->last))
        mapping = mapping->next;
    if (!mapping && !(mapping = add_mapping(address)))
        return 0;

    ULong offset = address - mapping->start + mapping->offset;
    for (ULong low = 0, high = mapping->count; low < high;) {
        ULong middle = low + (high - low) / 2;
        if (mapping->functions[middle].offset == offset)
            return (UInt)mapping->functions[middle].label;
        if (mapping->functions[middle].offset < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return 0;
}

void functions_forget(Addr start, SizeT length)
{
    for (struct mapping **link = &mappings; *link;) {
        struct mapping *mapping = *link;
        if (mapping->last < start || mapping->start >= start + length) {
            link = &mapping->next;
            continue;
        }
        *link = mapping->next;
        VG_(free)(mapping->functions);
        VG_(free)(mapping);
    }
}
