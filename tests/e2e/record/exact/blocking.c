/* Blocks the signals that the translator needs, and prints what it then sees, for comparison with a
 * native run. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "scenario.h"

static const int needed[] = {SIGTRAP, SIGBUS, SIGSEGV};

static void change_mask(int how)
{
    sigset_t set;
    sigemptyset(&set);
    for (int i = 0; i < 3; i++)
        sigaddset(&set, needed[i]);
    REQUIRE(pthread_sigmask(how, &set, NULL) == 0);
}

static void show(long result)
{
    puts(result < 0 ? strerror(errno) : "done");
}

static void pass_bad_pointers(int unused)
{
    (void)unused;
    /* An access to the first raises SIGSEGV, and to the second SIGBUS. */
    void *const pointers[] = {
        mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
        mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, memfd_create("empty", 0), 0)};
    for (int i = 0; i < 2; i++) {
        void *bad = pointers[i];
        show(syscall(SYS_openat, AT_FDCWD, bad, O_RDONLY));
        show(syscall(SYS_readlink, "/proc/self/exe", bad, 100));
        show(syscall(SYS_rt_sigaction, SIGUSR2, bad, NULL, 8));
        show(syscall(SYS_rt_sigaction, SIGUSR2, NULL, bad, 8));
        show(syscall(SYS_sigaltstack, bad, NULL));
        show(syscall(SYS_rt_sigsuspend, bad, 8));
        show(syscall(SYS_pselect6, 0, NULL, NULL, NULL, NULL, bad));
        show(syscall(SYS_execve, bad, NULL, NULL));
        show(syscall(SYS_execve, "/bin/sh", bad, NULL));
    }
}

static void *pass_in_thread(void *unused)
{
    pass_bad_pointers(0);
    return unused;
}

static void block_on_return(int number, siginfo_t *info, void *context)
{
    (void)number;
    (void)info;
    close(open("/", O_RDONLY));
    sigfillset(&((ucontext_t *)context)->uc_sigmask);
}

/* The mask comes from a handler's action, from sigprocmask, from a parent and from sigreturn. */
static void bad_pointers(char **arguments)
{
    (void)arguments;
    struct sigaction action = {.sa_handler = pass_bad_pointers};
    sigfillset(&action.sa_mask);
    REQUIRE(sigaction(SIGUSR1, &action, NULL) == 0 && kill(getpid(), SIGUSR1) == 0);
    pass_bad_pointers(0);
    change_mask(SIG_BLOCK);
    pass_bad_pointers(0);
    run_threads(1, pass_in_thread, NULL);
    change_mask(SIG_UNBLOCK);
    action = (struct sigaction){.sa_sigaction = block_on_return, .sa_flags = SA_SIGINFO};
    REQUIRE(sigaction(SIGUSR1, &action, NULL) == 0 && kill(getpid(), SIGUSR1) == 0);
    pass_bad_pointers(0);
}

static volatile sig_atomic_t alarms;

static void count_alarm(int number)
{
    (void)number;
    alarms++;
}

static void show_signal(int number, siginfo_t *info, void *context)
{
    (void)context;
    printf("%d %d %d\n", number, info->si_code, info->si_pid == getpid());
}

static void *show_pending(void *unused)
{
    sigset_t set;
    sigpending(&set);
    for (int i = 0; i < 3; i++)
        printf("%d", sigismember(&set, needed[i]));
    puts("");
    return unused;
}

/* Another thread may have a signal in hand for a moment, while the translator gives it back. */
static void *await_pending(void *unused)
{
    sigset_t set;
    const long long deadline = monotonic_now() + 60000000000;
    for (int i = 0; i < 3; i++) {
        do
            sigpending(&set);
        while (!sigismember(&set, needed[i]) && monotonic_now() < deadline);
        printf("%d", sigismember(&set, needed[i]));
    }
    puts("");
    return unused;
}

/* Does each thing for which the translator changes the mask. */
static void *disturb(void *unused)
{
    show(syscall(SYS_openat, AT_FDCWD, 4096, O_RDONLY));
    for (const int seen = alarms; alarms < seen + 20;)
        continue;
    if (!fork())
        _exit(0);
    while (wait(NULL) < 0)
        continue;
    return unused;
}

static void pending(char **arguments)
{
    (void)arguments;
    const struct sigaction action = {.sa_sigaction = show_signal, .sa_flags = SA_SIGINFO};
    change_mask(SIG_BLOCK);
    signal(SIGALRM, count_alarm);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
    for (int i = 0; i < 3; i++)
        REQUIRE(sigaction(needed[i], &action, NULL) == 0 && raise(needed[i]) == 0);
    disturb(NULL);
    show_pending(NULL);
    run_threads(1, show_pending, NULL);
    for (int i = 0; i < 3; i++)
        kill(getpid(), needed[i]);
    disturb(NULL);
    run_threads(1, disturb, NULL);
    run_threads(1, await_pending, NULL);
    signal(SIGALRM, SIG_IGN);
    signal(SIGBUS, SIG_IGN);
    show_pending(NULL);
    for (int i = 0; i < 3; i++) {
        sigset_t one;
        sigemptyset(&one);
        sigaddset(&one, needed[i]);
        sigprocmask(SIG_UNBLOCK, &one, NULL);
    }
}

static void send_again(int number, siginfo_t *info, void *context)
{
    static int calls;
    show_signal(number, info, context);
    if (calls++)
        exit(0);
    REQUIRE(syscall(SYS_rt_tgsigqueueinfo, getpid(), syscall(SYS_gettid), number, info) == 0);
    show(open("/missing", O_RDONLY));
}

/* As a crash handler does. */
static void resent_fault(char **arguments)
{
    (void)arguments;
    const struct sigaction action = {.sa_sigaction = send_again, .sa_flags = SA_SIGINFO};
    REQUIRE(sigaction(SIGSEGV, &action, NULL) == 0);
    *(volatile char *)mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
}

SCENARIOS(SCENARIO(resent_fault), SCENARIO(bad_pointers), SCENARIO(pending))
