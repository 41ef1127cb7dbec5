/* System calls without libc. The object runs before libc and the sanitizers' runtimes have started,
 * and in threads whose thread pointer belongs to another runtime, so it must not touch errno or
 * call a function that a sanitizer intercepts, even memcpy(). */
#ifndef MMREC_TIMERS_RAW_CALLS_H
#define MMREC_TIMERS_RAW_CALLS_H

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>

#define NANOSECONDS UINT64_C(1000000000)

static inline long kernel_call(long number, long a, long b, long c, long d, long e, long f)
{
#ifdef __x86_64__
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
#else
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b,
                     x2 __asm__("x2") = c, x3 __asm__("x3") = d, x4 __asm__("x4") = e,
                     x5 __asm__("x5") = f;
    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
#endif
}

/* KERNEL(close, descriptor) gives the result, or a negative errno. */
#define KERNEL(...) KERNEL_PADDED(SYS_##__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define KERNEL_PADDED(number, a, b, c, d, e, f, ...) \
    kernel_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

/* 0 on failure. */
static inline uint64_t kernel_time(clockid_t clock)
{
    struct timespec time = {0};
    KERNEL(clock_gettime, clock, &time);
    return (uint64_t)time.tv_sec * NANOSECONDS + (uint64_t)time.tv_nsec;
}

enum cpu_clock {
    TICK_TIME_CLOCK = 0, /* the kernel's CPUCLOCK_PROF */
    USER_TIME_CLOCK = 1, /* CPUCLOCK_VIRT */
    CPU_TIME_CLOCK = 2,  /* CPUCLOCK_SCHED */
};

static inline clockid_t kernel_thread_clock(uint32_t thread, enum cpu_clock kind)
{
    return (clockid_t)(~thread << 3 | 4 | kind);
}

static inline uint64_t kernel_limit(int resource)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    KERNEL(prlimit64, 0, resource, NULL, &limit);
    return limit.rlim_cur;
}

/* Readable and writable memory, or NULL. */
static inline void *kernel_map(size_t size, int flags, long descriptor)
{
    long address = KERNEL(mmap, NULL, size, PROT_READ | PROT_WRITE, flags, descriptor, 0);
    return address < 0 ? NULL : (void *)address;
}

static inline long kernel_open(const char *path)
{
    return KERNEL(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
}

/* Reads the start of a file of /proc and ends it with NUL, by no call that the dynamic loader does
 * not make too. Returns the length. */
static inline size_t kernel_read_file(const char *path, char *text, size_t size)
{
    long file = kernel_open(path), length = 0;
    if (file >= 0) {
        length = KERNEL(read, file, text, size - 1);
        KERNEL(close, file);
    }
    length = length < 0 ? 0 : length;
    text[length] = '\0';
    return (size_t)length;
}

#endif
