/* Something for perf to sample. Each argument is a step:
 *
 *   work       spins in two functions, on two threads
 *   fork       does the remaining steps in a child too
 *   load=FILE  spins in that library, and unloads it
 *   exec=FILE  becomes that copy of this program, for the remaining steps
 *   grow       touches 32 MiB, sleeps, and frees them
 *   mark       spins within a scope, and reports the same time in a marker file
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <mmrec.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/e2e/decoder/perf/spin.h"

enum {
    GROWTH = 32 * 1024 * 1024
};

SPINNER(light, 10)
SPINNER(heavy, 30)
SPINNER(marked, 40)

static void require(int is_true, const char *what)
{
    if (!is_true) {
        perror(what);
        exit(1);
    }
}

static void *beside(void *unused)
{
    light();
    return unused;
}

static void work(void)
{
    pthread_t thread;
    require(pthread_create(&thread, NULL, beside, NULL) == 0, "pthread_create");
    heavy();
    pthread_join(thread, NULL);
}

static void load(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    require(library != NULL, path);
    void (*run)(void);
    *(void **)&run = dlsym(library, "run");
    run();
    dlclose(library);
}

static void grow(void)
{
    char *memory = mmap(NULL, GROWTH, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(memory != MAP_FAILED, "mmap");
    memset(memory, 1, GROWTH);
    usleep(1000);
    munmap(memory, GROWTH);
}

static void mark(void)
{
    const uint64_t start = read_clock(CLOCK_MONOTONIC);
    {
        MMREC_SCOPE("scope");
        marked();
    }
    const uint64_t end = read_clock(CLOCK_MONOTONIC);
    const int file = open("marker-1.txt", O_RDWR | O_CREAT | O_TRUNC, 0600);
    require(dprintf(file, "%" PRIu64 " %" PRIu64 " a span\n", start, end) > 0, "marker-1.txt");
    require(mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, file, 0) != MAP_FAILED, "mmap");
    close(file);
}

int main(int count, char **words)
{
    MMREC_INSTANT("start");
    for (char **word = words + 1; word < words + count; word++) {
        char *value = strchr(*word, '=');
        if (value && strncmp(*word, "load", 4) == 0)
            load(value + 1);
        else if (value)
            require(execv(value + 1, word) == 0, value + 1);
        else if (strcmp(*word, "fork") == 0)
            require(fork() >= 0, "fork");
        else if (strcmp(*word, "grow") == 0)
            grow();
        else if (strcmp(*word, "mark") == 0)
            mark();
        else
            work();
    }
    while (wait(NULL) > 0)
        continue;
    return 0;
}
