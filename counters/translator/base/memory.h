/* The translator's own memory, and its one hash table. Nothing is ever freed, since another thread
 * may still be running code that refers to it. The caller holds the lock. */
#ifndef TRANSLATOR_BASE_MEMORY_H
#define TRANSLATOR_BASE_MEMORY_H

#include "counters/exact/ledger.h"
#include "counters/translator/base/kernel.h"

/* A range of addresses that is mapped as it fills, so that little counts against RLIMIT_AS. */
struct area {
    uint64_t start;
    uint64_t limit;
    int protection;
    bool is_dense;  /* it is worth huge pages */
    bool is_shared; /* its start is mapped from a file, and grows by mremap */
    uint64_t used;
    uint64_t mapped;
};

/* Zeroed memory. The process ends with a message if there is none. */
void *area_take(struct area *area, size_t size, size_t alignment);

void *memory_take(size_t size);
/* For buffers and stacks, of which little is touched. */
void *memory_take_sparse(size_t size);

/* Makes a call with a limit raised as far as it may be, if it fails within the program's. */
long memory_call_beyond_limit(int resource, long (*call)(void *), void *context);

/* Set by base/link.c, which can tell mmrec. */
extern void (*memory_on_exhaustion)(void);

struct table {
    struct exact_link **buckets;
    uint64_t mask;
    uint64_t count;
};

void *table_find(const struct table *table, const void *owner, uint64_t key);
/* Takes the place of any member with that owner and key. */
void table_put(struct table *table, struct exact_link *link, const void *owner, uint64_t key);
void table_remove(struct table *table, const void *owner, uint64_t key);

#endif
