/* Names the kernel's code: its image, its modules, and what it compiles, such as BPF programs. */
#ifndef DECODER_SYMBOLS_KERNEL_SYMBOLS_H
#define DECODER_SYMBOLS_KERNEL_SYMBOLS_H

#include "decoder/symbols/recording.h"

struct kernel_symbols;

struct kernel_symbols *kernel_symbols_create(struct recording *recording);
void kernel_symbols_destroy(struct kernel_symbols *kernel);

void kernel_symbols_map(struct kernel_symbols *kernel, const struct mapping *mapping);
void kernel_symbols_set(struct kernel_symbols *kernel, uint64_t start, uint64_t size,
                        const char *name);

/* Never NULL. */
const struct location *kernel_symbols_locate(struct kernel_symbols *kernel, uint64_t address);

#endif
