/* Names the kernel's code: its image, its modules, and what it compiles, such as BPF programs. */
#ifndef DECODER_SYMBOLS_KERNEL_SYMBOLS_H
#define DECODER_SYMBOLS_KERNEL_SYMBOLS_H

#include "decoder/symbols/context.h"

struct kernel;

struct kernel *kernel_create(struct recording *recording);
void kernel_destroy(struct kernel *kernel);

void kernel_map(struct kernel *kernel, const struct mapping *mapping);
void kernel_set_symbol(struct kernel *kernel, uint64_t start, uint64_t size, const char *name);

/* Never NULL. */
const struct location *kernel_locate(struct kernel *kernel, uint64_t address);

#endif
