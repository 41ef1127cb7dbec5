/* Replaces functions of libc that the recorder calls, and has one chosen by a resolver. */
#include <stdatomic.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "marks.h"

void *__libc_calloc(size_t count, size_t size);

static volatile int sink;

CALLED void copy_bytes(volatile char *to, const char *from, size_t size)
{
    while (size--)
        *to++ = *from++;
}

void *memcpy(void *to, const void *from, size_t size)
{
    copy_bytes(to, from, size);
    return to;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int clock_gettime(clockid_t clock, struct timespec *time)
{
    return (int)syscall(SYS_clock_gettime, clock, time);
}

void *calloc(size_t count, size_t size)
{
    static atomic_flag lock;
    while (atomic_flag_test_and_set(&lock))
        continue;
    void *memory = __libc_calloc(count, size);
    atomic_flag_clear(&lock);
    return memory;
}

CALLED void chosen(void)
{
    sink++;
}

__attribute__((used)) static void (*resolve(void))(void)
{
    return chosen;
}

static void dispatch(void) __attribute__((ifunc("resolve")));

void run(void)
{
    char to[4];
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    memcpy(to, "abc", sizeof to);
    for (int i = 0; i < 5000; i++)
        dispatch();
}
