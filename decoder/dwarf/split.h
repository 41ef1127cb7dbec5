/* Split DWARF: the program has only a skeleton of each unit, and the unit's entries are in its
 * .dwo file, or in a package of those, PROGRAM.dwp. */
#ifndef DECODER_DWARF_SPLIT_H
#define DECODER_DWARF_SPLIT_H

#include "decoder/dwarf/sections.h"

struct address_range {
    uint64_t start;
    uint64_t end;
};

/* The caller sets `program` and `skeletons`, which must outlive this struct, and zeroes the rest.
 */
struct split_files {
    const struct binary *program;
    const struct binary *skeletons; /* the program, or its debug file */
    bool has_sought_package;
    struct binary *package;
    struct bytes index;
    struct bytes whole_sections[4];
};

struct split_unit;

void split_files_finish(struct split_files *files);

/* NULL if `skeleton` is an ordinary unit, or if no file has the unit of its very build. */
struct split_unit *split_unit_open(struct split_files *files, Dwarf_Die *skeleton);
void split_unit_close(struct split_unit *unit);

/* Makes the unit's entries readable until another unit of the package is opened or entered, and
 * returns the root. NULL if its file has been overwritten. */
Dwarf_Die *split_unit_enter(struct split_unit *unit);
/* Appends the struct address_range of each piece of an entry's code. */
void split_unit_read_ranges(const struct split_unit *unit, Dwarf_Die *entry, GArray *ranges);

#endif
