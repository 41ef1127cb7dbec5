/* endless FILE: calls p_tick for ever. FILE has two numbers all the while: how many calls it has
 * begun, and its CPU time in nanoseconds. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static volatile long *progress;

__attribute__((noinline)) void p_tick(void)
{
    for (volatile int i = 0; i < 3000; i++)
        continue;
}

int main(int count, char **arguments)
{
    const int file = open(arguments[count - 1], O_RDWR | O_CREAT | O_TRUNC, 0600);
    if (ftruncate(file, 2 * sizeof *progress) != 0)
        return 1;
    progress = mmap(NULL, 2 * sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    printf("%d\n", getpid());
    fflush(stdout);
    for (struct timespec now;;) {
        progress[0]++;
        p_tick();
        clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
        progress[1] = now.tv_sec * 1000000000L + now.tv_nsec;
    }
}
