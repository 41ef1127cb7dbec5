/* Takes each path of the macros or, if built with -finstrument-functions, of the hooks, and prints
 * how many bytes of the stack it touched. */
#include <mmrec.h>

#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>

#include "scenario.h"

#define PLAIN __attribute__((no_instrument_function))

enum {
    SIZE = 1 << 18,
    PAINT = 0xA5,
    ROUNDS = 40000,
};

static _Alignas(4096) unsigned char stack[SIZE];
static char long_text[5000];
static volatile long sink;

static void first(void)
{
    MMREC_SCOPE("first");
    sink++;
}

static void second(void)
{
    MMREC_FUNCTION();
    MMREC_INSTANT("instant");
    MMREC_VALUE("value", -1);
    MMREC_COUNT("count", 1);
    MMREC_THREAD_NAME("name");
}

static void step(long count)
{
    MMREC_SCOPE_NUMBER("step", count);
    sink++;
}

static void extents(void)
{
    for (long i = 0; i < ROUNDS; i++)
        step(i);
}

static void long_labels(void)
{
    for (int i = 0; i < 100; i++) {
        MMREC_SCOPE_ARGS("long", long_text, "\xFF");
    }
}

static void *target[5];

__attribute__((noinline)) static void skipped(void)
{
    MMREC_FUNCTION();
    __builtin_longjmp(target, 1);
}

__attribute__((noinline)) static void catcher(void)
{
    MMREC_FUNCTION();
    if (!__builtin_setjmp(target))
        skipped();
}

static void jumps(void)
{
    for (long i = 0; i < ROUNDS; i++)
        catcher();
}

static PLAIN size_t touched(void)
{
    size_t untouched = 0;
    while (stack[untouched] == PAINT)
        untouched++;
    return SIZE - untouched;
}

static PLAIN void measure(const char *name, void (*action)(void))
{
    static ucontext_t caller, coroutine;
    memset(stack, PAINT, SIZE);
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = SIZE};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, action, 0);
    swapcontext(&caller, &coroutine);
    printf("%s %zu\n", name, touched());
    fflush(stdout);
}

static PLAIN void *run_thread(void *action)
{
    if (action)
        first();
    return NULL;
}

static PLAIN size_t measure_thread(void *action)
{
    pthread_attr_t attributes;
    pthread_t thread;
    memset(stack, PAINT, SIZE);
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack, SIZE);
    REQUIRE(pthread_create(&thread, &attributes, run_thread, action) == 0);
    pthread_join(thread, NULL);
    return touched();
}

static PLAIN void depths(char **arguments)
{
    (void)arguments;
    memset(long_text, 'x', sizeof long_text - 1);
    measure("first_event", first);
    measure("new_labels", second);
    measure("extents", extents);
    measure("long_labels", long_labels);
    measure("jumps", jumps);
    measure_thread(NULL); /* binds libc's own calls */
    size_t idle = measure_thread(NULL);
    printf("thread %zu\n", measure_thread(stack) - idle);
    fflush(stdout);
    if (fork() == 0) {
        measure("forked_child", first);
        return;
    }
    int status;
    REQUIRE(wait(&status) > 0 && status == 0);
}

static uintptr_t handler_frame;

static PLAIN void note_frame(int signal_number)
{
    (void)signal_number;
    handler_frame = (uintptr_t)__builtin_frame_address(0);
}

static PLAIN void record_in_handler(int signal_number)
{
    (void)signal_number;
    first();
    second();
    extents();
}

static PLAIN void handle(void (*handler)(int))
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
}

static atomic_int is_over;

/* libc sends every thread a signal of its own for this, whose handler uses the alternate stack. */
static PLAIN void *keep_setting_uid(void *unused)
{
    while (!is_over)
        REQUIRE(setuid(getuid()) == 0);
    return unused;
}

/* Records on an alternate stack that has the given room below a handler's frame. */
static PLAIN void in_handler(char **arguments)
{
    REQUIRE(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = SIZE}, NULL) == 0);
    handle(note_frame);
    size_t size = (uintptr_t)stack + SIZE - handler_frame + number(arguments[0]);
    unsigned char *memory = mmap(NULL, SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(mprotect(memory + SIZE / 2, SIZE / 2, PROT_READ | PROT_WRITE) == 0);
    REQUIRE(sigaltstack(&(stack_t){.ss_sp = memory + SIZE / 2, .ss_size = size}, NULL) == 0);
    pthread_t setter = arguments[1] ? start_thread(keep_setting_uid, NULL) : 0;
    handle(record_in_handler);
    is_over = 1;
    if (arguments[1])
        pthread_join(setter, NULL);
}

PLAIN SCENARIOS(SCENARIO(depths), SCENARIO(in_handler))
