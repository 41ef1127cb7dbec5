/* Records a little of everything, with nothing but POSIX. */
#include <signal.h>
#include <stdint.h>
#include <sys/wait.h>

#include "tests/e2e/programs/work.h"

static void record_some_of_each(void)
{
    MMREC_THREAD_NAME("first");
    MMREC_SCOPE("outer");
    MMREC_INSTANT("größe");
    MMREC_VALUE("negative", -2);
    MMREC_VALUE("wide", INT64_C(0x0102030405060708));
    MMREC_COUNT("count", 5);
    long steps = 10000;
    run_threads(3, take_steps_in_thread, &steps);
}

static void whole(char **arguments)
{
    (void)arguments;
    record_some_of_each();
}

static void killed(char **arguments)
{
    (void)arguments;
    record_some_of_each();
    MMREC_SCOPE("open");
    raise(SIGKILL);
}

static void forks(char **arguments)
{
    (void)arguments;
    MMREC_SCOPE("parent");
    if (fork() == 0) {
        take_steps(0, 100);
        exit(0);
    }
    wait(NULL);
}

/* Prints how long a scope took by the monotonic clock, inside it and around it. */
static void sleeps(char **arguments)
{
    (void)arguments;
    long long inside, around = -monotonic_now();
    {
        MMREC_SCOPE("sleep");
        inside = -monotonic_now();
        nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
        inside += monotonic_now();
    }
    printf("%lld %lld\n", inside, around + monotonic_now());
}

SCENARIOS(SCENARIO(whole), SCENARIO(killed), SCENARIO(forks), SCENARIO(sleeps))
