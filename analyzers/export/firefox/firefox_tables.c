/* The tables that all threads of a Firefox profile share. */
#include "analyzers/export/firefox/firefox_tables.h"

#include "analyzers/text/text.h"
#include "recorder/format/format.h"

enum {
    CATEGORY_LIMIT = 200, /* The viewer keeps a category in a byte. */
    FIRST_SITE = 256,
};

static inline uint32_t intern_pair(struct pairs *pairs, uint32_t first, uint32_t second)
{
    uint32_t known = pair_map_find(&pairs->numbers, first, second);
    if (G_UNLIKELY(!known)) {
        const struct pair pair = {first, second};
        known = g_array_append_val(pairs->keys, pair)->len;
        pair_map_add(&pairs->numbers, first, second, known);
    }
    return known - 1;
}

void tables_init(struct tables *tables, const struct catalog *catalog)
{
    *tables = (struct tables){.catalog = catalog};
    names_init(&tables->strings);
    names_init(&tables->files);
    tables->libraries.keys = g_array_new(false, false, sizeof(struct pair));
    tables->sites = g_array_new(false, false, sizeof(struct site));
    tables->site_numbers =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    tables->definitions = g_array_new(false, true, sizeof(struct definition));
    tables->functions.keys = g_array_new(false, false, sizeof(struct pair));
    tables->frames.keys = g_array_new(false, false, sizeof(struct pair));
    stack_table_init(&tables->stacks);
    tables->category_kinds = g_array_new(false, false, sizeof(uint32_t));
    tables->string_of_label = g_array_new(false, true, sizeof(uint32_t));
    tables->function_of_label = g_array_new(false, true, sizeof(uint32_t));
    tables->category_of_kind = g_array_new(false, true, sizeof(uint32_t));
    tables->stack_of_entry = g_array_new(false, true, sizeof(uint32_t));
    tables->pending_entries = g_array_new(false, false, sizeof(uint32_t));
}

static void finish_pairs(struct pairs *pairs)
{
    g_array_unref(pairs->keys);
    pair_map_clear(&pairs->numbers);
}

void tables_finish(struct tables *tables)
{
    names_finish(&tables->strings);
    names_finish(&tables->files);
    finish_pairs(&tables->libraries);
    g_array_unref(tables->sites);
    g_hash_table_destroy(tables->site_numbers);
    g_array_unref(tables->definitions);
    finish_pairs(&tables->functions);
    finish_pairs(&tables->frames);
    stack_table_finish(&tables->stacks);
    g_array_unref(tables->category_kinds);
    g_array_unref(tables->string_of_label);
    g_array_unref(tables->function_of_label);
    g_array_unref(tables->category_of_kind);
    g_array_unref(tables->stack_of_entry);
    g_array_unref(tables->pending_entries);
}

void tables_begin_profile(struct tables *tables)
{
    g_array_set_size(tables->stack_of_entry, 0);
}

static inline uint32_t *memo_at(GArray *memo, uint32_t index)
{
    if (G_UNLIKELY(index >= memo->len))
        g_array_set_size(memo, index + 1);
    return &g_array_index(memo, uint32_t, index);
}

uint32_t tables_string_of_label(struct tables *tables, uint32_t label)
{
    uint32_t *known = memo_at(tables->string_of_label, label);
    if (G_UNLIKELY(!*known))
        *known = names_intern(&tables->strings, names_text(&tables->catalog->labels, label)) + 1;
    return *known - 1;
}

uint32_t tables_category_of_kind(struct tables *tables, uint32_t kind)
{
    uint32_t *known = memo_at(tables->category_of_kind, kind);
    if (G_UNLIKELY(!*known))
        *known = tables->category_kinds->len < CATEGORY_LIMIT
                     ? FIRST_KIND_CATEGORY + g_array_append_val(tables->category_kinds, kind)->len
                     : CATEGORY_OTHER + 1;
    return *known - 1;
}

static inline uint32_t find_stack(struct tables *tables, uint32_t caller, uint32_t function,
                                  uint32_t site)
{
    return stack_table_intern(&tables->stacks, caller,
                              intern_pair(&tables->frames, function, site));
}

uint32_t tables_stack_of_scope(struct tables *tables, uint32_t caller, const struct event *event)
{
    uint32_t *known = memo_at(tables->function_of_label, event->label);
    if (G_UNLIKELY(!*known))
        *known =
            intern_pair(&tables->functions, tables_string_of_label(tables, event->label), 0) + 1;
    return find_stack(tables, caller, *known - 1, tables_category_of_kind(tables, event->kind));
}

static uint32_t find_library(struct tables *tables, const struct location *location)
{
    const uint32_t path = names_intern(&tables->strings, location->module);
    return intern_pair(
        &tables->libraries, path,
        names_intern(&tables->strings, location->build_id ? location->build_id : ""));
}

static uint32_t find_file(struct tables *tables, const struct source_frame *frame)
{
    return frame->file ? names_intern(&tables->files, frame->file) + 1 : 0;
}

static uint32_t find_function(struct tables *tables, const struct stack_entry *entry)
{
    const uint32_t library =
        entry->location->module ? find_library(tables, entry->location) + 1 : 0;
    const uint32_t function =
        intern_pair(&tables->functions, tables_string_of_label(tables, entry->label), library);
    g_array_set_size(tables->definitions, tables->functions.keys->len);
    struct definition *known = &g_array_index(tables->definitions, struct definition, function);
    if (!known->file || (!known->line && entry->frame->first_line))
        *known = (struct definition){find_file(tables, entry->frame), entry->frame->first_line};
    return function;
}

static uint32_t find_site(struct tables *tables, const struct stack_entry *entry)
{
    const struct location *location = entry->location;
    const bool is_unseen = g_str_equal(entry->frame->function, MM_FRAME_NOT_SAMPLED) ||
                           g_str_equal(entry->frame->function, MM_FRAME_CUT);
    const struct site site = {
        is_unseen ? CATEGORY_OTHER : FIRST_CODE_CATEGORY + location->origin,
        /* The viewer has 31 bits for an address. */
        location->module && location->address <= INT32_MAX ? (uint32_t)location->address : 0,
        find_file(tables, entry->frame), entry->frame->line,
        location->frame_count - 1 - (uint32_t)(entry->frame - location->frames)};
    g_autoptr(GBytes) key = g_bytes_new(&site, sizeof site);
    uint32_t known = GPOINTER_TO_UINT(g_hash_table_lookup(tables->site_numbers, key));
    if (!known) {
        known = g_array_append_val(tables->sites, site)->len;
        g_hash_table_insert(tables->site_numbers, g_steal_pointer(&key), GUINT_TO_POINTER(known));
    }
    return FIRST_SITE + known - 1;
}

uint32_t tables_stack_of_entry(struct tables *tables, const struct profile *profile, uint32_t entry)
{
    GArray *pending = tables->pending_entries;
    for (; entry != NO_STACK && !*memo_at(tables->stack_of_entry, entry);
         entry = profile_stack_entry(profile, entry)->caller)
        g_array_append_val(pending, entry);
    uint32_t stack = *memo_at(tables->stack_of_entry, entry);
    for (; pending->len; g_array_set_size(pending, pending->len - 1)) {
        entry = g_array_index(pending, uint32_t, pending->len - 1);
        const struct stack_entry *frame = profile_stack_entry(profile, entry);
        const uint32_t function = find_function(tables, frame);
        stack = find_stack(tables, stack, function, find_site(tables, frame));
        *memo_at(tables->stack_of_entry, entry) = stack;
    }
    return stack;
}

struct site tables_site_of_frame(const struct tables *tables, uint32_t frame)
{
    const uint32_t site = pairs_at(&tables->frames, frame).second;
    return site < FIRST_SITE ? (struct site){.category = site}
                             : g_array_index(tables->sites, struct site, site - FIRST_SITE);
}

void tables_add_stack(GString *out, uint32_t stack)
{
    if (stack == NO_STACK)
        text_add(out, "null");
    else
        text_add_unsigned(out, stack - 1);
}
