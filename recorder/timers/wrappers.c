/* Where the object meets the program: its start and end, and the functions of libc that it wraps.
 * A wrapper leaves the result and errno as libc's function set them. */
#include <dlfcn.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <threads.h>
#include <unistd.h>

#include "recorder/preload/sanitizer.h"
#include "recorder/timers/raw_calls.h"
#include "recorder/timers/sample_buffer.h"
#include "recorder/timers/thread_timers.h"

#define EXPORTED __attribute__((visibility("default")))
#define SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))

enum {
    /* More than libc's frames above a thread's start routine take. */
    START_FRAMES_SIZE = 2048,
    SYSCALL_USER_DISPATCH = 59, /* PR_SET_SYSCALL_USER_DISPATCH, of Linux 5.11 */
};

/* The definition that a wrapper hides. Another library's constructor may call a wrapper first. */
#define NEXT(name) ((__typeof__(&(name)))find_next(&next_##name, #name))
static void *_Atomic next__exit, *_Atomic next_mlockall, *_Atomic next_prctl,
    *_Atomic next_pthread_create, *_Atomic next_sigaction, *_Atomic next_sigaltstack,
    *_Atomic next_syscall, *_Atomic next_thrd_create;

static void *find_next(void *_Atomic *cache, const char *name)
{
    if (!*cache)
        *cache = dlsym(RTLD_NEXT, name);
    return *cache;
}

/* The process's start and end */

static void continue_in_child(void)
{
    if (sample_buffer_fork() && sample_buffer_enter()) {
        thread_timers_fork();
        sample_buffer_leave();
    }
}

/* The object is linked to be initialized first, so that other constructors are sampled. */
__attribute__((constructor)) static void start(int count, char **arguments, char **environment)
{
    (void)count;
    /* These five functions may be called where dlsym() is not safe: in a signal handler, or
     * after vfork(). */
    (void)NEXT(_exit), (void)NEXT(prctl), (void)NEXT(sigaction), (void)NEXT(sigaltstack);
    (void)NEXT(syscall);
    if (!sample_buffer_open(environment) || !sample_buffer_enter())
        return;
    thread_timers_initialize();
    struct thread_timer *thread = thread_timers_install_handler() ? thread_timer_allocate() : NULL;
    if (thread && pthread_atfork(NULL, NULL, continue_in_child) == 0) {
        KERNEL(rt_sigprocmask, SIG_UNBLOCK, &(uint64_t){SIGNAL_BIT(TIMER_SIGNAL)}, NULL, 8);
        thread_timer_begin(thread, arguments);
    } else {
        sample_buffer_note_gap(GAP_NO_TIMER);
    }
    sample_buffer_leave();
}

__attribute__((destructor)) static void send_times(void)
{
    if (sample_buffer_enter()) {
        thread_timers_send_times();
        sample_buffer_leave();
    }
}

EXPORTED void _exit(int status)
{
    send_times();
    NEXT(_exit)(status);
    __builtin_unreachable();
}

EXPORTED void _Exit(int status) __attribute__((noreturn, alias("_exit")));

/* The _init of every library calls this gprof hook if it is defined. A wrapper of dlopen() would
 * instead become the caller whose RUNPATH and $ORIGIN are searched. */
EXPORTED void __gmon_start__(void);
void __gmon_start__(void)
{
    if (sample_buffer_enter()) {
        sample_buffer_send_mapping((uintptr_t)__builtin_return_address(0));
        sample_buffer_leave();
    }
}

EXPORTED const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return MMREC_ASAN_OPTION;
}

/* Threads */

static struct thread_timer *prepare_thread(void (*routine)(void), void *argument)
{
    if (!sample_buffer_enter())
        return NULL;
    struct timer_buffer *buffer = sample_buffer_get();
    struct thread_timer *thread = NULL;
    if (buffer && !buffer->is_stopped && !(thread = thread_timer_allocate()))
        sample_buffer_note_gap(GAP_NO_TIMER);
    sample_buffer_leave();
    if (thread) {
        thread->routine = routine;
        thread->argument = argument;
    }
    return thread;
}

static void reinstall_handler(void)
{
    if (sample_buffer_enter()) {
        thread_timers_install_handler();
        sample_buffer_leave();
    }
}

/* Not inlined, so that its callers end in a tail call and leave no frame in the program's stacks.
 */
__attribute__((noinline)) static void begin_thread(struct thread_timer *thread)
{
    if (sample_buffer_enter()) {
        thread_timer_begin(thread, (char *)__builtin_frame_address(0) + START_FRAMES_SIZE);
        sample_buffer_leave();
    }
}

static void *run_posix_thread(void *context)
{
    struct thread_timer *thread = context;
    begin_thread(thread);
    return ((void *(*)(void *))thread->routine)(thread->argument);
}

static int run_c11_thread(void *context)
{
    struct thread_timer *thread = context;
    begin_thread(thread);
    return ((thrd_start_t)thread->routine)(thread->argument);
}

static int finish_creation(struct thread_timer *thread, int failure)
{
    if (thread && failure)
        thread_timer_release(thread);
    reinstall_handler();
    return failure;
}

/* glibc's headers give parameters reserved names. */
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

EXPORTED int pthread_create(pthread_t *handle, const pthread_attr_t *attributes,
                            void *(*routine)(void *), void *argument)
{
    struct thread_timer *thread = prepare_thread((void (*)(void))routine, argument);
    return finish_creation(thread, NEXT(pthread_create)(handle, attributes,
                                                        thread ? run_posix_thread : routine,
                                                        thread ? thread : argument));
}

EXPORTED int thrd_create(thrd_t *handle, thrd_start_t routine, void *argument)
{
    struct thread_timer *thread = prepare_thread((void (*)(void))routine, argument);
    return finish_creation(thread, NEXT(thrd_create)(handle, thread ? run_c11_thread : routine,
                                                     thread ? thread : argument));
}

/* In the functions below glibc may make the process's first thread for itself. Each returns an
 * int, and takes at most four integers or pointers. */
#define WRAP_THREAD_MAKER(name)                                                              \
    EXPORTED int wrap_##name(long a, long b, long c, long d) __asm__(#name);                 \
    int wrap_##name(long a, long b, long c, long d)                                          \
    {                                                                                        \
        static void *_Atomic next;                                                           \
        int result = ((int (*)(long, long, long, long))find_next(&next, #name))(a, b, c, d); \
        reinstall_handler();                                                                 \
        return result;                                                                       \
    }
WRAP_THREAD_MAKER(aio_fsync)
WRAP_THREAD_MAKER(aio_fsync64)
WRAP_THREAD_MAKER(aio_read)
WRAP_THREAD_MAKER(aio_read64)
WRAP_THREAD_MAKER(aio_write)
WRAP_THREAD_MAKER(aio_write64)
WRAP_THREAD_MAKER(getaddrinfo_a)
WRAP_THREAD_MAKER(lio_listio)
WRAP_THREAD_MAKER(lio_listio64)
WRAP_THREAD_MAKER(mq_notify)
WRAP_THREAD_MAKER(timer_create)

/* Alternate signal stacks. A small one may have no room for a sample's frame on top of a handler of
 * the program's, so once there is one, SA_ONSTACK handlers block the timers' signal. */

static atomic_bool has_small_stack;
static _Atomic uint64_t masked_handlers; /* by SIGNAL_BIT() */

static void mask_handler(int number)
{
    struct kernel_action seen = {0}, old = {0};
    KERNEL(rt_sigaction, number, NULL, &seen, sizeof seen.mask);
    if (!(seen.flags & SA_ONSTACK) || seen.mask & SIGNAL_BIT(TIMER_SIGNAL))
        return;
    struct kernel_action masked = seen;
    masked.mask |= SIGNAL_BIT(TIMER_SIGNAL);
    masked_handlers |= SIGNAL_BIT(number);
    KERNEL(rt_sigaction, number, &masked, &old, sizeof old.mask);
    if (old.handler != seen.handler || old.flags != seen.flags || old.mask != seen.mask)
        KERNEL(rt_sigaction, number, &old, NULL, sizeof old.mask); /* another thread's change */
}

EXPORTED int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    int result = NEXT(sigaction)(number, action, old);
    if (result != 0 || !has_small_stack)
        return result;
    if (old && masked_handlers & SIGNAL_BIT(number))
        old->sa_mask.__val[0] &= ~SIGNAL_BIT(TIMER_SIGNAL);
    if (action && sample_buffer_enter()) {
        masked_handlers &= ~SIGNAL_BIT(number);
        mask_handler(number);
        sample_buffer_leave();
    }
    return result;
}

EXPORTED int sigaltstack(const stack_t *stack, stack_t *old)
{
    bool is_entered = stack && sample_buffer_enter();
    if (is_entered)
        thread_timer_pause();
    int result = NEXT(sigaltstack)(stack, old);
    if (result == 0 && old)
        thread_timer_hide_signal_stack(old);
    if (!is_entered)
        return result;
    if (thread_timer_resume() && !atomic_exchange(&has_small_stack, true))
        for (int number = 1; number < NSIG; number++)
            mask_handler(number);
    sample_buffer_leave();
    return result;
}

/* Sandboxes and locked memory */

/* Returns whether the process was being sampled. */
static bool withdraw(enum timer_gap reason)
{
    bool is_entered = sample_buffer_enter();
    if (is_entered) {
        thread_timers_send_times();
        sample_buffer_note_gap(reason);
        sample_buffer_leave();
    }
    sample_buffer_silence(reason == GAP_SECCOMP);
    if (is_entered)
        thread_timers_disarm();
    return is_entered;
}

/* The whole address space counts against RLIMIT_MEMLOCK, and the buffer alone exceeds the usual. */
EXPORTED int mlockall(int flags)
{
    int old_errno = errno, result = NEXT(mlockall)(flags);
    if (result == 0 || errno != ENOMEM || !withdraw(GAP_LOCKED_MEMORY))
        return result;
    sample_buffer_shrink();
    errno = old_errno;
    return NEXT(mlockall)(flags);
}

/* Here and below, a call that only probes for support has no filter, or flags that are invalid. */
static bool prctl_installs_filter(long option, long mode, long filter)
{
    return ((int)option == PR_SET_SECCOMP && (mode == SECCOMP_MODE_STRICT || filter)) ||
           ((int)option == SYSCALL_USER_DISPATCH && mode);
}

static bool seccomp_installs_filter(long operation, long flags, long filter)
{
    return ((unsigned)operation == SECCOMP_SET_MODE_STRICT && !(unsigned)flags) ||
           ((unsigned)operation == SECCOMP_SET_MODE_FILTER && filter);
}

EXPORTED int prctl(int option, ...)
{
    va_list list;
    va_start(list, option);
    long a = va_arg(list, long), b = va_arg(list, long), c = va_arg(list, long),
         d = va_arg(list, long);
    va_end(list);
    if (prctl_installs_filter(option, a, b))
        withdraw(GAP_SECCOMP);
    return NEXT(prctl)(option, a, b, c, d);
}

/* Launchers reset every signal by the raw rt_sigaction call, to reach those that sigaction()
 * refuses. */
static bool swap_timer_action(long number, long action, long old, long mask_size)
{
    if ((int)number != TIMER_SIGNAL || mask_size != sizeof(uint64_t) || !sample_buffer_enter())
        return false;
    thread_timers_swap_action((void *)action, (void *)old);
    sample_buffer_leave();
    return true;
}

static long swap_alternate_stack(long number, long stack, long old)
{
    (void)number;
    return sigaltstack((void *)stack, (void *)old);
}

static long succeed(void)
{
    return 0;
}

/* Returns the function to which syscall() passes its arguments on. */
__attribute__((used)) void *route_syscall(long number, long a, long b, long c, long d);
void *route_syscall(long number, long a, long b, long c, long d)
{
    if (number == SYS_sigaltstack)
        return (void *)swap_alternate_stack;
    if (number == SYS_rt_sigaction && swap_timer_action(a, b, c, d))
        return (void *)succeed;
    if ((number == SYS_seccomp && seccomp_installs_filter(a, b, c)) ||
        (number == SYS_prctl && prctl_installs_filter(a, b, c)))
        withdraw(GAP_SECCOMP);
    if (number == SYS_exit_group)
        send_times();
    return (void *)NEXT(syscall);
}

#ifdef __x86_64__
/* The seventh argument is on the stack, where C code writes it back before a tail call. If the
 * caller passed fewer, that word is one of its variables, which another thread may be changing. */
__asm__(".pushsection .text\n"
        ".globl syscall\n"
        ".type syscall, @function\n"
        "syscall:\n"
        "    .cfi_startproc\n"
        "    endbr64\n"
        "    .irp register, rdi, rsi, rdx, rcx, r8, r9, rax\n"
        "    push %\\register\n"
        "    .cfi_adjust_cfa_offset 8\n"
        "    .endr\n"
        "    call route_syscall\n"
        "    mov %rax, %r11\n"
        "    .irp register, rax, r9, r8, rcx, rdx, rsi, rdi\n"
        "    pop %\\register\n"
        "    .cfi_adjust_cfa_offset -8\n"
        "    .endr\n"
        "    jmp *%r11\n"
        "    .cfi_endproc\n"
        ".size syscall, . - syscall\n"
        ".popsection");
#else
/* Takes the arguments in place of the variadic syscall(), which the ABI passes alike, so that it
 * can end in a tail call. */
EXPORTED long wrap_syscall(long number, long a, long b, long c, long d, long e,
                           long f) __asm__("syscall");
long wrap_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    __typeof__(&wrap_syscall) next = route_syscall(number, a, b, c, d);
    return next(number, a, b, c, d, e, f);
}
#endif

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
