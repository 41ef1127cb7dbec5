/* Grows the table by doubling, so that it is never more than half full. A search does not wrap: it
 * may run on into a margin that has room for every entrance. */
#include "recorder/hooks/call_sites.h"

#include <string.h>

#include "recorder/lanes/thread.h"

enum {
    FIRST_CAPACITY = 256
};

static size_t capacity_of(const struct mmrec_call_sites *table)
{
    return table->last_offset / sizeof *table->entries + 1;
}

static size_t length_with_margin(const struct mmrec_call_sites *table)
{
    return capacity_of(table) + capacity_of(table) / 2;
}

static size_t size_of(const struct mmrec_call_sites *table)
{
    return length_with_margin(table) * sizeof *table->entries;
}

static bool init(struct mmrec_call_sites *table, size_t capacity)
{
    *table = (struct mmrec_call_sites){.last_offset = (capacity - 1) * sizeof *table->entries};
    table->entries = mmrec_system_map(size_of(table));
    return table->entries;
}

static struct mmrec_call_site *take_free_entry(struct mmrec_call_sites *table, uintptr_t place)
{
    struct mmrec_call_site *entry = mmrec_call_sites_start(table, place);
    while (entry->place)
        entry++;
    table->count++;
    return entry;
}

bool mmrec_call_sites_init(struct mmrec_call_sites *table)
{
    return init(table, FIRST_CAPACITY);
}

void mmrec_call_sites_finish(struct mmrec_call_sites *table)
{
    mmrec_system_unmap(table->entries, size_of(table));
}

void mmrec_call_sites_clear(struct mmrec_call_sites *table)
{
    if (table->count)
        memset(table->entries, 0, size_of(table));
    table->count = 0;
}

static void grow(void *table_pointer)
{
    struct mmrec_call_sites *table = table_pointer, larger;
    if (!init(&larger, 2 * capacity_of(table)))
        return;
    for (size_t i = 0; i < length_with_margin(table); i++)
        if (table->entries[i].place)
            *take_free_entry(&larger, table->entries[i].place) = table->entries[i];
    mmrec_call_sites_finish(table);
    *table = larger;
}

static bool is_full(const struct mmrec_call_sites *table)
{
    return table->count >= capacity_of(table) / 2;
}

void mmrec_call_sites_put(struct mmrec_call_sites *table, const struct mmrec_call_site *call_site)
{
    if (is_full(table))
        mmrec_shield_run(grow, table);
    if (is_full(table))
        return;
    struct mmrec_call_site *entry =
        mmrec_call_sites_find(table, call_site->place, call_site->function);
    if (!entry)
        entry = take_free_entry(table, call_site->place);
    /* The key comes last, in case a signal handler jumps out of here. */
    *entry = (struct mmrec_call_site){entry->place,  call_site->function, call_site->outer,
                                      call_site->id, call_site->reach,    call_site->lift};
    atomic_signal_fence(memory_order_seq_cst);
    entry->place = call_site->place;
}
