/* Finds a summary's items by their labels. */
#ifndef ANALYZERS_SUMMARY_LABEL_INDEX_H
#define ANALYZERS_SUMMARY_LABEL_INDEX_H

#include "analyzers/summary/summary.h"

/* Summarizes the inputs by label, and returns a table from each label to its struct mmprof_item,
 * which the caller frees; or NULL on failure. The summary needs summary_finish() either way. */
static inline GHashTable *summary_init_with_index(struct summary *summary, struct inputs *inputs,
                                                  GError **error)
{
    if (!summary_init(summary, inputs, &(struct mmprof_summary_options){0}, error))
        return NULL;
    GHashTable *items = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < summary->items->len; i++) {
        struct mmprof_item *item = &g_array_index(summary->items, struct item, i).figures;
        g_hash_table_insert(items, (void *)(uintptr_t)item->label, item);
    }
    return items;
}

#endif
