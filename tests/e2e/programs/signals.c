/* Events from signal handlers, and scopes that control flow jumps out of. */
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>

#include "work.h"

static volatile sig_atomic_t handled;
static sigjmp_buf target;

static void fire_every(long microseconds, void (*handler)(int), int flags)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, microseconds}, {0, microseconds}}, NULL);
}

static void record_in_handler(int number)
{
    (void)number;
    MMREC_SCOPE_NUMBER("handler", handled);
    MMREC_VALUE("handled", handled);
    MMREC_COUNT("signals", 1);
    handled++;
}

/* Prints the number of signals, and of steps. */
static void storm(char **arguments)
{
    static char stack[1 << 17];
    if (number(arguments[1]))
        sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    fire_every(50, record_in_handler, number(arguments[1]) ? SA_ONSTACK : 0);
    long step = 0;
    while (handled < number(arguments[0]))
        take_steps(step++, 1);
    fire_every(0, SIG_IGN, 0);
    printf("%d %ld\n", handled, step);
}

enum {
    PAGE = 1 << 16
};

static _Alignas(PAGE) char guarded[PAGE];
static long steps_in_handler;
static bool dies_in_handler;

static void work_in_handler(int number)
{
    (void)number;
    {
        MMREC_SCOPE("handler");
        for (long step = 0; step < steps_in_handler; step++) {
            MMREC_SCOPE("work");
            MMREC_VALUE("level", step);
        }
    }
    if (dies_in_handler)
        raise(SIGKILL);
    mprotect(guarded, PAGE, PROT_READ);
}

/* STEPS DIES: the handler of a fault in the recorder's reading of a label does that much. */
static void long_handler(char **arguments)
{
    steps_in_handler = number(arguments[0]);
    dies_in_handler = number(arguments[1]);
    REQUIRE(sigaction(SIGSEGV, &(struct sigaction){.sa_handler = work_in_handler}, NULL) == 0);
    strcpy(guarded, "interrupted");
    take_steps(0, 1000);
    MMREC_SCOPE("outer");
    for (int round = 0; round < 2; round++) {
        REQUIRE(mprotect(guarded, PAGE, PROT_NONE) == 0);
        MMREC_SCOPE_DYNAMIC(guarded);
    }
}

static void jump_out(int number)
{
    (void)number;
    handled++;
    siglongjmp(target, 1);
}

static void spin(void)
{
    for (;;) {
        MMREC_SCOPE("spin");
    }
}

static void interrupt_once(void)
{
    MMREC_SCOPE("attempt");
    if (!sigsetjmp(target, 1)) {
        sigaction(SIGALRM, &(struct sigaction){.sa_handler = jump_out}, NULL);
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 100}}, NULL);
        spin();
    }
}

static void timeouts(char **arguments)
{
    for (long i = number(arguments[0]); i > 0; i--)
        interrupt_once();
    take_steps(0, 1000);
}

/* Prints to a pipe that nobody reads, until a handler jumps out. */
static void stuck_printing(char **arguments)
{
    (void)arguments;
    int ends[2], cancel_state;
    REQUIRE(pipe(ends) == 0 && dup2(ends[1], STDERR_FILENO) >= 0);
    MMREC_SCOPE("outer");
    if (!sigsetjmp(target, 1)) {
        sigaction(SIGALRM, &(struct sigaction){.sa_handler = jump_out}, NULL);
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 100000}}, NULL);
        for (;;) {
            MMREC_PRINT_TIME("a line that fills the pipe in the end");
        }
    }
    pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, &cancel_state);
    printf("%d\n", cancel_state == PTHREAD_CANCEL_ENABLE);
}

static void exit_in_handler(int number)
{
    (void)number;
    exit(0);
}

static void exits(char **arguments)
{
    MMREC_SCOPE("outer");
    fire_every(number(arguments[0]), exit_in_handler, 0);
    spin();
}

static void stop_in_handler(int number)
{
    (void)number;
    handled = mmrec_stop() == 0;
}

static void stops(char **arguments)
{
    (void)arguments;
    for (int round = 0; round < 200; round++) {
        REQUIRE(mmrec_start("out", NULL) == 0);
        handled = 0;
        sigaction(SIGALRM, &(struct sigaction){.sa_handler = stop_in_handler}, NULL);
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 300}}, NULL);
        while (!handled) {
            MMREC_SCOPE("scope");
            MMREC_INSTANT("instant");
            MMREC_COUNT("count", 1);
        }
    }
}

static void skip_two_scopes(void)
{
    MMREC_SCOPE("skipped outer");
    MMREC_SCOPE("skipped inner");
    siglongjmp(target, 1);
}

static void jumps(char **arguments)
{
    (void)arguments;
    {
        MMREC_SCOPE("catcher");
        if (!sigsetjmp(target, 0))
            skip_two_scopes();
    }
    MMREC_SCOPE("later");
}

static ucontext_t caller, coroutine;

static void run_coroutine(void)
{
    MMREC_SCOPE("coroutine");
    swapcontext(&coroutine, &caller);
}

static void coroutines(char **arguments)
{
    (void)arguments;
    static char stack[1 << 18];
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, run_coroutine, 0);
    for (int turn = 0; turn < 2; turn++) {
        MMREC_SCOPE("resume");
        swapcontext(&caller, &coroutine);
    }
}

/* A signal that every thread of the host blocks stays pending, unless our thread takes it. */
static void blocked(char **arguments)
{
    (void)arguments;
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    kill(getpid(), SIGTERM);
    take_steps(0, 20000);
    REQUIRE(sigtimedwait(&set, NULL, &(struct timespec){0}) == SIGTERM);
    printf("%ld\n", status_field("Threads:"));
}

static void handlers(char **arguments)
{
    (void)arguments;
    take_steps(0, 20000);
    for (int number = 1; number < 32; number++) {
        struct sigaction action;
        sigaction(number, NULL, &action);
        if (action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN)
            printf("%d\n", number);
    }
}

SCENARIOS(SCENARIO(storm), SCENARIO(timeouts), SCENARIO(stuck_printing), SCENARIO(exits),
          SCENARIO(stops), SCENARIO(jumps), SCENARIO(coroutines), SCENARIO(blocked),
          SCENARIO(handlers), SCENARIO(long_handler))
