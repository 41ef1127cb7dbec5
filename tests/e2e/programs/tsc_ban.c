/* Forbids itself the TSC at some point, and prints the kernel's time around each call of `timed`,
 * which has a scope or, if built with -finstrument-functions, hooks. */
#include <mmrec.h>

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "scenario.h"

#define PLAIN __attribute__((no_instrument_function))

enum {
    ROUNDS = 3000 /* several extents, and long enough for the quick path to be in use */
};

static PLAIN long long ask_kernel(void)
{
    struct timespec now;
    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void timed(void)
{
    MMREC_FUNCTION();
}

static PLAIN void *work(void *unused)
{
    for (int i = 0; i < ROUNDS; i++) {
        long long before = ask_kernel();
        timed();
        printf("%lld %lld\n", before, ask_kernel());
    }
    fflush(stdout);
    return unused;
}

static PLAIN void ban(void)
{
    REQUIRE(prctl(PR_SET_TSC, PR_TSC_SIGSEGV) == 0);
}

static PLAIN void never(char **arguments)
{
    (void)arguments;
    work(NULL);
}

/* Not through libc, so that only asking the kernel finds it out. */
static PLAIN void before_events(char **arguments)
{
    long result = SYS_prctl;
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"(PR_SET_TSC), "S"(PR_TSC_SIGSEGV)
                     : "rcx", "r11", "memory");
    REQUIRE(result == 0);
    never(arguments);
}

static PLAIN void between_events(char **arguments)
{
    never(arguments);
    REQUIRE(syscall(SYS_prctl, PR_SET_TSC, PR_TSC_SIGSEGV) == 0);
    work(NULL);
}

static void inside_scope(char **arguments)
{
    MMREC_FUNCTION();
    never(arguments);
    ban();
    MMREC_SCOPE_NUMBER("number", 1);
    MMREC_INSTANT("instant");
    MMREC_PRINT_TIME("stopwatch");
    work(NULL);
}

static PLAIN void *ban_and_inherit(void *unused)
{
    work(NULL);
    ban();
    work(NULL);
    run_threads(1, work, NULL);
    return unused;
}

static PLAIN void in_threads(char **arguments)
{
    run_threads(1, ban_and_inherit, NULL);
    never(arguments);
}

static PLAIN void in_child(char **arguments)
{
    ban();
    if (fork() == 0) {
        never(arguments);
        return;
    }
    int status;
    REQUIRE(wait(&status) > 0 && status == 0);
}

/* Only a static program can start so: glibc's loader reads the TSC. */
static PLAIN void across_exec(char **arguments)
{
    (void)arguments;
    ban();
    execl("/proc/self/exe", "tsc_ban", "never", NULL);
}

/* A library that knows nothing of libmmrec makes the call. */
void ban_in_library(void) __attribute__((weak));

static PLAIN void by_library(char **arguments)
{
    never(arguments);
    ban_in_library();
    work(NULL);
}

PLAIN SCENARIOS(SCENARIO(never), SCENARIO(before_events), SCENARIO(between_events),
                SCENARIO(inside_scope), SCENARIO(in_threads), SCENARIO(in_child),
                SCENARIO(across_exec), SCENARIO(by_library))
