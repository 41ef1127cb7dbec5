/* Stops at the end of a known chain of calls, and prints what perf would have sampled there: a line
 * of registers in perf's order, and a line with the stack in hexadecimal. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>
#include <unistd.h>

#define APART __attribute__((noipa))

static const unsigned char *stack_end;
static volatile int sink;

static void print_sample(int number, siginfo_t *details, void *context)
{
    (void)number;
    (void)details;
    const mcontext_t *machine = &((ucontext_t *)context)->uc_mcontext;
#if defined(__x86_64__)
    static const int order[] = {REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RSI, REG_RDI,
                                REG_RBP, REG_RSP, REG_RIP, REG_R8,  REG_R9,  REG_R10,
                                REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    for (size_t i = 0; i < sizeof order / sizeof *order; i++)
        dprintf(1, "%llx ", machine->gregs[order[i]]);
    const unsigned char *stack = (const unsigned char *)machine->gregs[REG_RSP];
#else
    for (int i = 0; i < 31; i++)
        dprintf(1, "%llx ", machine->regs[i]);
    dprintf(1, "%llx %llx", machine->sp, machine->pc);
    const unsigned char *stack = (const unsigned char *)machine->sp;
#endif
    dprintf(1, "\n");
    for (; stack < stack_end; stack++)
        dprintf(1, "%02x", *stack);
    _exit(0);
}

APART static void leaf(void)
{
    if (!sink)
        __builtin_trap();
}

APART static void handler(int number)
{
    leaf();
    sink = number;
}

/* Its caller's frame is found by an expression. */
APART static void realigned(int size, int is_signalled)
{
    _Alignas(64) volatile unsigned char fixed[64];
    volatile unsigned char varying[size];
    fixed[0] = varying[0] = 0;
    if (is_signalled)
        raise(SIGUSR1);
    else
        leaf();
    sink = fixed[0] + varying[0];
}

APART static void outer(int is_signalled)
{
    volatile unsigned char large[1000];
    large[0] = 0;
    realigned(100, is_signalled);
    sink = large[0];
}

int main(int count, char **arguments)
{
    stack_end = (const unsigned char *)arguments;
    const struct sigaction action = {.sa_sigaction = print_sample, .sa_flags = SA_SIGINFO};
    sigaction(SIGILL, &action, NULL);
    sigaction(SIGTRAP, &action, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler}, NULL);
    outer(count > 1);
    return 1;
}
