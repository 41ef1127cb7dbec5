/* Work for perf events to count. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "loops.h"
#include "work.h"

static volatile char *map_pages(long pages)
{
    size_t size = pages * sysconf(_SC_PAGESIZE);
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, size, MADV_NOHUGEPAGE);
    return memory;
}

static void fault_once_per_page(volatile char *memory, long pages)
{
    for (long page = 0, size = sysconf(_SC_PAGESIZE); page < pages; page++)
        memory[page * size] = 1;
}

static void touch(long pages)
{
    volatile char *memory = map_pages(pages);
    MMREC_SCOPE_NUMBER("touch", pages);
    fault_once_per_page(memory, pages);
}

/* The first round takes the faults of the code and of the recorder's first event. */
static void *touch_some(void *unused)
{
    touch(1);
    touch(100);
    touch(1000);
    return unused;
}

static void faults(char **arguments)
{
    (void)arguments;
    touch_some(NULL);
    long descriptors = count_descriptors();
    run_threads(4, touch_some, NULL);
    run_threads(4, touch_some, NULL);
    REQUIRE(count_descriptors() == descriptors);
}

static void forks(char **arguments)
{
    (void)arguments;
    touch_some(NULL);
    if (fork() == 0)
        touch_some(NULL);
    wait(NULL);
}

static void many_events(char **arguments)
{
    (void)arguments;
    take_steps(0, 10);
    MMREC_SCOPE("quiet");
    for (long i = 0; i < 50000; i++) {
        MMREC_SCOPE("empty");
    }
}

static void exits(char **arguments)
{
    (void)arguments;
    MMREC_SCOPE("open");
    fault_once_per_page(map_pages(500), 500);
    exit(0);
}

static void sleeps(char **arguments)
{
    (void)arguments;
    MMREC_SCOPE("sleep");
    usleep(500000);
}

static void steals_the_descriptor(char **arguments)
{
    (void)arguments;
    touch(1);
    closefrom(3);
    int own = open("/proc/self/exe", O_RDONLY);
    for (int number = 4; number < 20; number++)
        dup2(own, number);
    touch(100);
    REQUIRE(mmrec_stop() == 0);
    for (int number = 3; number < 20; number++)
        REQUIRE(lseek(number, 0, SEEK_CUR) == 0);
}

static void has_no_descriptor_left(char **arguments)
{
    (void)arguments;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){32, 32});
    while (dup(0) >= 0)
        continue;
    run_threads(1, touch_some, NULL);
    closefrom(3);
}

static void *touch_in_a_crowd(void *barrier)
{
    touch(1);
    if (pthread_barrier_wait(barrier))
        REQUIRE(open("/dev/null", O_RDONLY) == STDIN_FILENO && dup(STDIN_FILENO) >= 0);
    pthread_barrier_wait(barrier);
    return NULL;
}

static void crowds(char **arguments)
{
    (void)arguments;
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 50);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){32, 32});
    close(STDIN_FILENO);
    run_threads(50, touch_in_a_crowd, &barrier);
}

static void loops(char **arguments)
{
    run_threads(number(arguments[0]), run_loops, NULL);
}

SCENARIOS(SCENARIO(faults), SCENARIO(forks), SCENARIO(many_events), SCENARIO(exits),
          SCENARIO(sleeps), SCENARIO(steals_the_descriptor), SCENARIO(has_no_descriptor_left),
          SCENARIO(crowds), SCENARIO(loops))
