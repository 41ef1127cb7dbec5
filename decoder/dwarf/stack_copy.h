/* What the unwinder is given, and what it finds. */
#ifndef DECODER_DWARF_STACK_COPY_H
#define DECODER_DWARF_STACK_COPY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Reads a running process's memory, and returns how many bytes it got. */
typedef size_t memory_reader(void *context, uint64_t address, void *buffer, size_t size);

/* A thread's registers and the top of its stack, as PERF_SAMPLE_REGS_USER and
 * PERF_SAMPLE_STACK_USER have them. Only the program counter and the stack pointer are needed. */
struct stack_copy {
    uint64_t abi;             /* PERF_SAMPLE_REGS_ABI_* */
    uint64_t register_mask;   /* the event's sample_regs_user */
    const uint8_t *registers; /* eight bytes for each bit of the mask, little-endian */
    const uint8_t *stack;
    size_t stack_size;
    /* For the rest of a stack that is deeper than its copy; or NULL. */
    memory_reader *read_memory;
    void *context;
    uint64_t *stack_pointers; /* gets that of the frame at each address; or NULL */
    bool is_blocked; /* the thread stands still, so all that `read_memory` gives is current */
};

struct unwound {
    size_t count;  /* of addresses */
    bool is_whole; /* the last is in the function that the thread or coroutine began with */
};

#endif
