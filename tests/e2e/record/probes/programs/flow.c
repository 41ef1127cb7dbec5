/* The ways into and out of a C function. The tests probe those whose names start with p_. */
#include <setjmp.h>
#include <signal.h>
#include <ucontext.h>

#include "probed.h"

PROBED void p_leaf(void)
{
    sink++;
}

/* Not probed, and deeper than any frame that was left. */
PROBED void call_from_below(void)
{
    volatile char room[4096];
    room[0] = 0;
    p_leaf();
    sink += room[0];
}

static jmp_buf landing;
PROBED void p_jumper(void)
{
    if (sink >= 0)
        longjmp(landing, 1);
}
PROBED void p_middle(void)
{
    p_jumper();
    sink++;
}
PROBED void p_lander(void)
{
    for (volatile int i = 0; i < 2; i++)
        if (!setjmp(landing))
            p_middle();
    call_from_below();
    sink++;
}

static ucontext_t home, away;
PROBED void p_yield(void)
{
    swapcontext(&away, &home);
    sink++;
}
PROBED void p_coroutine(void)
{
    p_leaf();
    p_yield();
    p_leaf();
    sink++;
}
PROBED void p_resume(void)
{
    swapcontext(&home, &away);
    sink++;
}
PROBED void p_scheduler(void)
{
    p_resume();
    p_leaf();
    p_resume();
    sink++;
}
static void switch_stacks(void)
{
    char stack[65536]; /* above the frames of the scheduler */
    getcontext(&away);
    away.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    away.uc_link = &home;
    makecontext(&away, p_coroutine, 0);
    p_scheduler();
    sink++;
}

PROBED void p_recurse(int depth)
{
    if (depth > 1)
        p_recurse(depth - 1);
    sink++;
}
static void recurse(void)
{
    p_recurse(1000);
}

static void (*volatile pointer)(void) = p_leaf;
PROBED void unprobed_callee(void)
{
    p_leaf();
    sink++;
}
PROBED void p_direct(void)
{
    sink++;
    p_leaf();
}
PROBED void p_indirect(void)
{
    sink++;
    pointer();
}
PROBED void p_through(void)
{
    sink++;
    unprobed_callee();
}
PROBED void p_maybe(int is_wanted)
{
    if (is_wanted)
        p_leaf();
}
static void call_tails(void)
{
    p_direct();
    p_indirect();
    p_through();
    p_maybe(sink);
    p_maybe(!sink);
}

PROBED void p_printer(void)
{
    puts("printed");
}

__attribute__((cold, noinline)) void complain(void)
{
    sink += 7;
}
PROBED int p_split(int number)
{
    if (number == 3) {
        complain();
        p_leaf();
        return sink;
    }
    return number * sink;
}
static void go_cold(void)
{
    for (int i = 2; i < 5; i++)
        sink += p_split(i + !pointer);
}

PROBED void p_switch(int number)
{
    switch (number) {
    case 0:
        sink += 3;
        break;
    case 1:
        sink *= 5;
        break;
    case 2:
        sink ^= 9;
        break;
    case 3:
        p_leaf();
        sink--;
        break;
    case 4:
        sink <<= 1;
        break;
    case 5:
        sink |= 64;
        break;
    }
}
/* At -O2 its loop starts at its first instruction. */
PROBED void p_spin(volatile int *left)
{
    while (--*left > 0)
        continue;
}
static void branch(void)
{
    for (int i = 2; i < 5; i++)
        p_switch(i + !pointer);
    volatile int left = 5;
    p_spin(&left);
}

PROBED void p_named(void)
{
    sink += 2;
}
void p_named_too(void) __attribute__((alias("p_named")));
static void use_aliases(void)
{
    p_named();
    p_named_too();
}

PROBED void p_handler(int number)
{
    p_leaf();
    sink += number;
}
PROBED void p_raiser(void)
{
    raise(SIGUSR1);
    p_leaf();
    sink++;
}
static void take_signals(void)
{
    char stack[65536]; /* above the frame that is interrupted */
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    for (int flags = 0; flags <= SA_ONSTACK; flags += SA_ONSTACK) {
        sigaction(SIGUSR1, &(struct sigaction){.sa_handler = p_handler, .sa_flags = flags}, NULL);
        p_raiser();
    }
}

static int *volatile nowhere;
PROBED void p_end(int crashes)
{
    p_leaf();
    if (crashes)
        *nowhere = 1;
    else if (sink)
        exit(7);
}
PROBED void p_doomed(int crashes)
{
    p_end(crashes);
    sink++;
}
static void leave(void)
{
    p_doomed(0);
}
static void crash(void)
{
    p_doomed(1);
}

int main(int count, char **words)
{
    static const struct scenario scenarios[] = {
        {"longjmp", p_lander},    {"swapcontext", switch_stacks},
        {"recursion", recurse},   {"tails", call_tails},
        {"cold", go_cold},        {"branches", branch},
        {"aliases", use_aliases}, {"signals", take_signals},
        {"exit", leave},          {"crash", crash},
        {"library", p_printer},   {NULL, NULL}};
    return run_scenario(scenarios, words[count - 1]);
}
