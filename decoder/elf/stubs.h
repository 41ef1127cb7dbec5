/* The stubs through which a binary calls other binaries' functions: its procedure linkage table. */
#ifndef DECODER_ELF_STUBS_H
#define DECODER_ELF_STUBS_H

#include "decoder/elf/functions.h"

struct stub {
    struct code_range code; /* without its offset */
    const char *symbol;     /* of the function that it leads to */
};

/* By rising address; none for machines other than x86-64 and AArch64. The symbols last as long as
 * both arguments. The caller frees the array. */
GArray *stubs_read(const struct binary *binary, const struct functions *functions);

/* The slot through which an AArch64 stub at an address jumps, or 0 if no stub starts there. */
uint64_t stubs_find_aarch64_slot(const struct binary *binary, uint64_t address);

#endif
