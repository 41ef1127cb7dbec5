/* Does the kernel's part of an exec: maps a program and its dynamic linker, and builds its stack.
 * The caller holds the lock. */
#ifndef TRANSLATOR_SYSTEM_LOADER_H
#define TRANSLATOR_SYSTEM_LOADER_H

#include <elf.h>

#include "counters/translator/base/thread.h"

/* What the kernel has given the translator. */
struct invocation {
    char **arguments;
    char **environment;
    const Elf64_auxv_t *facts;
    const char *name; /* the path that was given to exec */
};

uint64_t invocation_find_fact(const struct invocation *invocation, uint64_t type);

/* Returns the first thread, ready to be resumed. */
struct thread *loader_load(int file, const struct invocation *invocation);

#endif
