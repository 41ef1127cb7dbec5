/* Interrupts events at each of their instructions in turn, by x86's trap flag. Every scenario
 * prints how many interruptions there were, and how many attempts. */
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>

#include "system_calls.h"
#include "work.h"

enum {
    TRAP_FLAG = 0x100
};

static volatile long steps_left;
static void (*volatile interruption)(void);

static void on_trap(int number, siginfo_t *details, void *context)
{
    (void)number;
    (void)details;
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    /* Nothing can interrupt while signals are blocked, and a trap would be fatal then. */
    bool blocks_signals = registers[REG_RAX] == SYS_rt_sigprocmask &&
                          memcmp((void *)registers[REG_RIP], "\x0f\x05", 2) == 0;
    if (steps_left > 0 && !blocks_signals && --steps_left)
        return;
    registers[REG_EFL] &= ~TRAP_FLAG;
    if (steps_left >= 0) {
        steps_left = 0;
        interruption();
    }
}

static void start_stepping(long steps)
{
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO}, NULL);
    steps_left = steps;
    __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() | TRAP_FLAG);
}

/* Returns whether the interruption came. */
static bool stop_stepping(void)
{
    return __atomic_exchange_n(&steps_left, -1, __ATOMIC_SEQ_CST) == 0;
}

/* More than an event usually has, and a bound for those that end by blocking signals. */
enum {
    MOST_MOMENTS = 600
};

static void scope(void)
{
    MMREC_SCOPE("event");
}

static void scope_with_number(void)
{
    MMREC_SCOPE_NUMBER("event", 7);
}

static void value(void)
{
    MMREC_VALUE("event", -1);
}

static void count(void)
{
    MMREC_COUNT("count", 1);
}

static void under_another_id(void)
{
    struct mmrec_profiler *profiler = mmrec_current_profiler();
    mmrec_record_instant(profiler, &(struct mmrec_event){1, 1, 99}, 5);
}

static void (*event)(void) = scope;

static void choose_event(const char *name)
{
    event = strcmp(name, "number") == 0     ? scope_with_number
            : strcmp(name, "value") == 0    ? value
            : strcmp(name, "count") == 0    ? count
            : strcmp(name, "other_id") == 0 ? under_another_id
                                            : scope;
}

/* The quick paths need a fresh reading of the clock, which takes a few tries with cold caches. */
static void read_clock(void)
{
    for (int i = 0; i < 4; i++)
        mmrec_profiler_now(mmrec_current_profiler());
}

/* Two events, and between them the time over which the clock's rate is measured. */
static void warm_up(void)
{
    event();
    read_clock();
    usleep(1000);
    read_clock();
    event();
}

static bool interrupt_event(long moment)
{
    read_clock();
    start_stepping(moment);
    event();
    return stop_stepping();
}

/* Steps through the end of a scope that is surely open. */
static bool interrupt_end(long moment)
{
    warm_up();
    {
        MMREC_SCOPE("ending");
        start_stepping(moment);
    }
    return stop_stepping();
}

static void at_every_moment(bool (*attempt)(long moment), void (*action)(void))
{
    interruption = action;
    long moment = 1;
    while (moment <= MOST_MOMENTS && attempt(moment))
        moment++;
    printf("%ld %ld\n", moment - 1, moment - (moment > MOST_MOMENTS));
}

static void record_in_handler(void)
{
    MMREC_SCOPE_NUMBER("handler", 1);
    MMREC_COUNT("handled", 1);
}

static void records(char **arguments)
{
    choose_event(arguments[0]);
    warm_up();
    at_every_moment(interrupt_event, record_in_handler);
}

static void await_child(pid_t child, int wanted)
{
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && status == wanted);
}

static volatile bool is_child;

static void fork_in_handler(void)
{
    pid_t child = fork();
    is_child = !child;
    if (child)
        await_child(child, 0);
}

static bool fork_event(long moment)
{
    bool was_interrupted = interrupt_event(moment);
    if (is_child && moment % 16 == 0)
        take_steps(0, 3);
    if (is_child)
        _exit(-mmrec_stop());
    return was_interrupted;
}

static void forks(char **arguments)
{
    choose_event(arguments[0]);
    warm_up();
    at_every_moment(fork_event, fork_in_handler);
}

static sigjmp_buf target;

static void jump_out(void)
{
    siglongjmp(target, 1);
}

static bool leave_event_in_scope(long moment)
{
    MMREC_SCOPE("attempt");
    if (sigsetjmp(target, 1))
        return true;
    return interrupt_event(moment);
}

static void jumps(char **arguments)
{
    choose_event(arguments[0]);
    warm_up();
    at_every_moment(leave_event_in_scope, jump_out);
}

static void *leave_event_and_end(void *moment)
{
    if (sigsetjmp(target, 1))
        return moment;
    return interrupt_end(*(long *)moment) ? moment : NULL;
}

static bool leave_event_in_thread(long moment)
{
    void *was_interrupted;
    pthread_join(start_thread(leave_event_and_end, &moment), &was_interrupted);
    return was_interrupted;
}

static void ends_thread(char **arguments)
{
    (void)arguments;
    at_every_moment(leave_event_in_thread, jump_out);
}

static bool has_last_words;

static void die(void)
{
    if (has_last_words)
        record_in_handler();
    raise(SIGKILL);
}

static bool kill_child(long moment)
{
    pid_t child = fork();
    if (!child) {
        MMREC_SCOPE("outer");
        _exit(interrupt_end(moment));
    }
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && (status == 0 || status == SIGKILL));
    return status;
}

static void dies(char **arguments)
{
    has_last_words = number(arguments[0]);
    at_every_moment(kill_child, die);
}

static sem_t held, released;
static pthread_t held_thread;
static atomic_bool is_stopping;

static void hold(void)
{
    sem_post(&held);
    sem_wait(&released);
}

static void *end_scope_during_stop(void *moment)
{
    if (interrupt_end(*(long *)moment))
        return moment;
    hold();
    return NULL;
}

static void *was_held;

/* The first write of a stop is that of the held thread's events, which has been copied by then. */
static long intercept_call(long number, long words[static 6])
{
    if (number == SYS_pwrite64 && atomic_exchange(&is_stopping, false)) {
        sem_post(&released);
        pthread_join(held_thread, &was_held);
    }
    return pass_call_on(number, words);
}

static bool stop_meanwhile(long moment)
{
    REQUIRE(mmrec_start("out", NULL) == 0);
    held_thread = start_thread(end_scope_during_stop, &moment);
    sem_wait(&held);
    is_stopping = true;
    REQUIRE(mmrec_stop() == 0 && !is_stopping);
    return was_held;
}

static void stops(char **arguments)
{
    (void)arguments;
    sem_init(&held, 0, 0);
    sem_init(&released, 0, 0);
    at_every_moment(stop_meanwhile, hold);
}

SCENARIOS(SCENARIO(records), SCENARIO(forks), SCENARIO(jumps), SCENARIO(ends_thread),
          SCENARIO(dies), SCENARIO(stops))
