/* Grows the table by doubling, so that it is never more than half full. A search does not wrap: it
 * may run on into a margin that has room for every entrance. */
#include "recorder/hooks/call_sites.h"

#include <string.h>

#include "recorder/lanes/thread.h"

enum {
    FIRST_CAPACITY = 256
};

static size_t capacity_of(const struct mmrec_entrances *table)
{
    return table->last_offset / sizeof *table->entries + 1;
}

static size_t length_with_margin(const struct mmrec_entrances *table)
{
    return capacity_of(table) + capacity_of(table) / 2;
}

static size_t size_of(const struct mmrec_entrances *table)
{
    return length_with_margin(table) * sizeof *table->entries;
}

static bool init(struct mmrec_entrances *table, size_t capacity)
{
    *table = (struct mmrec_entrances){.last_offset = (capacity - 1) * sizeof *table->entries};
    table->entries = mmrec_system_map(size_of(table));
    return table->entries;
}

static struct mmrec_entrance *take_free_entry(struct mmrec_entrances *table, uintptr_t place)
{
    struct mmrec_entrance *entry = mmrec_entrances_start(table, place);
    while (entry->place)
        entry++;
    table->count++;
    return entry;
}

bool mmrec_entrances_init(struct mmrec_entrances *table)
{
    return init(table, FIRST_CAPACITY);
}

void mmrec_entrances_finish(struct mmrec_entrances *table)
{
    mmrec_system_unmap(table->entries, size_of(table));
}

void mmrec_entrances_clear(struct mmrec_entrances *table)
{
    if (table->count)
        memset(table->entries, 0, size_of(table));
    table->count = 0;
}

static void grow(void *table_pointer)
{
    struct mmrec_entrances *table = table_pointer, larger;
    if (!init(&larger, 2 * capacity_of(table)))
        return;
    for (size_t i = 0; i < length_with_margin(table); i++)
        if (table->entries[i].place)
            *take_free_entry(&larger, table->entries[i].place) = table->entries[i];
    mmrec_entrances_finish(table);
    *table = larger;
}

static bool is_full(const struct mmrec_entrances *table)
{
    return table->count >= capacity_of(table) / 2;
}

void mmrec_entrances_put(struct mmrec_entrances *table, const struct mmrec_entrance *entrance)
{
    if (is_full(table))
        mmrec_shield_run(grow, table);
    if (is_full(table))
        return;
    struct mmrec_entrance *entry = mmrec_entrances_find(table, entrance->place, entrance->function);
    if (!entry)
        entry = take_free_entry(table, entrance->place);
    /* The key comes last, in case a signal handler jumps out of here. */
    *entry = (struct mmrec_entrance){entry->place, entrance->function, entrance->outer,
                                     entrance->id, entrance->reach,    entrance->lift};
    atomic_signal_fence(memory_order_seq_cst);
    entry->place = entrance->place;
}
