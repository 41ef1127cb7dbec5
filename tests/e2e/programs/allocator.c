/* A host whose malloc records, and is not reentrant. Prints how often it did so. */
#include <stdatomic.h>
#include <stdbool.h>

#include "work.h"

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);

static atomic_long recorded;
static _Thread_local volatile bool is_inside;

static void note_allocation(size_t size)
{
    REQUIRE(!is_inside);
    is_inside = true;
    recorded += MMREC_ACTIVE();
    {
        MMREC_SCOPE_NUMBER("allocate", size);
    }
    is_inside = false;
}

void *malloc(size_t __size)
{
    note_allocation(__size);
    return __libc_malloc(__size);
}

void *calloc(size_t __nmemb, size_t __size)
{
    note_allocation(__nmemb * __size);
    return __libc_calloc(__nmemb, __size);
}

static void *allocate(void *unused)
{
    for (size_t size = 1; size <= 20000; size++) {
        void *volatile memory = malloc(size);
        free(memory);
    }
    return unused;
}

int main(void)
{
    run_threads(4, allocate, NULL);
    REQUIRE(mmrec_stop() == 0);
    printf("%ld\n", recorded);
    return 0;
}
