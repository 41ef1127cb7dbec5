/* Spends its time in known ways. */
#include <alloca.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "../../programs/scenario.h"
#include "../../timers/programs/burn.h"

BURNER(burn)
BURNER(warm_up)

/* All on the line that uses it. */
#define LOOP(turns)                                        \
    for (unsigned long i = 0, value = 1; i < (turns); i++) \
    __asm__ volatile("" : "+r"(value) : "r"(value *= value + 1))

__attribute__((noinline)) void sixty(void)
{
    LOOP(600000); /* line of sixty */
}

__attribute__((always_inline)) static inline void thirty(void)
{
    LOOP(300000); /* line of thirty */
}

__attribute__((noinline)) void ten(void)
{
    LOOP(100000); /* line of ten */
}

static void shares(char **arguments)
{
    for (long round = number(arguments[0]); round > 0; round--) {
        sixty();
        thirty();
        ten();
    }
}

static void *burn_briefly(void *unused)
{
    burn(1);
    return unused;
}

static void short_threads(char **arguments)
{
    for (long i = number(arguments[0]); i > 0; i--)
        run_threads(1, burn_briefly, NULL);
}

static void short_processes(char **arguments)
{
    for (long i = number(arguments[0]); i > 0; i--) {
        if (fork() == 0) {
            burn(1);
            _exit(0);
        }
        wait(NULL);
    }
}

static void burns(char **arguments)
{
    burn((int)number(arguments[0]));
}

static void *exec_self(void *arguments)
{
    execv("/proc/self/exe", arguments);
    return NULL;
}

static void execs_in_thread(char **arguments)
{
    run_threads(1, exec_self, arguments - 1);
}

static void copies_zeros(char **arguments)
{
    static char buffer[1 << 20];
    int zeros = open("/dev/zero", O_RDONLY);
    for (long i = number(arguments[0]); i > 0; i--) {
        for (int j = 0; j < 30; j++)
            REQUIRE(read(zeros, buffer, sizeof buffer) > 0);
        burn(1);
    }
}

__attribute__((noinline)) void descend(int depth, int milliseconds)
{
    volatile char padding[1000];
    padding[0] = 0;
    if (depth)
        descend(depth - 1, milliseconds);
    else
        burn(milliseconds);
    padding[1] = padding[0];
}

static void deep(char **arguments)
{
    descend((int)number(arguments[0]), 300);
}

#define BRANCH(side)                                         \
    __attribute__((noinline)) void side##_descend(int depth) \
    {                                                        \
        volatile char padding[1000];                         \
        padding[0] = sizeof #side;                           \
        if (depth)                                           \
            side##_descend(depth - 1);                       \
        else                                                 \
            spin();                                          \
        padding[1] = padding[0];                             \
    }
BRANCH(left)
BRANCH(right)

/* Two stacks of the same shape, deeper than a copy, take turns faster than mmrec reads. */
static void alternates(char **arguments)
{
    for (long i = number(arguments[0]); i > 0; i--) {
        left_descend(400);
        right_descend(400);
    }
}

static void handler(int signal)
{
    burn(30 * signal);
}

static void *raise_on_own_stack(void *stack)
{
    REQUIRE(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = 1 << 16}, NULL) == 0);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    return NULL;
}

/* The signal stack lies above the thread's. */
static void signals(char **arguments)
{
    (void)arguments;
    run_threads(1, raise_on_own_stack, alloca(1 << 16));
}

static void reads_clock(char **arguments)
{
    for (long i = number(arguments[0]); i > 0; i--)
        monotonic_now();
}

/* The library is gone before it has run. */
static void loads(char **arguments)
{
    void *library = dlopen(arguments[0], RTLD_NOW);
    REQUIRE(library && unlink(arguments[0]) == 0);
    ((void (*)(int))dlsym(library, "in_plugin"))(100);
    dlclose(library);
}

#ifdef __x86_64__
static void compiles(char **arguments)
{
    /* push %rbp; mov %rsp, %rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
    static const char loop[] = "\x55\x48\x89\xe5\x48\xff\xcf\x75\xfb\x5d\xc3";
    void *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, loop, sizeof loop);
    ((void (*)(long))code)(500000000);
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = arguments[0] ? fopen(path, "w") : NULL;
    if (map) {
        fprintf(map, "%lx %zx %s\n", (unsigned long)code, sizeof loop, arguments[0]);
        fclose(map);
        puts(path);
    }
}
#endif

__attribute__((noinline)) void nap(int milliseconds)
{
    volatile char *room = alloca(milliseconds); /* so that it needs a frame pointer */
    room[0] = 0;
    usleep(1000 * milliseconds);
}

static int channel[2];

static void *answer_late(void *unused)
{
    nap(200);
    REQUIRE(write(channel[1], "", 1) == 1);
    nap(200);
    return unused;
}

__attribute__((noinline)) void listen(void)
{
    char byte;
    REQUIRE(read(channel[0], &byte, 1) == 1);
}

static void waits(char **arguments)
{
    (void)arguments;
    REQUIRE(pipe(channel) == 0);
    pthread_t thread = start_thread(answer_late, NULL);
    listen();
    pthread_join(thread, NULL);
}

static void naps(char **arguments)
{
    for (long i = number(arguments[0]); i > 0; i--)
        nap(1);
}

static void *burn_long(void *unused)
{
    burn(200);
    return unused;
}

static void competes(char **arguments)
{
    run_threads(number(arguments[0]), burn_long, NULL);
}

static void *serve(void *unused)
{
    announce("ready");
    for (char line[16]; fgets(line, sizeof line, stdin); announce("done")) {
        if (*line == 'w')
            warm_up(100);
        else if (*line == 't')
            run_threads(1, burn_long, NULL);
        else
            burn(100);
    }
    return unused;
}

static void serves(char **arguments)
{
    (void)arguments;
    run_threads(1, serve, NULL);
}

static void warms_up(char **arguments)
{
    warm_up(20);
    usleep(1000 * number(arguments[0]));
    burn(100);
}

SCENARIOS(SCENARIO(shares), SCENARIO(short_threads), SCENARIO(short_processes), SCENARIO(burns),
          SCENARIO(copies_zeros), SCENARIO(deep), SCENARIO(alternates), SCENARIO(signals),
          SCENARIO(reads_clock), SCENARIO(loads), SCENARIO(waits), SCENARIO(naps),
#ifdef __x86_64__
          SCENARIO(compiles),
#endif
          SCENARIO(competes), SCENARIO(serves), SCENARIO(warms_up), SCENARIO(execs_in_thread))
