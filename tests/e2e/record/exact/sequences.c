/* Threads on one processor add to a counter in a restartable sequence, while a timer's handler does
 * the same. A section that is not atomic loses some of the sum. */
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>

#include "scenario.h"

#if __has_include(<sys/rseq.h>)
#include <sys/rseq.h>

enum {
    THREADS = 4,
    ROUNDS = 30000,
};

static long counter;
static atomic_long signals;

static void add_one(void)
{
    __asm__ volatile(".pushsection __rseq_cs, \"aw\"; .balign 32\n"
                     "1: .long 0, 0; .quad 3f, 4f - 3f, 5f; .popsection\n"
                     "2: lea 1b(%%rip), %%rax; mov %%rax, %%fs:8(%1)\n"
                     "3: mov %0, %%r10; mov $2000, %%ecx; 6: dec %%ecx; jnz 6b\n"
                     "inc %%r10; mov %%r10, %0\n"
                     "4: jmp 7f; .long %c2; 5: jmp 2b; 7:"
                     : "+m"(counter)
                     : "r"(__rseq_offset), "i"(RSEQ_SIG)
                     : "rax", "rcx", "r10", "cc", "memory");
}

static void take_signal(int number)
{
    (void)number;
    add_one();
    signals++;
}

static void *add(void *unused)
{
    for (int i = 0; i < ROUNDS; i++)
        add_one();
    return unused;
}

int main(void)
{
    cpu_set_t one = {0};
    if (!__rseq_size)
        return 0;
    CPU_SET(sched_getcpu(), &one);
    REQUIRE(sched_setaffinity(0, sizeof one, &one) == 0);
    signal(SIGALRM, take_signal);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL);
    run_threads(THREADS, add, NULL);
    signal(SIGALRM, SIG_IGN);
    printf("%ld\n", counter - signals);
}
#else
int main(void)
{
}
#endif
