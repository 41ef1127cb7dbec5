/* Stands in for libc's syscall(), in a program or in a preloaded object. The file that includes
 * this defines intercept_call, which may change a call, fail it or pass it on. */
#ifndef TESTS_SYSTEM_CALLS_H
#define TESTS_SYSTEM_CALLS_H

#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

static long intercept_call(long number, long words[static 6]);

static inline long pass_call_on(long number, const long words[static 6])
{
    static long (*_Atomic real)(long, ...);
    if (!real)
        real = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
    return real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

static inline long fail_call(int error)
{
    errno = error;
    return -1;
}

/* It reads six words however many were passed, and the last is on the caller's stack. */
__attribute__((no_sanitize_address)) long syscall(long __sysno, ...)
{
    long words[6];
    va_list list;
    va_start(list, __sysno);
    for (int i = 0; i < 6; i++)
        words[i] = va_arg(list, long);
    va_end(list);
    return intercept_call(__sysno, words);
}

#endif
