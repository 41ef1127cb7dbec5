/* What programs do that a signal, a descriptor or a mapping of mmrec's could disturb. Each scenario
 * prints what it saw, and spends time in burn(). */
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>

#include "../../../programs/scenario.h"
#include "burn.h"

BURNER(burn)

static void *burn_in_thread(void *unused)
{
    burn(100);
    return unused;
}

/* Ends at a page that cannot be read or written, as it begins. */
static char *guarded_stack(size_t size)
{
    size_t page = (size_t)getpagesize(), rounded = (size + page - 1) / page * page;
    char *memory = mmap(NULL, rounded + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(memory != MAP_FAILED && mprotect(memory + page, rounded, PROT_READ | PROT_WRITE) == 0);
    return memory + page;
}

static sigjmp_buf landing;

static void jump_out(int number)
{
    burn(1);
    siglongjmp(landing, number);
}

static void jumps(char **arguments)
{
    (void)arguments;
    static int count;
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = jump_out, .sa_flags = SA_ONSTACK}, NULL);
    sigsetjmp(landing, 1);
    if (count++ < 200)
        raise(SIGUSR1);
    printf("%d jumps\n", count);
}

static ucontext_t scheduler, coroutine;

static void run_coroutine(void)
{
    for (;;) {
        burn(1);
        swapcontext(&coroutine, &scheduler);
    }
}

/* The stack has no room for a signal's frame. Link with -z now, so that no binding needs any. */
static void coroutines(char **arguments)
{
    (void)arguments;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = guarded_stack(512), .ss_size = 512};
    makecontext(&coroutine, run_coroutine, 0);
    for (int i = 0; i < 200; i++)
        swapcontext(&scheduler, &coroutine);
    puts("switched");
}

static void small_thread(char **arguments)
{
    (void)arguments;
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
    REQUIRE(pthread_create(&thread, &attributes, burn_in_thread, NULL) == 0);
    pthread_join(thread, NULL);
}

static void burn_in_handler(int number)
{
    (void)number;
    burn(50);
}

static void signal_stack(char **arguments)
{
    size_t size = arguments[0] ? (size_t)number(arguments[0]) : (size_t)sysconf(_SC_SIGSTKSZ);
    stack_t old, own = {.ss_sp = guarded_stack(size), .ss_size = size};
    REQUIRE(sigaltstack(&own, &old) == 0);
    printf("before: %d %zu\n", old.ss_flags, old.ss_size);
    struct sigaction action = {.sa_handler = burn_in_handler, .sa_flags = SA_ONSTACK};
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGUSR1, NULL, &action);
    printf("mask: %lx\n", action.sa_mask.__val[0]);
    if (!arguments[0] || arguments[1])
        raise(SIGUSR1);
    burn(100);
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, &old);
    printf("own: %d\n", old.ss_sp == own.ss_sp);
    munmap(own.ss_sp, size);
    burn(100);
    sigaltstack(NULL, &old);
    printf("after: %d\n", old.ss_flags);
}

static volatile sig_atomic_t signal_counts[NSIG];

static void count_signal(int number)
{
    signal_counts[number]++;
}

static void handles_all(char **arguments)
{
    (void)arguments;
    for (int number = 1; number < NSIG; number++)
        signal(number, count_signal);
    run_threads(1, burn_in_thread, NULL);
    burn(100);
    for (int number = 1; number < NSIG; number++)
        printf("%d", signal_counts[number]);
}

/* As launchers do, with the system call, which reaches glibc's own signals too. */
static void resets_all(char **arguments)
{
    (void)arguments;
    unsigned long action[4] = {0};
    for (int number = 1; number < NSIG; number++)
        syscall(SYS_rt_sigaction, number, action, NULL, 8);
    burn(200);
}

static void awaits_all(char **arguments)
{
    (void)arguments;
    sigset_t all, pending;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    int descriptor = signalfd(-1, &all, SFD_NONBLOCK);
    run_threads(1, burn_in_thread, NULL);
    burn(100);
    sigpending(&pending);
    struct signalfd_siginfo signal;
    printf("%lx %zd\n", pending.__val[0], read(descriptor, &signal, sizeof signal));
    printf("%d\n", sigtimedwait(&all, NULL, &(struct timespec){0}));
}

static void blocks_in_kernel(char **arguments)
{
    (void)arguments;
    burn(50);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &(unsigned long){ULONG_MAX}, NULL, 8);
    burn(600);
}

static void profiles_itself(char **arguments)
{
    (void)arguments;
    signal(SIGPROF, count_signal);
    signal(SIGVTALRM, count_signal);
    struct itimerval times = {{0, 10000}, {0, 10000}};
    setitimer(ITIMER_PROF, &times, NULL);
    setitimer(ITIMER_VIRTUAL, &times, NULL);
    while (signal_counts[SIGPROF] < 20 || signal_counts[SIGVTALRM] < 20)
        burn(1);
    puts("both came");
}

static void notice(union sigval value)
{
    (void)value;
}

/* setuid() reaches the other threads by the signal that the timers use. */
static void changes_user(char **arguments)
{
    (void)arguments;
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = notice};
    REQUIRE(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    pthread_t thread = start_thread(burn_in_thread, NULL);
    for (int i = 0; i < 100; i++) {
        REQUIRE(setuid(getuid()) == 0);
        burn(1);
    }
    pthread_join(thread, NULL);
}

static void sleeps(char **arguments)
{
    (void)arguments;
    int epoll = epoll_create1(0), interrupted = 0;
    struct epoll_event event;
    for (int i = 0; i < 150; i++) {
        burn(1);
        interrupted += epoll_wait(epoll, &event, 1, 1) != 0;
        interrupted += nanosleep(&(struct timespec){0, 100000}, NULL) != 0;
        interrupted += poll(NULL, 0, 1) != 0;
    }
    printf("%d interrupted\n", interrupted);
}

static void writes(char **arguments)
{
    (void)arguments;
    static char data[4 << 20];
    int ends[2], short_count = 0;
    REQUIRE(pipe(ends) == 0);
    if (fork() == 0) {
        close(ends[1]);
        while (read(ends[0], data, sizeof data) > 0)
            continue;
        _exit(0);
    }
    for (int i = 0; i < 100; i++) {
        burn(2);
        short_count += write(ends[1], data, sizeof data) != sizeof data;
    }
    close(ends[1]);
    wait(NULL);
    printf("%d short\n", short_count);
}

static void closes_all(char **arguments)
{
    (void)arguments;
    for (int descriptor = 3; descriptor < 1024; descriptor++)
        if (close(descriptor) == 0)
            printf("closed %d\n", descriptor);
    clearenv();
    fflush(stdout);
    if (fork() != 0)
        wait(NULL);
    errno = 0;
    burn(100);
    printf("errno %d, next %d\n", errno, dup(0));
}

/* The vDSO's clocks fault from then on. */
static void forbids_tsc(char **arguments)
{
    (void)arguments;
    printf("%d\n", prctl(PR_SET_TSC, PR_TSC_SIGSEGV, 0, 0, 0));
    run_threads(1, burn_in_thread, NULL);
    fflush(stdout);
    if (fork() != 0)
        wait(NULL);
    burn(20);
}

static void locks_memory(char **arguments)
{
    (void)arguments;
    burn(100);
    REQUIRE(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){6 << 20, 6 << 20}) == 0);
    REQUIRE(getuid() != 0 || setuid(65534) == 0);
    printf("%d\n", mlockall(MCL_CURRENT));
    burn(20);
}

SCENARIOS(SCENARIO(jumps), SCENARIO(coroutines), SCENARIO(small_thread), SCENARIO(signal_stack),
          SCENARIO(handles_all), SCENARIO(resets_all), SCENARIO(awaits_all),
          SCENARIO(blocks_in_kernel), SCENARIO(profiles_itself), SCENARIO(changes_user),
          SCENARIO(sleeps), SCENARIO(writes), SCENARIO(closes_all), SCENARIO(locks_memory),
          SCENARIO(forbids_tsc))
