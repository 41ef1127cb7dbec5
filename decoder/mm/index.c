#include "decoder/mm/index.h"

#include "decoder/base/huge_pages.h"

enum {
    ENTRIES_PER_READ = 4096,
    SPARE_IDS = 1 << 16
};

void mm_index_cursor_init(struct mm_index_cursor *cursor, struct mm_file *file)
{
    *cursor = (struct mm_index_cursor){
        .file = file,
        .total = mm_file_count_records(file, MM_STREAM_INDEX, 2 * file->word_size),
        .entries = g_new(struct mm_index_entry, ENTRIES_PER_READ),
    };
}

void mm_index_cursor_finish(struct mm_index_cursor *cursor)
{
    g_free(cursor->entries);
}

bool mm_index_cursor_next(struct mm_index_cursor *cursor)
{
    const size_t word_size = cursor->file->word_size;
    const size_t entry_size = 2 * word_size;
    cursor->count = (size_t)MIN(ENTRIES_PER_READ, cursor->total - cursor->position);
    if (cursor->count == 0 ||
        !mm_file_read(cursor->file, MM_STREAM_INDEX, MM_HEADER_SIZE + cursor->position * entry_size,
                      cursor->entries, cursor->count * entry_size))
        return false;
    cursor->position += cursor->count;
    if (G_BYTE_ORDER == G_LITTLE_ENDIAN && entry_size == sizeof *cursor->entries)
        return true;
    /* Last to first, because narrow entries grow where they lie. */
    for (size_t i = cursor->count; i-- > 0;) {
        const uint8_t *stored = (const uint8_t *)cursor->entries + i * entry_size;
        uint64_t id = mm_load_word(stored, word_size);
        uint64_t offset = mm_load_word(stored + word_size, word_size);
        cursor->entries[i] = (struct mm_index_entry){id, offset};
    }
    return true;
}

void mm_id_table_init(struct mm_id_table *table, uint64_t entries)
{
    table->flat_size = MIN(2 * entries + SPARE_IDS, MM_LAST_VIRTUAL_ID + 1);
    table->flat = g_new0(uint32_t, (size_t)table->flat_size);
    ask_for_huge_pages(table->flat, (size_t)table->flat_size * sizeof *table->flat);
    table->beyond = g_hash_table_new(NULL, NULL);
}

void mm_id_table_finish(struct mm_id_table *table)
{
    g_free(table->flat);
    if (table->beyond)
        g_hash_table_destroy(table->beyond);
}
