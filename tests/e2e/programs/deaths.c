/* Processes that end without closing their profile. */
#include <signal.h>
#include <sys/mman.h>

#include "work.h"

static void die(const char *way)
{
    signal(SIGSEGV, SIG_DFL); /* not a sanitizer's handler */
    signal(SIGINT, SIG_DFL);
    if (strcmp(way, "kill") == 0)
        raise(SIGKILL);
    if (strcmp(way, "segv") == 0)
        *(volatile char *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 0;
    if (strcmp(way, "abort") == 0)
        abort();
    if (strcmp(way, "_exit") == 0)
        _exit(7);
    if (strcmp(way, "exit") == 0)
        exit(7);
    if (strcmp(way, "exec") == 0)
        execlp("true", "true", NULL);
    announce("waiting");
    for (;;)
        pause();
}

static void in_three_scopes(char **arguments)
{
    MMREC_SCOPE("first");
    MMREC_COUNT("count", 5);
    MMREC_SCOPE_ARGS("second", "argument");
    MMREC_SCOPE("third");
    take_steps(0, number(arguments[1]));
    die(arguments[0]);
}

static void descend(long depth)
{
    MMREC_SCOPE("level");
    if (depth > 1)
        descend(depth - 1);
    else
        raise(SIGKILL);
}

static void deep(char **arguments)
{
    descend(number(arguments[0]));
}

/* Each thread keeps its number of finished steps in progress, a file that the test can read. */
static volatile long *progress;

static void *work_for_ever(void *slot)
{
    volatile long *finished = slot;
    finished[0] = gettid();
    for (long step = 0;; finished[1] = ++step) {
        take_steps(step, 1);
        if (step % 4096 == 4095 && progress[0])
            usleep(progress[0]);
    }
    return NULL;
}

static void until_killed(char **arguments)
{
    FILE *file = fopen("progress", "w+");
    REQUIRE(file && ftruncate(fileno(file), 4096) == 0);
    long *shared = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, fileno(file), 0);
    progress = shared;
    shared[0] = number(arguments[1]);
    for (long i = 1; i <= number(arguments[0]); i++)
        start_thread(work_for_ever, shared + 16 * i);
    die("wait");
}

SCENARIOS(SCENARIO(in_three_scopes), SCENARIO(deep), SCENARIO(until_killed))
