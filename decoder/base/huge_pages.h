/* Asks for transparent huge pages for large tables, on which small pages' faults and misses would
 * cost more than the work. */
#ifndef DECODER_BASE_HUGE_PAGES_H
#define DECODER_BASE_HUGE_PAGES_H

#include <glib.h>
#include <stdint.h>
#include <sys/mman.h>

/* The start of `memory` keeps small pages, for tables of which little is used. */
static inline void ask_for_huge_pages(void *memory G_GNUC_UNUSED, size_t size G_GNUC_UNUSED)
{
#ifdef MADV_HUGEPAGE
    const size_t huge = 2 << 20;
    const size_t skipped = huge - (uintptr_t)memory % huge;
    if (size >= skipped + huge)
        madvise((char *)memory + skipped, (size - skipped) / huge * huge, MADV_HUGEPAGE);
#endif
}

#endif
