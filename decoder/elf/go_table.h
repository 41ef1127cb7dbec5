/* The table that Go's runtime prints its own stack traces from, `.gopclntab`. It has functions,
 * lines and inlined calls, and stays in a stripped program. Go 1.18 and later, 64 bits. */
#ifndef DECODER_ELF_GO_TABLE_H
#define DECODER_ELF_GO_TABLE_H

#include "decoder/elf/binary.h"

struct go_table;

/* NULL if the binary has no such table. The binary must outlive the result, which is freed with
 * g_free. */
struct go_table *go_table_open(const struct binary *binary);

/* The extents of its functions, as struct code_range without offsets. The caller frees the array.
 */
GArray *go_table_list(const struct go_table *table);

/* Appends the frames at an address, innermost first, as struct source_frame. Their texts are the
 * binary's, and may be any bytes. False if the address is in no Go function. Lowers *end to where
 * the answer may change. */
bool go_table_find(const struct go_table *table, uint64_t address, GArray *frames, uint64_t *end);

#endif
