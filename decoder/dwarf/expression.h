/* Evaluates the DWARF expressions of call frame information against a sample's copy of a stack. */
#ifndef DECODER_DWARF_EXPRESSION_H
#define DECODER_DWARF_EXPRESSION_H

#include <elfutils/libdw.h>

#include "decoder/dwarf/stack_copy.h"
#include "decoder/elf/binary.h"

enum {
    REGISTER_COUNT = 32,
    LIVE_PIECE_SIZE = 4096,
};

struct expression {
    const Dwarf_Op *steps;
    size_t count;
};

/* A running process's memory, and the piece of it that was read last. */
struct live_memory {
    memory_reader *read;
    void *context;
    uint64_t lowest; /* what lies just below the sample's stack pointer means nothing */
    struct bytes piece;
    uint8_t room[LIVE_PIECE_SIZE];
};

struct machine_state {
    uint64_t registers[REGISTER_COUNT]; /* by DWARF's numbers */
    uint32_t known;                     /* a bit for each */
    uint64_t frame_address;
    struct bytes stack;       /* little-endian */
    struct live_memory *live; /* stands in for `stack`, unless it is NULL */
};

/* False if the expression needs something that the sample lacks, or a step that unwinding has no
 * use for. */
bool expression_evaluate(struct expression expression, const struct machine_state *state,
                         uint64_t *result);

/* False outside the copy of the stack. */
bool machine_state_load(const struct machine_state *state, uint64_t address, uint64_t *value);

#endif
