/* The USDT markers of a binary, as <sys/sdt.h> describes them in its notes. */
#ifndef BPF_SITES_USDT_H
#define BPF_SITES_USDT_H

#include "decoder/elf/binary.h"

struct usdt_marker {
    char *name; /* PROVIDER:NAME */
    char **arguments;
    uint64_t address;
    uint64_t semaphore; /* its file offset, or 0 */
};

/* An array of struct usdt_marker that frees its members. A name may be there many times. */
GArray *usdt_read_markers(const struct binary *binary);

#endif
