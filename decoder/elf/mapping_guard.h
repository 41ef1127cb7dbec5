/* Keeps the process alive when a mapped file is truncated, as `cp` does to its target. A read past
 * the file's new end raises SIGBUS; the guard puts zeros there and remembers that it did. */
#ifndef DECODER_ELF_MAPPING_GUARD_H
#define DECODER_ELF_MAPPING_GUARD_H

#include <stdbool.h>
#include <stddef.h>

struct mapping_guard;

/* Installs the process's handler for SIGBUS, once. Guards do nothing without it. A fault outside
 * every guard goes to the earlier handler. */
void mapping_guards_enable(void);

/* For a read-only mapping, until just before it is unmapped. Any thread may call these. */
struct mapping_guard *mapping_guard_add(const void *start, size_t size);
void mapping_guard_remove(struct mapping_guard *guard);
bool mapping_guard_has_faulted(const struct mapping_guard *guard);

/* Between these two calls, the calling thread reads a mapping whose place it does not know yet. */
void mapping_guard_begin_unknown(void);
void mapping_guard_end_unknown(void);

#endif
