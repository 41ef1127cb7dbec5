/* Threads on one processor add to a counter in a restartable sequence, while a timer's handler does
 * the same. A section that is not atomic loses some of the sum. The argument says how the code and
 * its descriptor are made, or that the counter is in shared memory. */
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/time.h>

#include "scenario.h"

#if __has_include(<sys/rseq.h>)
#include <sys/rseq.h>

enum {
    THREADS = 4,
    ROUNDS = 30000,
};

typedef void adder(long *counter, ptrdiff_t area, const struct rseq_cs *descriptor);

/* It loads a descriptor's address, and goes on with adder_code, which takes one. */
adder add_with_constant;
extern const char adder_code[], section_start[], section_end[], section_abort[], adder_end[];
__asm__(".globl add_with_constant\n"
        ".globl adder_code, section_start, section_end, section_abort, adder_end\n"
        ".pushsection __rseq_cs, \"aw\"; .balign 32\n"
        "1: .long 0, 0; .quad section_start, section_end - section_start, section_abort\n"
        ".popsection; .text\n"
        "add_with_constant: lea 1b(%rip), %rdx\n"
        "adder_code: mov %rdx, %fs:8(%rsi)\n"
        "section_start: mov (%rdi), %r10; mov $2000, %ecx; 2: dec %ecx; jnz 2b\n"
        "inc %r10; mov %r10, (%rdi)\n"
        "section_end: ret; .long 0x53053053\n"
        "section_abort: jmp adder_code; adder_end:");

static adder *add_one = add_with_constant;
static struct rseq_cs descriptor;
static long *counter;
static atomic_long signals;

static void take_signal(int number)
{
    (void)number;
    add_one(counter, __rseq_offset, &descriptor);
    signals++;
}

static void *add(void *unused)
{
    for (int i = 0; i < ROUNDS; i++)
        add_one(counter, __rseq_offset, &descriptor);
    return unused;
}

static void *map(int protection, int sharing)
{
    return mmap(NULL, 4096, PROT_READ | PROT_WRITE | protection, sharing | MAP_ANONYMOUS, -1, 0);
}

static void use_code_at(const char *code)
{
    add_one = (adder *)(uintptr_t)code;
    descriptor.start_ip = (uintptr_t)code + (uintptr_t)section_start - (uintptr_t)adder_code;
    descriptor.post_commit_offset = (uintptr_t)section_end - (uintptr_t)section_start;
    descriptor.abort_ip = (uintptr_t)code + (uintptr_t)section_abort - (uintptr_t)adder_code;
}

int main(int count, char **arguments)
{
    cpu_set_t one = {0};
    REQUIRE(count == 2);
    if (!__rseq_size)
        return 0;
    counter = map(0, strcmp(arguments[1], "shared") == 0 ? MAP_SHARED : MAP_PRIVATE);
    if (strcmp(arguments[1], "variable") == 0)
        use_code_at(adder_code);
    if (strcmp(arguments[1], "jit") == 0)
        use_code_at(memcpy(map(PROT_EXEC, MAP_PRIVATE), adder_code,
                           (uintptr_t)adder_end - (uintptr_t)adder_code));
    /* The translator may miss a descriptor in a run that is preempted, so the first is alone. */
    add_one(&(long){0}, __rseq_offset, &descriptor);
    CPU_SET(sched_getcpu(), &one);
    REQUIRE(sched_setaffinity(0, sizeof one, &one) == 0);
    signal(SIGALRM, take_signal);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL);
    run_threads(THREADS, add, NULL);
    signal(SIGALRM, SIG_IGN);
    printf("%ld\n", *counter - signals);
}
#else
int main(void)
{
}
#endif
