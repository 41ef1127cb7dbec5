/* Functions of known costs, under more stacks than the exact counter keeps apart. */
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "scenario.h"
#include "spin.h"

/* walk(n) takes 9 instructions of its own for n > 0, and calls left(n - 1) and right(n - 1). Those
 * take 1 and jump to walk. walk(0) takes 3 and jumps to leaf, which takes 201. */
void walk(long depth);
#define FUNCTION(name, code) \
    ".type " #name ", @function; " #name ": " code "; .size " #name ", . - " #name "\n"
__asm__(".text; .globl walk\n" FUNCTION(walk, "dec %rdi; js 1f; push %rdi; call left; mov (%rsp), "
                                              "%rdi; call right; pop %rdi; nop; ret; 1: jmp leaf")
            FUNCTION(left, "jmp walk") FUNCTION(right, "jmp walk")
                FUNCTION(leaf, "mov $99, %ecx; 1: dec %ecx; jnz 1b; nop; ret"));

static void *walk_in_thread(void *depth)
{
    walk((long)depth);
    return NULL;
}

static void tree(char **arguments)
{
    walk(number(arguments[0]));
}

static void threads(char **arguments)
{
    for (long i = number(arguments[0]); i > 0; i--)
        run_threads(2, walk_in_thread, (void *)3);
}

static inline __attribute__((always_inline)) void inlined(long rounds)
{
    __asm__ volatile("1: dec %0; nop; jnz 1b" : "+r"(rounds) : : "cc"); /* the inlined line */
}

WHOLE void lines(char **arguments)
{
    inlined(number(arguments[0]));
    walk(0);
    spin(1);
}

static void stop(char **arguments)
{
    walk(2);
    announce("walked");
    if (strcmp(arguments[0], "kill") == 0)
        raise(SIGKILL);
    if (strcmp(arguments[0], "crash") == 0)
        __builtin_trap();
    REQUIRE(getchar() == EOF);
}

/* Adds 1 to a counter with each instruction, but for a jump after each 30. */
void count_up(volatile long *counter);
__asm__(".text; .globl count_up\n" FUNCTION(count_up, "1: .rept 30; incq (%rdi); .endr; jmp 1b"));

static sigset_t blocked;

static void *run_on(void *counter)
{
    REQUIRE(syscall(SYS_rt_sigprocmask, SIG_BLOCK, &blocked, NULL, 8) == 0);
    count_up(counter);
    return NULL;
}

static void await_progress(const volatile long *counter)
{
    for (const long seen = *counter; *counter < seen + 1000;)
        usleep(100);
}

/* Ends while threads that block what they can are counting in the file "counters". */
static void abandon(char **arguments)
{
    enum {
        THREADS = 3
    };
    const int file = open("counters", O_RDWR | O_CREAT | O_TRUNC, 0600);
    REQUIRE(ftruncate(file, THREADS * sizeof(long)) == 0);
    long *counters = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    sigfillset(&blocked);
    if (strcmp(arguments[0], "deaf") == 0)
        memset(&blocked, 0xFF, sizeof blocked);
    for (int i = 0; i < THREADS; i++) {
        start_thread(run_on, &counters[i]);
        await_progress(&counters[i]);
    }
    if (strcmp(arguments[0], "exec") == 0) {
        REQUIRE(execl("counters", "counters", NULL) < 0);
        for (int i = 0; i < THREADS; i++)
            await_progress(&counters[i]);
        execlp("true", "true", NULL);
    }
    if (strcmp(arguments[0], "signal") == 0)
        raise(SIGTERM);
}

/* Each of the first three jumps to task() on another stack, which comes back to its caller. */
void start_directly(void *stack), start_by_pointer(void *stack), start_after_test(void *stack);
#define SWITCH "mov %rsp, %rax; xchg %rdi, %rsp; push %rax; lea task(%rip), %rcx; "
__asm__(".text; .globl start_directly, start_by_pointer, start_after_test\n" FUNCTION(
    start_directly, SWITCH "jmp task") FUNCTION(start_by_pointer, SWITCH "jmp *%rcx")
            FUNCTION(start_after_test, SWITCH "test %rcx, %rcx; jz 1f; jmp *%rcx; 1: ud2")
                FUNCTION(task, "call leaf; pop %rsp; ret"));

WHOLE void *start_tasks(void *near)
{
    static _Alignas(16) char far[1 << 16];
    for (int i = 0; i < 2; i++) {
        start_directly(far + sizeof far);
        start_directly(near);
        start_by_pointer(far + sizeof far);
        start_by_pointer(near);
        start_after_test(far + sizeof far);
    }
    walk(0);
    return NULL;
}

/* One of the coroutines' stacks is the lower half of the mapping that has their starter's. */
static void coroutines(char **arguments)
{
    (void)arguments;
    const size_t size = 1 << 17;
    char *stacks = mmap(NULL, 2 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stacks + size, size);
    REQUIRE(pthread_create(&thread, &attributes, start_tasks, stacks + size) == 0);
    pthread_join(thread, NULL);
}

SCENARIOS(SCENARIO(coroutines), SCENARIO(abandon), SCENARIO(tree), SCENARIO(threads),
          SCENARIO(lines), SCENARIO(stop))
