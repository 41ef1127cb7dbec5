/* Finds the extent of code that has no symbol, through the table that exceptions use. */
#ifndef DECODER_ELF_UNWIND_TABLE_H
#define DECODER_ELF_UNWIND_TABLE_H

#include "decoder/elf/functions.h"

struct unwind_table {
    const struct binary *binary;
    struct bytes index; /* empty if the binary has none, or one in an unusual encoding */
};

struct unwind_table unwind_table_find(const struct binary *binary);

/* The function or cold part that holds an address. Its size is 0 if there is none. */
struct code_range unwind_table_look_up(const struct unwind_table *table, uint64_t address);

/* The same ranges, sorted, from a walk over .eh_frame itself. Static programs have no index. */
GArray *unwind_table_list(const struct binary *binary);

#endif
