/* Which function, and which inlined calls, each address of one compilation unit lies in. The
 * unit's entries are walked once, into a sorted table. */
#ifndef DECODER_DWARF_INLINE_SCOPES_H
#define DECODER_DWARF_INLINE_SCOPES_H

#include "decoder/dwarf/split.h"

#define NO_SCOPE UINT32_MAX

/* A function's own code, or an inlined call. */
struct code_scope {
    Dwarf_Die entry;
    uint32_t caller; /* the scope that it is inlined into, which comes earlier; or NO_SCOPE */
    uint32_t note;   /* the user's own; 0 at first */
};

struct code_scopes {
    GArray *items; /* of struct code_scope */
    GArray *spans; /* of those at an address, the innermost has the highest number */
    /* For each function that is also inlined, by its origin's `addr`: where its own code is. */
    GHashTable *own_copies;
    /* A linker moves the functions that it drops to address 0, with their lines. This is where the
     * longest of those ends. */
    uint64_t end_of_dropped;
};

/* `split` is NULL for an ordinary unit. Code below `lowest_address` was dropped by the linker. */
void code_scopes_read(struct code_scopes *scopes, Dwarf_Die *root, const struct split_unit *split,
                      uint64_t lowest_address);
void code_scopes_finish(struct code_scopes *scopes);

/* The entry that describes a function itself, given that of any copy of its code. */
Dwarf_Die code_scope_origin(Dwarf_Die entry);

/* Ranges that may nest or overlap, each with a number. */
struct code_span {
    struct address_range range;
    uint32_t number;
    uint32_t enclosing; /* the index of the latest span that is open where this one starts */
};

void code_spans_sort(GArray *spans);
/* The highest number among the sorted spans that hold an address, or NO_SCOPE. Lowers *end to where
 * the answer may change. */
uint32_t code_spans_find(const GArray *spans, uint64_t address, uint64_t *end);
/* Appends the ranges of an entry that is not in a split unit, as struct address_range. */
void code_ranges_of_entry(Dwarf_Die *entry, GArray *ranges);

#endif
