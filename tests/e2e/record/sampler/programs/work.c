/* Spends its time in known ways. */
#include <alloca.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "../../../programs/scenario.h"
#include "../../timers/programs/burn.h"

BURNER(burn)
BURNER(warm_up)

/* Waits for the end of the input, which lets a test keep a stack in place until mmrec has read it.
 */
__attribute__((noinline)) void hold(void)
{
    getchar();
}

/* What a piece of work took, by the exact clock and by the kernel's ticks. */
struct stopwatch {
    long long exact, ticks;
};

static void read_stopwatch(struct stopwatch *stopwatch, int sign)
{
    stopwatch->exact += sign * read_clock(CLOCK_THREAD_CPUTIME_ID);
    stopwatch->ticks += sign * read_clock(USER_TICKS);
}

#define TIME(stopwatch, call) (read_stopwatch(stopwatch, -1), call, read_stopwatch(stopwatch, 1))

static void print_stopwatch(struct stopwatch stopwatch)
{
    printf("%lld %lld\n", stopwatch.exact, stopwatch.ticks);
}

/* All on the line that uses it. */
#define LOOP(milliseconds)                                                    \
    for (long long end = read_clock(USER_TICKS) + (milliseconds)*MILLISECOND; \
         read_clock(USER_TICKS) < end;)                                       \
        for (unsigned long i = 0, value = 1; i < 1000000; i++)                \
    __asm__ volatile("" : "+r"(value) : "r"(value *= value + 1))

__attribute__((noinline)) void sixty(void)
{
    LOOP(60); /* line of sixty */
}

__attribute__((always_inline)) static inline void thirty(void)
{
    LOOP(30); /* line of thirty */
}

__attribute__((noinline)) void ten(void)
{
    LOOP(10); /* line of ten */
}

static void shares(char **arguments)
{
    struct stopwatch times[3] = {0};
    for (long round = number(arguments[0]); round > 0; round--) {
        TIME(&times[0], sixty());
        TIME(&times[1], thirty());
        TIME(&times[2], ten());
    }
    for (int i = 0; i < 3; i++)
        print_stopwatch(times[i]);
}

static long long *brief_ticks; /* shared with children */

static void *burn_briefly(void *unused)
{
    *brief_ticks -= read_clock(USER_TICKS);
    burn(1);
    *brief_ticks += read_clock(USER_TICKS);
    return unused;
}

static void run_brief_thread(void)
{
    run_threads(1, burn_briefly, NULL);
}

static void run_brief_process(void)
{
    if (fork() == 0) {
        burn_briefly(NULL);
        _exit(0);
    }
    wait(NULL);
}

static void short_tasks(char **arguments)
{
    brief_ticks = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    for (long i = number(arguments[1]); i > 0; i--)
        (strcmp(arguments[0], "threads") == 0 ? run_brief_thread : run_brief_process)();
    printf("%lld\n", *brief_ticks);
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
    struct stopwatch burning = {0};
    for (long i = number(arguments[0]); i > 0; i--) {
        for (long long end = read_clock(ALL_TICKS) + 20 * MILLISECOND; read_clock(ALL_TICKS) < end;)
            REQUIRE(read(zeros, buffer, sizeof buffer) > 0);
        TIME(&burning, burn(20));
    }
    print_stopwatch(burning);
}

__attribute__((noinline)) void descend(int depth, int milliseconds, void (*then)(void))
{
    volatile char padding[1000];
    padding[0] = 0;
    if (depth) {
        descend(depth - 1, milliseconds, then);
    } else {
        burn(milliseconds);
        if (then)
            then();
    }
    padding[1] = padding[0];
}

static void deep(char **arguments)
{
    descend((int)number(arguments[0]), 300, arguments[1] ? hold : NULL);
}

__attribute__((noinline)) void wipe_stack(void)
{
    char room[20000];
    explicit_bzero(room, sizeof room);
    REQUIRE(write(STDOUT_FILENO, "done\n", 5) == 5);
    hold();
}

/* The outer frames of a deep stack turn to zeros, while the inner ones stay. */
static void wipes(char **arguments)
{
    (void)arguments;
    announce("ready");
    hold();
    descend(300, 20, NULL);
    wipe_stack();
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

static int is_held;

static void handler(int signal)
{
    burn((is_held ? 10 : 30) * signal);
    if (is_held)
        hold();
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
    is_held = arguments[0] != NULL;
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
    if (arguments[1])
        hold();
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
    volatile char *room = alloca(milliseconds % 1000 + 1); /* so that it needs a frame pointer */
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

static void *nap_long(void *unused)
{
    nap(1000000);
    return unused;
}

static void *listen_to_input(void *unused)
{
    channel[0] = STDIN_FILENO;
    listen();
    return unused;
}

/* Three threads wait, each in its own way, until a byte of input comes. */
static void blocks(char **arguments)
{
    (void)arguments;
    start_thread(nap_long, NULL);
    pthread_join(start_thread(listen_to_input, NULL), NULL);
}

/* Until its input ends. Prints the number of naps. */
static void naps(char **arguments)
{
    (void)arguments;
    long count = 0;
    for (; poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0) == 0; count++)
        nap(1);
    printf("%ld\n", count);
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

/* Answers each line with the CPU time that its work took. */
static void *serve(void *unused)
{
    announce("ready");
    for (char line[16]; fgets(line, sizeof line, stdin); fflush(stdout)) {
        long long start = read_clock(CLOCK_PROCESS_CPUTIME_ID);
        if (*line == 'w')
            warm_up(100);
        else if (*line == 't')
            run_threads(1, burn_long, NULL);
        else
            burn(100);
        printf("%lld\n", read_clock(CLOCK_PROCESS_CPUTIME_ID) - start);
    }
    return unused;
}

static void serves(char **arguments)
{
    (void)arguments;
    run_threads(1, serve, NULL);
}

/* After a line of input. The daemon lasts until the input ends. */
static void starts_daemon(char **arguments)
{
    (void)arguments;
    announce("ready");
    hold();
    if (fork() == 0) {
        if (fork() == 0)
            hold();
        _exit(0);
    }
    wait(NULL);
    announce("0");
}

SCENARIOS(SCENARIO(shares), SCENARIO(short_tasks), SCENARIO(wipes), SCENARIO(burns),
          SCENARIO(copies_zeros), SCENARIO(deep), SCENARIO(alternates), SCENARIO(signals),
          SCENARIO(reads_clock), SCENARIO(loads), SCENARIO(waits), SCENARIO(naps),
#ifdef __x86_64__
          SCENARIO(compiles),
#endif
          SCENARIO(competes), SCENARIO(serves), SCENARIO(blocks), SCENARIO(starts_daemon),
          SCENARIO(execs_in_thread))
