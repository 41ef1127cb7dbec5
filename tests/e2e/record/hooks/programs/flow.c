/* What only the hooks have to cope with; tests/e2e/scenarios has what every engine must. The first
 * argument names a case. */
#include <alloca.h>
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "marks.h"

static volatile int sink;
static sigjmp_buf target;
static char **words;

CALLED void leaf(void)
{
    sink++;
}

INLINED void inner(void)
{
    leaf();
}

INLINED void outer(void)
{
    inner();
    inner();
}

CALLED void with_alloca(size_t size)
{
    volatile char *bytes = alloca(size);
    bytes[0] = 1;
    outer();
}

CALLED void aligned(int depth)
{
    _Alignas(256) volatile char bytes[8] = {0};
    sink += bytes[0];
    if (depth)
        aligned(depth - 1);
}

CALLED void shapes(void)
{
    for (size_t size = 16; size < 1000000; size *= 200)
        with_alloca(size);
    aligned(2);
    errno = EDOM;
    outer();
    if (errno != EDOM)
        abort();
}

CALLED void jump(void)
{
    siglongjmp(target, 1);
}

CALLED void large_frame(void)
{
    volatile char bytes[4000];
    bytes[0] = 1;
    sink += bytes[0];
}

static void (*at_the_bottom)(void);

CALLED void descend(int depth)
{
    if (depth > 1)
        descend(depth - 1);
    else
        at_the_bottom();
}

UNHOOKED void quit(void)
{
    exit(3);
}

UNHOOKED void die(void)
{
    raise(SIGKILL);
}

UNHOOKED void end_thread(void)
{
    pthread_exit(NULL);
}

UNHOOKED void *run_descent(void *depth)
{
    descend(*(int *)depth);
    return NULL;
}

UNHOOKED void deep(void)
{
    const char *end = words[2];
    at_the_bottom = strcmp(end, "exit") == 0     ? quit
                    : strcmp(end, "kill") == 0   ? die
                    : strcmp(end, "jump") == 0   ? jump
                    : strcmp(end, "thread") == 0 ? end_thread
                                                 : leaf;
    int depth = atoi(words[3]);
    pthread_t thread;
    if (at_the_bottom == end_thread)
        for (int i = 0; i < 2 && !pthread_create(&thread, NULL, run_descent, &depth); i++)
            pthread_join(thread, NULL);
    else if (!sigsetjmp(target, 0))
        descend(depth);
    leaf();
}

CALLED void *work(void *unused)
{
    for (int i = 0; i < 10000; i++)
        leaf();
    return unused;
}

UNHOOKED void threads(void)
{
    pthread_t workers[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&workers[i], NULL, work, NULL);
    for (int i = 0; i < 4; i++)
        pthread_join(workers[i], NULL);
}

CALLED pid_t split(void)
{
    return fork();
}

UNHOOKED void family(void)
{
    leaf();
    if (split() == 0) {
        outer();
        execl(words[0], words[0], "leaf", NULL);
    }
    wait(NULL);
}

static volatile sig_atomic_t handled, leaves_handler;

CALLED void handler(int number)
{
    (void)number;
    handled++;
    inner();
    if (leaves_handler)
        jump();
}

CALLED void busy(void)
{
    sink++;
}

/* Most of these signals come while a hook is running. */
UNHOOKED void storm(void)
{
    static volatile long calls;
    leaves_handler = words[2] != NULL;
    signal(SIGALRM, handler);
    if (!sigsetjmp(target, 1))
        setitimer(ITIMER_REAL, &(struct itimerval){{0, 50}, {0, 50}}, NULL);
    for (; handled < 60; calls++)
        busy();
    leaves_handler = 0;
    signal(SIGALRM, SIG_IGN);
    printf("%ld %d\n", calls, handled);
}

static ucontext_t resumer, coroutine;

CALLED void produce(void)
{
    for (int i = 0; i < 2; i++) {
        leaf();
        swapcontext(&coroutine, &resumer);
    }
}

CALLED void resume(void)
{
    swapcontext(&resumer, &coroutine);
}

#define WITH_LOCAL_STACK(name, size)                                       \
    CALLED void name(void)                                                 \
    {                                                                      \
        char stack[size];                                                  \
        getcontext(&coroutine);                                            \
        coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = (size)}; \
        coroutine.uc_link = &resumer;                                      \
        makecontext(&coroutine, produce, 0);                               \
        resume();                                                          \
        swapcontext(&resumer, &coroutine);                                 \
        inner();                                                           \
        resume();                                                          \
    }

WITH_LOCAL_STACK(small_holder, 1 << 14)
WITH_LOCAL_STACK(large_holder, 1 << 20)

CALLED void large_jumper(void)
{
    volatile char bytes[20000];
    bytes[0] = 1;
    sink += bytes[0];
    jump();
}

UNHOOKED void local_stacks(void)
{
    small_holder();
    large_holder();
    if (!sigsetjmp(target, 0))
        large_jumper();
    large_frame(); /* lies inside a frame that is gone */
}

static volatile sig_atomic_t is_child;

UNHOOKED void fork_in_handler(int number)
{
    (void)number;
    int status;
    if (_Fork() == 0) /* NOLINT(bugprone-signal-handler): it is made for handlers */
        is_child = 1;
    else if (wait(&status) < 0 || status)
        abort();
    handled++;
}

/* Most children return into a hook. */
UNHOOKED void bare_forks(void)
{
    signal(SIGALRM, fork_in_handler);
    for (int round = 0; round < 20 && !is_child; round++) {
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 200}}, NULL);
        while (handled == round)
            busy();
    }
    if (is_child)
        leaf();
}

/* Opens a plugin that gets libc's hooks, and closes it if there is a further argument. */
UNHOOKED void isolated(void)
{
    void *plugin = strcmp(words[2], "dlmopen") == 0 ? dlmopen(LM_ID_NEWLM, words[3], RTLD_NOW)
                                                    : dlopen(words[3], RTLD_LAZY | RTLD_DEEPBIND);
    if (!plugin || (words[4] && dlclose(plugin)))
        abort();
}

/* Prints where each plugin's function lay. */
UNHOOKED void plugins(void)
{
    for (char **path = words + 2; *path; path++) {
        void *plugin = dlopen(*path, RTLD_NOW);
        void (*run)(void) = (void (*)(void))dlsym(plugin, "run");
        printf("%p\n", (void *)run);
        run();
        dlclose(plugin);
    }
}

/* Lets the test act while the process is alive. */
UNHOOKED void linger(void)
{
    leaf();
    puts("ready");
    fflush(stdout);
    getchar();
    if (words[2])
        plugins();
}

UNHOOKED void shell(void)
{
    exit(system(words[2]) != 0);
}

int main(int count, char **arguments)
{
#define SCENARIO(name) \
    {                  \
#name, name    \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {
        SCENARIO(leaf),   SCENARIO(shapes),       SCENARIO(deep),       SCENARIO(threads),
        SCENARIO(family), SCENARIO(storm),        SCENARIO(plugins),    SCENARIO(linger),
        SCENARIO(shell),  SCENARIO(local_stacks), SCENARIO(bare_forks), SCENARIO(isolated),
    };
    words = arguments;
    for (size_t i = 0; count > 1 && i < sizeof scenarios / sizeof *scenarios; i++)
        if (strcmp(scenarios[i].name, words[1]) == 0)
            scenarios[i].run();
    return 0;
}
