/* Records while the recorder's calls to the system go wrong. It is linked with the static library
 * and with --wrap, and steps through the calls that can fail, whatever they are. */
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "system_calls.h"
#include "work.h"

enum {
    STEPS = 6000,
    THREADS = 2
};

static _Atomic long calls;
static long first_failure, last_failure;
static int writes_are_short, failure_is_fatal;

static int fails(int error)
{
    long call = ++calls;
    if (call < first_failure || call > last_failure)
        return 0;
    if (failure_is_fatal)
        kill(getpid(), SIGKILL);
    return errno = error;
}

static long intercept_call(long number, long words[static 6])
{
    if (writes_are_short && (number == SYS_pwrite64 || number == SYS_pread64)) {
        if (++calls % 3 == 0)
            return fail_call(EINTR);
        words[2] = (words[2] + 2) / 3;
    } else if ((number == SYS_pwrite64 || number == SYS_ftruncate) ? fails(EIO)
               : number == SYS_openat                              ? fails(ENOMEM)
                                                                   : 0) {
        return -1;
    }
    return pass_call_on(number, words);
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__typeof__(mmap64) __real_mmap64;
__typeof__(pthread_create) __real_pthread_create;
int __real_posix_fallocate64(int file, off_t offset, off_t size);

void *__wrap_mmap64(void *at, size_t size, int protection, int flags, int file, off_t offset)
{
    return fails(ENOMEM) ? MAP_FAILED : __real_mmap64(at, size, protection, flags, file, offset);
}

int __wrap_posix_fallocate64(int file, off_t offset, off_t size)
{
    return fails(ENOSPC) ? ENOSPC : __real_posix_fallocate64(file, offset, size);
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                          void *argument)
{
    return run != take_steps_in_thread && fails(EAGAIN)
               ? EAGAIN
               : __real_pthread_create(thread, attributes, run, argument);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* Prints the results of start and stop, the number of events, and that of calls. */
static void record(void)
{
    long steps = STEPS;
    int started = mmrec_start("out", NULL);
    take_steps(0, steps);
    run_threads(THREADS, take_steps_in_thread, &steps);
    int stopped = mmrec_stop();
    printf("%d %d %d %ld\n", started, stopped, 2 * STEPS * (THREADS + 1), (long)calls);
}

static void failing(char **arguments)
{
    first_failure = number(arguments[0]);
    last_failure = number(arguments[1]);
    record();
}

static void short_writes(char **arguments)
{
    (void)arguments;
    writes_are_short = 1;
    record();
}

/* Prints the number of finished steps after each hundred. */
static void dying(char **arguments)
{
    failure_is_fatal = 1;
    first_failure = last_failure = number(arguments[0]);
    REQUIRE(mmrec_start("out", NULL) == 0);
    for (long step = 0; step < STEPS; step += 100) {
        dprintf(STDOUT_FILENO, "%ld\n", step);
        take_steps(step, 100);
        if (step == STEPS / 2)
            REQUIRE(mmrec_flush() == 0);
    }
    dprintf(STDOUT_FILENO, "%d\n", STEPS);
    REQUIRE(mmrec_stop() == 0);
}

SCENARIOS(SCENARIO(failing), SCENARIO(dying), SCENARIO(short_writes))
