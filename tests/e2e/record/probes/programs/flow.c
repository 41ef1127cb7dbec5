/* The ways into and out of a C function. The tests probe those whose names start with p_. */
#include <stdlib.h>
#include <unistd.h>

#include "probed.h"

PROBED void p_leaf(void)
{
    sink++;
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

PROBED int p_compare(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}
PROBED void p_sorter(void)
{
    static int pair[2];
    qsort(pair, 2, sizeof *pair, p_compare);
}
static void call_library(void)
{
    for (volatile int i = 0; i < 2; i++)
        p_sorter();
    p_leaf();
}
static void join_return_address(void)
{
    for (volatile int i = 0; i <= 50000000; i++)
        if (i % 50000000 == 0)
            p_sorter();
}
PROBED int p_sleeper(void)
{
    return usleep(50000);
}
static void sleep_in_library(void)
{
    sink += p_sleeper();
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

static int *volatile nowhere;
PROBED void p_end(void)
{
    p_leaf();
    *nowhere = 1;
}
PROBED void p_doomed(void)
{
    p_end();
    sink++;
}

int main(int count, char **words)
{
    static const struct scenario scenarios[] = {{"tails", call_tails},
                                                {"cold", go_cold},
                                                {"branches", branch},
                                                {"aliases", use_aliases},
                                                {"crash", p_doomed},
                                                {"library", call_library},
                                                {"sleep", sleep_in_library},
                                                {"join", join_return_address},
                                                {NULL, NULL}};
    return run_scenario(scenarios, words[count - 1]);
}
