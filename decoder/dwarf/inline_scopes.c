/* Scopes are numbered as the walk meets them, so of those at an address the innermost is last. */
#include "decoder/dwarf/inline_scopes.h"

#include <dwarf.h>

enum {
    DEEPEST_NESTING = 1000,
    LONGEST_ORIGIN_CHAIN = 16,
};

struct scope_walk {
    struct code_scopes *scopes;
    const struct split_unit *split;
    uint64_t lowest_address;
    GArray *ranges; /* of the entry in hand */
};

static int compare_spans(const void *left_pointer, const void *right_pointer)
{
    const struct code_span *left = left_pointer, *right = right_pointer;
    return (left->range.start > right->range.start) - (left->range.start < right->range.start);
}

void code_spans_sort(GArray *spans)
{
    g_array_sort(spans, compare_spans);
    struct code_span *items = (void *)spans->data;
    for (uint32_t i = 0; i < spans->len; i++) {
        uint32_t open = i - 1;
        while (open != NO_SCOPE && items[open].range.end <= items[i].range.start)
            open = items[open].enclosing;
        items[i].enclosing = open;
    }
}

uint32_t code_spans_find(const GArray *spans, uint64_t address, uint64_t *end)
{
    const struct code_span *items = (const void *)spans->data;
    uint32_t low = 0, found = NO_SCOPE;
    for (uint32_t high = spans->len; low < high;) {
        const uint32_t middle = low + (high - low) / 2;
        if (items[middle].range.start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low < spans->len)
        *end = MIN(*end, items[low].range.start);
    for (uint32_t i = low - 1; i != NO_SCOPE; i = items[i].enclosing)
        if (address < items[i].range.end && (found == NO_SCOPE || items[i].number > found)) {
            found = items[i].number;
            *end = MIN(*end, items[i].range.end);
        }
    return found;
}

void code_ranges_of_entry(Dwarf_Die *entry, GArray *ranges)
{
    struct address_range range;
    Dwarf_Addr base;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(entry, at, &base, &range.start, &range.end)) > 0;)
        g_array_append_val(ranges, range);
}

Dwarf_Die code_scope_origin(Dwarf_Die entry)
{
    Dwarf_Attribute attribute;
    Dwarf_Die origin;
    for (int i = 0;
         i < LONGEST_ORIGIN_CHAIN &&
         dwarf_formref_die(dwarf_attr(&entry, DW_AT_abstract_origin, &attribute), &origin);
         i++)
        entry = origin;
    return entry;
}

/* Returns the new scope's number, or NO_SCOPE if the entry has no code. */
static uint32_t add_scope(struct scope_walk *walk, Dwarf_Die *entry, uint32_t caller)
{
    struct code_scopes *scopes = walk->scopes;
    g_array_set_size(walk->ranges, 0);
    if (walk->split)
        split_unit_read_ranges(walk->split, entry, walk->ranges);
    else
        code_ranges_of_entry(entry, walk->ranges);
    const guint first = scopes->spans->len;
    for (guint i = 0; i < walk->ranges->len; i++) {
        const struct code_span span = {g_array_index(walk->ranges, struct address_range, i),
                                       .number = scopes->items->len};
        if (span.range.start < walk->lowest_address)
            scopes->end_of_dropped = MAX(scopes->end_of_dropped, span.range.end);
        else if (span.range.start < span.range.end)
            g_array_append_val(scopes->spans, span);
    }
    if (scopes->spans->len == first)
        return NO_SCOPE;
    if (caller == NO_SCOPE && dwarf_hasattr(entry, DW_AT_abstract_origin))
        g_hash_table_insert(
            scopes->own_copies, code_scope_origin(*entry).addr,
            GSIZE_TO_POINTER(g_array_index(scopes->spans, struct code_span, first).range.start));
    g_array_append_vals(scopes->items, &(struct code_scope){*entry, caller, 0}, 1);
    return scopes->items->len - 1;
}

/* The members of a local class, such as a lambda's, may be defined within it. */
static bool may_hold_code(int tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_lexical_block ||
           tag == DW_TAG_try_block || tag == DW_TAG_catch_block || tag == DW_TAG_class_type ||
           tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
           tag == DW_TAG_enumeration_type;
}

static void walk_children(struct scope_walk *walk, Dwarf_Die *parent, uint32_t scope,
                          unsigned depth)
{
    Dwarf_Die entry;
    if (depth > DEEPEST_NESTING || dwarf_child(parent, &entry) != 0)
        return;
    do {
        const int tag = dwarf_tag(&entry);
        if (tag == DW_TAG_subprogram && !dwarf_hasattr(&entry, DW_AT_declaration))
            walk_children(walk, &entry, add_scope(walk, &entry, NO_SCOPE), depth + 1);
        else if (tag == DW_TAG_inlined_subroutine && scope != NO_SCOPE)
            walk_children(walk, &entry, add_scope(walk, &entry, scope), depth + 1);
        else if (may_hold_code(tag))
            walk_children(walk, &entry, scope, depth + 1);
    } while (dwarf_siblingof(&entry, &entry) == 0);
}

void code_scopes_read(struct code_scopes *scopes, Dwarf_Die *root, const struct split_unit *split,
                      uint64_t lowest_address)
{
    *scopes = (struct code_scopes){g_array_new(FALSE, FALSE, sizeof(struct code_scope)),
                                   g_array_new(FALSE, FALSE, sizeof(struct code_span)),
                                   g_hash_table_new(NULL, NULL), 0};
    g_autoptr(GArray) ranges = g_array_new(FALSE, FALSE, sizeof(struct address_range));
    walk_children(&(struct scope_walk){scopes, split, lowest_address, ranges}, root, NO_SCOPE, 0);
    code_spans_sort(scopes->spans);
}

void code_scopes_finish(struct code_scopes *scopes)
{
    g_array_unref(scopes->items);
    g_array_unref(scopes->spans);
    g_hash_table_unref(scopes->own_copies);
}
