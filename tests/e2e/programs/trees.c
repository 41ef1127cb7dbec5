/* Scopes for live trees. Slow ones sleep for longer than the tests' threshold of 200 ms. */
#include <mmrec.h>

#include <errno.h>
#include <setjmp.h>

#include "scenario.h"

static void take_long(void)
{
    usleep(210000);
}

static void *compile(void *unused)
{
    MMREC_SCOPE("compile");
    for (int i = 0; i < 3; i++) {
        MMREC_SCOPE_ARGS(i == 1 ? "alpha" : "zeta", "argument");
        MMREC_SCOPE("under a quick one");
    }
    MMREC_SCOPE("parse");
    {
        MMREC_SCOPE("lex");
        take_long();
    }
    take_long();
    return unused;
}

static void once(char **arguments)
{
    (void)arguments;
    {
        MMREC_SCOPE("quick root");
    }
    compile(NULL);
}

static void threads(char **arguments)
{
    (void)arguments;
    run_threads(4, compile, NULL);
}

static void slow(const char *label)
{
    MMREC_SCOPE_DYNAMIC(label);
    MMREC_SCOPE("inner");
    take_long();
}

static void switched(char **arguments)
{
    (void)arguments;
    for (int i = 0; i < 100000; i++) {
        MMREC_SCOPE("warm");
    }
    char message[200];
    REQUIRE(mmrec_print_trees("*@x", message, sizeof message) == -EINVAL);
    puts(message);
    REQUIRE(mmrec_print_trees("*@1>200", NULL, 0) == 0);
    {
        MMREC_SCOPE("keeps its filter");
        REQUIRE(mmrec_print_trees("inner>200", NULL, 0) == 0);
        slow("child");
    }
    slow("hidden");
    REQUIRE(mmrec_print_trees("*>200", NULL, 0) == 0);
    {
        MMREC_SCOPE("cut off");
        REQUIRE(mmrec_print_trees(NULL, NULL, 0) == 0);
        slow("off");
    }
    REQUIRE(mmrec_print_trees("*>200", NULL, 0) == 0);
    slow("\x1b[2J\n");
}

static jmp_buf target;

static void skip(void)
{
    MMREC_SCOPE("skipped");
    take_long();
    longjmp(target, 1);
}

static void jumps(char **arguments)
{
    (void)arguments;
    MMREC_SCOPE("catcher");
    if (!setjmp(target))
        skip();
}

static void stopwatch(char **arguments)
{
    MMREC_PRINT_TIME(arguments[0]);
    take_long();
}

SCENARIOS(SCENARIO(once), SCENARIO(threads), SCENARIO(switched), SCENARIO(jumps),
          SCENARIO(stopwatch))
