/* Grows the table by doubling, so that it is never more than half full. */
#include "recorder/hooks/entrances.h"

#include <string.h>

#include "recorder/thread.h"

enum {
    FIRST_CAPACITY = 256
};

static size_t size_of(const struct mmrec_entrances *table)
{
    return (table->mask + 1) * sizeof *table->entries;
}

static bool init(struct mmrec_entrances *table, size_t capacity)
{
    *table = (struct mmrec_entrances){.mask = capacity - 1};
    table->entries = mmrec_system_map(size_of(table));
    return table->entries;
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

static bool grow(struct mmrec_entrances *table)
{
    struct mmrec_shield shield;
    mmrec_shield_raise(&shield);
    struct mmrec_entrances larger;
    bool has_grown = init(&larger, 2 * (table->mask + 1));
    if (has_grown) {
        for (const struct mmrec_entrance *old = table->entries; old <= table->entries + table->mask;
             old++)
            if (old->place)
                *mmrec_entrances_probe(&larger, old->place, old->function) = *old;
        larger.count = table->count;
        mmrec_entrances_finish(table);
        *table = larger;
    }
    mmrec_shield_lower(&shield);
    return has_grown;
}

void mmrec_entrances_put(struct mmrec_entrances *table, const struct mmrec_entrance *entrance)
{
    if (table->count > table->mask / 2 && !grow(table))
        return;
    struct mmrec_entrance *entry =
        mmrec_entrances_probe(table, entrance->place, entrance->function);
    table->count += !entry->place;
    /* The key comes last, in case a signal handler jumps out of here. */
    *entry = (struct mmrec_entrance){entry->place, entrance->function, entrance->outer,
                                     entrance->id, entrance->reach,    entrance->lift};
    atomic_signal_fence(memory_order_seq_cst);
    entry->place = entrance->place;
}
