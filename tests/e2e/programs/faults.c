/* Records while the recorder's calls to the system go wrong. It is linked with the static library
 * and with --wrap, and steps through the calls that can fail, whatever they are. */
#include <stdarg.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "work.h"

enum {
    STEPS = 6000,
    THREADS = 2
};

static _Atomic long calls;
static long first_failure, last_failure;
static int writes_are_short;

static int fails(int error)
{
    long call = ++calls;
    if (call < first_failure || call > last_failure)
        return 0;
    return errno = error;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
long __real_syscall(long number, ...);
__typeof__(mmap64) __real_mmap64;
__typeof__(pthread_create) __real_pthread_create;
int __real_posix_fallocate64(int file, off_t offset, off_t size);

long __wrap_syscall(long number, ...)
{
    long words[6];
    va_list list;
    va_start(list, number);
    for (int i = 0; i < 6; i++)
        words[i] = va_arg(list, long);
    va_end(list);
    if (writes_are_short && (number == SYS_pwrite64 || number == SYS_pread64)) {
        if (++calls % 3 == 0) {
            errno = EINTR;
            return -1;
        }
        words[2] = (words[2] + 2) / 3;
    } else if ((number == SYS_pwrite64 || number == SYS_ftruncate) ? fails(EIO)
               : number == SYS_openat                              ? fails(ENOMEM)
                                                                   : 0) {
        return -1;
    }
    return __real_syscall(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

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

SCENARIOS(SCENARIO(failing), SCENARIO(short_writes))
