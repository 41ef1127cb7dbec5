/* Names for hand-written code, whose symbols may lack a type or a size, or lie within each other.
 */
#ifndef DECODER_ELF_ASSEMBLY_H
#define DECODER_ELF_ASSEMBLY_H

#include "decoder/elf/unwind_table.h"

struct assembly;

/* The binary must outlast the result, which is empty without a full symbol table. */
struct assembly *assembly_read(const struct binary *binary);
void assembly_free(struct assembly *assembly);

/* The outermost symbol that covers an address, or NULL. Lowers *end to where the next symbol starts
 * or this one ends. */
const char *assembly_find(const struct assembly *assembly, uint64_t address, uint64_t *end);

#endif
