/* Access to the program's memory, which fails instead of faulting. */
#ifndef TRANSLATOR_BASE_GUEST_H
#define TRANSLATOR_BASE_GUEST_H

#include "counters/translator/base/kernel.h"

/* A copy, and rdpmc, in place of the program's own instructions. A fault kills where the program
 * blocks it, as it would have there. Otherwise the result is false: the signal handler sends a
 * fault at either of the first two labels to the third. */
bool guest_access(void *to, const void *from, size_t size);
bool guest_read_counter(uint32_t number, uint64_t *value);
extern const char guest_copy_access[], guest_counter_access[], guest_access_failed[];

/* A copy in place of the kernel's, which is false for a fault whatever the program blocks. It may
 * take two system calls. */
bool guest_copy(void *to, const void *from, size_t size);

static inline bool guest_read(void *to, uint64_t address, size_t size)
{
    return guest_copy(to, (const void *)address, size);
}

static inline bool guest_write(uint64_t address, const void *from, size_t size)
{
    return guest_copy((void *)address, from, size);
}

/* Each copies a string, cut to fit `size` with its end, and returns its length, or -1 if it faults.
 * The first is like guest_access(), and the second like guest_copy(). */
long guest_access_string(char *to, uint64_t address, size_t size);
long guest_read_string(char *to, uint64_t address, size_t size);

#endif
