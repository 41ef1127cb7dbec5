/* A host whose malloc and free record, and are not reentrant. */
#include <stdatomic.h>
#include <stdbool.h>

#include "work.h"

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void __libc_free(void *memory);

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

/* libc also calls this after a thread's last destructor. */
void free(void *__ptr)
{
    note_allocation(0);
    __libc_free(__ptr);
}

static void *allocate(void *unused)
{
    for (size_t size = 1; size <= 20000; size++) {
        void *volatile memory = malloc(size);
        free(memory);
    }
    return unused;
}

/* Prints how many events there were. */
static void busy(char **arguments)
{
    (void)arguments;
    run_threads(4, allocate, NULL);
    REQUIRE(mmrec_stop() == 0);
    printf("%ld\n", recorded);
}

/* Prints how much address space 1000 more threads took, and leaves main to end last. */
static void short_threads(char **arguments)
{
    (void)arguments;
    long steps = 1, before = 0;
    for (int i = -10; i < 1000; i++) {
        before = i ? before : status_field("VmSize:");
        run_threads(1, take_steps_in_thread, &steps);
    }
    printf("%ld\n", status_field("VmSize:") - before);
    pthread_exit(NULL);
}

SCENARIOS(SCENARIO(busy), SCENARIO(short_threads))
