/* The system calls that change the address space. They choose addresses that are the same in every
 * run, and retire the translations of code that goes or changes. The caller holds the lock. */
#ifndef TRANSLATOR_SYSTEM_MEMORY_CALLS_H
#define TRANSLATOR_SYSTEM_MEMORY_CALLS_H

#include "counters/translator/base/thread.h"

/* Set while the loader maps the dynamic linker, whose functions -f does not select. */
extern bool is_mapping_interpreter;

long memory_calls_map(uint64_t address, uint64_t size, int protection, int flags, int file,
                      uint64_t offset);
long memory_calls_unmap(uint64_t address, uint64_t size);
/* mprotect or pkey_mprotect. */
long memory_calls_protect(const struct system_call *call);
/* shmat with SHM_EXEC. */
long memory_calls_attach_code(const struct system_call *call);
long memory_calls_remap(const uint64_t *arguments);

/* For code that has been changed in another way. */
void memory_calls_retire(uint64_t start, uint64_t end);

/* Once the program has asked for a userfaultfd's events, the calls that unmap memory release the
 * lock while they are in the kernel. */
void memory_calls_expect_waits(void);
/* In a forked child. */
void memory_calls_forget_threads(void);

void memory_calls_init_break(uint64_t address);
long memory_calls_move_break(uint64_t address);

#endif
