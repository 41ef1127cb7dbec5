/* Stands in front of libc's prctl() and syscall(), to learn that a thread is about to forbid itself
 * the TSC. The next rdtsc would raise SIGSEGV, and an event has no cheap way to ask first.
 *
 * The definitions are weak and have no symbol version. So a program's own take their place, and
 * libraries that were linked against libc's find them. */
#include "recorder/lanes/thread.h"

#if MMREC_TSC_CAN_BE_FORBIDDEN
#include <dlfcn.h>
#include <sys/auxv.h>
#include <sys/prctl.h>

/* Both ABIs pass a variadic function's integers as they do these. */
typedef int prctl_function(int option, long a, long b, long c, long d);
typedef long syscall_function(long number, long a, long b, long c, long d, long e, long f);

__attribute__((visibility("default"), weak)) prctl_function wrap_prctl __asm__("prctl");

static long call_kernel(long number, long a, long b, long c, long d, long e, long f)
{
#ifdef __x86_64__
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    long result;
    __asm__ volatile("syscall"
                     : "=a"(result)
                     : "a"(number), "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
#else
    register long x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c;
    register long x3 __asm__("x3") = d, x4 __asm__("x4") = e, x5 __asm__("x5") = f;
    register long x8 __asm__("x8") = number;
    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5), "r"(x8)
                     : "memory");
    long result = x0;
#endif
    enum {
        LARGEST_ERRNO = 4095
    };
    if (result >= 0 || result < -LARGEST_ERRNO)
        return result;
    errno = (int)-result;
    return -1;
}

static int call_kernels_prctl(int option, long a, long b, long c, long d)
{
    return (int)call_kernel(SYS_prctl, option, a, b, c, d, 0);
}

/* libc's two functions. Raw system calls stand in for them before the constructor, and in a
 * static program. */
static prctl_function *_Atomic next_prctl = call_kernels_prctl;
__attribute__((visibility("hidden"), used)) syscall_function *_Atomic mmrec_next_syscall =
    call_kernel;

MMREC_CONSTRUCTOR static void find_next_functions(void)
{
    int saved_errno = errno;
    bool has_loader = getauxval(AT_BASE);
    void *found;
    if (has_loader && (found = dlsym(RTLD_NEXT, "prctl")))
        next_prctl = (prctl_function *)found;
    if (has_loader && (found = dlsym(RTLD_NEXT, "syscall")))
        mmrec_next_syscall = (syscall_function *)found;
    errno = saved_errno;
}

static bool forbids_tsc(long option, long mode)
{
    return (int)option == PR_SET_TSC && (unsigned)mode == PR_TSC_SIGSEGV;
}

int wrap_prctl(int option, long a, long b, long c, long d)
{
    if (MMREC_UNLIKELY(forbids_tsc(option, a)))
        mmrec_thread_forgo_tsc();
    return next_prctl(option, a, b, c, d);
}

/* This function and mmrec_next_syscall are global, and marked as used, for the assembly below. */
__attribute__((visibility("hidden"), used)) long mmrec_syscall_prctl(long number, long a, long b,
                                                                     long c, long d, long e);
long mmrec_syscall_prctl(long number, long a, long b, long c, long d, long e)
{
    if (forbids_tsc(a, b))
        mmrec_thread_forgo_tsc();
    return mmrec_next_syscall(number, a, b, c, d, e, 0);
}

#ifdef __x86_64__
/* The last argument is on the stack, where C code might write it back before a tail call. If the
 * caller passed fewer, that word is one of its variables. */
_Static_assert(SYS_prctl == 157, "the assembly repeats it");
__asm__(".pushsection .text\n"
        ".weak syscall\n"
        ".type syscall, @function\n"
        ".p2align 4\n"
        "syscall:\n"
        "    .cfi_startproc\n"
        "    endbr64\n"
        "    cmp $157, %rdi\n"
        "    je mmrec_syscall_prctl\n"
        "    jmp *mmrec_next_syscall(%rip)\n"
        "    .cfi_endproc\n"
        ".size syscall, . - syscall\n"
        ".popsection");
#else
__attribute__((visibility("default"), weak)) syscall_function wrap_syscall __asm__("syscall");
long wrap_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    return number == SYS_prctl ? mmrec_syscall_prctl(number, a, b, c, d, e)
                               : mmrec_next_syscall(number, a, b, c, d, e, f);
}
#endif

#endif
