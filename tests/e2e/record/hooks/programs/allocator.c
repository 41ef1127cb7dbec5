/* An allocator whose only function with hooks runs under its lock. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "marks.h"

void *__libc_calloc(size_t count, size_t size);

CALLED void *carve(size_t count, size_t size)
{
    return __libc_calloc(count, size);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
__attribute__((no_instrument_function)) void *calloc(size_t count, size_t size)
{
    static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
    if (pthread_mutex_lock(&lock) != 0) /* where a real one would hang */
        _exit(1);
    void *memory = carve(count, size);
    pthread_mutex_unlock(&lock);
    return memory;
}

__attribute__((no_instrument_function)) int main(void)
{
    free(calloc(1, 1));
    return 0;
}
