/* A probe is one function or marker of one file, and its sites are the instructions that trap. */
#ifndef BPF_SITES_PROBE_H
#define BPF_SITES_PROBE_H

#include "bpf/program/protocol.h"
#include "decoder/elf/functions.h"

/* How the kernel gets past a probed instruction, which decides the cost of a hit. */
enum trap_kind {
    TRAP_STEPPED,
    TRAP_EMULATED,
    TRAP_RETURN, /* a `ret`, or a uretprobe */
    TRAP_KIND_COUNT
};

struct site {
    struct probe *probe;
    uint64_t address;
    uint64_t semaphore;   /* the file offset of a marker's semaphore, or 0 */
    uint64_t jump_target; /* of a direct jump that leaves the function */
    struct operand *jump; /* of an indirect one, or NULL */
    GArray *captures;     /* of struct operand, or NULL */
    uint32_t number;      /* among all sites, once the kernel knows it */
    /* What to add to the stack pointer here to get the one at the function's first instruction. */
    int32_t stack_shift;
    uint16_t roles;
    uint8_t condition;
    uint8_t trap; /* of enum trap_kind */
    bool is_uretprobe;
    bool watches_return; /* the jump may lead to code without probes */
    bool captures_label; /* the first capture takes the place of the probe's label */
};

enum probe_type {
    PROBE_FUNCTION,
    PROBE_MARKER,
    PROBE_UNWINDING, /* shows when frames are left without a return */
    PROBE_LOADER,
    PROBE_RETURN /* on an address that tail callees return to */
};

struct probe {
    enum probe_type type;
    char *label;
    char *symbol;
    uint64_t address, size;
    GArray *sites;
    GArray *ranges;   /* of struct code_range: all the code whose returns are its returns */
    bool entry_loops; /* it jumps back to its entry, which is then no new call */
    unsigned pair;    /* for the markers of a pair, its number from 1 */
    /* Which of the values that are read at every return belong to this function, as a set of bits;
     * and the one among them that takes the place of its label, or 0. */
    uint16_t results, label_result;
    uint32_t tally;
    uint64_t hot_from; /* the time from which it has sent no hits, or 0 */
    char *refusal;     /* why it is not probed, or NULL */
};

struct probe *probe_create(enum probe_type type, const char *label, uint64_t address);
void probe_destroy(struct probe *probe);

/* The site at an address, made if there is none. Making another site invalidates the pointer. */
struct site *probe_site_at(struct probe *probe, uint64_t address);
struct site *probe_add_site(struct probe *probe, uint64_t address);

/* Whether the function's return value is in its register at the site. */
static inline bool site_has_result(const struct site *site)
{
    return site->trap == TRAP_RETURN || site->roles & ROLE_RETURN;
}

bool probe_holds(const struct probe *probe, uint64_t address);

#endif
