/* Finds the instructions at which a function is entered and left. */
#ifndef BPF_SITES_SITES_H
#define BPF_SITES_SITES_H

#include "bpf/sites/probe.h"
#include "decoder/elf/unwind_table.h"

struct site_search {
    const struct binary *binary;
    const struct functions *functions;
    struct unwind_table unwind_table;
    struct bytes text;
    GHashTable *timed; /* the functions that get an entry and exits */
    bool follows_tail_calls;
    bool uses_uretprobes;
};

enum site_wish {
    SITES_INSTANT = 1 << 0,  /* the entry alone */
    SITES_ARGUMENTS = 1 << 1 /* the entry where the arguments are still in place */
};

/* Gives the probe its sites, and returns its entry. Or sets its refusal, and returns NULL. */
struct site *sites_find(const struct site_search *search, const struct function *function,
                        unsigned wishes, struct probe *probe);

/* A probe on the instruction at an address. NULL unless that instruction follows a call, and the
 * kernel can probe it. */
struct probe *sites_find_return(const struct binary *binary, struct code_range function,
                                uint64_t address);

#endif
