/* Has 3 * N page faults in many(), and then N in few() of a child process. It sleeps in between. */
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PAGE = 4096,
    PAGES = 100 /* too few for a huge page */
};

static inline __attribute__((always_inline)) void fault(long count)
{
    char *memory = mmap(NULL, (size_t)PAGES * PAGE, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (long i = 0; i < count; i++) {
        if (i % PAGES == 0)
            madvise(memory, (size_t)PAGES * PAGE, MADV_DONTNEED);
        ((volatile char *)memory)[i % PAGES * PAGE] = 1;
    }
}

__attribute__((noinline)) void many(long count)
{
    fault(3 * count);
}

__attribute__((noinline)) void few(long count)
{
    fault(count);
}

int main(int count, char **words)
{
    const long faults = count > 1 ? atol(words[1]) : 0;
    many(faults);
    usleep(30000);
    if (fork() == 0)
        few(faults);
    else
        wait(NULL);
    return 0;
}
