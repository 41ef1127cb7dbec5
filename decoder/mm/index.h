/* The index stream, which maps virtual ids to strings: a cursor over its entries, and a table to
 * keep something for each of those ids. */
#ifndef DECODER_MM_INDEX_H
#define DECODER_MM_INDEX_H

#include "decoder/mm/pages.h"

struct mm_index_entry {
    uint64_t id;
    uint64_t offset;
};

struct mm_index_cursor {
    struct mm_file *file;
    uint64_t position;
    uint64_t total;
    size_t count;
    struct mm_index_entry *entries;
};

void mm_index_cursor_init(struct mm_index_cursor *cursor, struct mm_file *file);
void mm_index_cursor_finish(struct mm_index_cursor *cursor);
/* Reads the next `count` entries. False at the end, and on failure. */
bool mm_index_cursor_next(struct mm_index_cursor *cursor);

/* Writers number their ids densely, so most lie in a flat array. Its size follows the number of
 * entries, not the highest id, and ids beyond it go to a hash table. Absent ids read 0. */
struct mm_id_table {
    uint32_t *flat;
    uint64_t flat_size;
    GHashTable *beyond;
};

void mm_id_table_init(struct mm_id_table *table, uint64_t entries);
/* Accepts a table that is all zero. */
void mm_id_table_finish(struct mm_id_table *table);

/* Both take ids up to MM_METADATA_ID. */
static inline uint32_t mm_id_table_get(const struct mm_id_table *table, uint64_t id)
{
    if (G_LIKELY(id < table->flat_size))
        return table->flat[id];
    return GPOINTER_TO_UINT(g_hash_table_lookup(table->beyond, GUINT_TO_POINTER(id)));
}

/* Ids come in no order, so a loop over the index prefetches the slot of the id this far ahead. */
enum {
    MM_ID_LOOKAHEAD = 16
};

static inline void mm_id_table_prefetch(const struct mm_id_table *table, uint64_t id)
{
    if (G_LIKELY(id < table->flat_size))
        __builtin_prefetch(&table->flat[id]);
}

static inline void mm_id_table_set(struct mm_id_table *table, uint64_t id, uint32_t value)
{
    if (G_LIKELY(id < table->flat_size))
        __atomic_store_n(&table->flat[id], value, __ATOMIC_RELAXED); /* see mm_labels_peek() */
    else
        g_hash_table_insert(table->beyond, GUINT_TO_POINTER(id), GUINT_TO_POINTER(value));
}

#endif
