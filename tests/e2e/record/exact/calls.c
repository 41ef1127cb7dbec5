/* Ways into and out of functions, for -f. A spin(1) after a call keeps it from being a jump. */
#include <dlfcn.h>
#include <setjmp.h>
#include <ucontext.h>

#include "scenario.h"
#include "spin.h"

enum {
    STACK_SIZE = 1 << 18
};

/* f_leaf takes 2 * rounds + 1 instructions, and loops to its first. The others jump to each other
 * until the count runs out. */
void f_leaf(long rounds);
void f_ping(long count);
__asm__(".text\n"
        ".globl f_leaf, f_ping\n"
        ".type f_leaf, @function; f_leaf: dec %rdi; jnz f_leaf; ret; .size f_leaf, . - f_leaf\n"
        ".type f_ping, @function; f_ping: jmp f_pong; .size f_ping, . - f_ping\n"
        ".type f_pong, @function; f_pong: dec %rdi; jnz f_ping; ret; .size f_pong, . - f_pong\n");

void in_library(long rounds);

static void leaf(char **arguments)
{
    f_leaf(number(arguments[0]));
}

static void tail_calls(char **arguments)
{
    f_ping(number(arguments[0]));
}

WHOLE void f_recurse(long depth)
{
    if (depth > 1)
        f_recurse(depth - 1);
    spin(1);
}

static void recursion(char **arguments)
{
    f_recurse(number(arguments[0]));
}

static sigjmp_buf landing;

WHOLE void f_jump(int signal)
{
    siglongjmp(landing, signal);
}

WHOLE void f_through(void (*function)(int), int argument)
{
    function(argument);
    spin(1);
}

WHOLE void f_land(void (*function)(int), int argument)
{
    if (!sigsetjmp(landing, 1))
        f_through(function, argument);
    f_leaf(10);
    spin(1);
}

static void long_jump(char **arguments)
{
    (void)arguments;
    f_land(f_jump, 1);
}

static ucontext_t scheduler, task;

WHOLE void f_task(void)
{
    swapcontext(&task, &scheduler);
    f_leaf(10);
    spin(1);
}

static void coroutine(char **arguments)
{
    (void)arguments;
    static char stack[STACK_SIZE];
    getcontext(&task);
    task.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    task.uc_link = &scheduler;
    makecontext(&task, f_task, 0);
    swapcontext(&scheduler, &task);
    swapcontext(&scheduler, &task);
}

static void libraries(char **arguments)
{
    in_library(100);
    for (long rounds = 200; rounds <= 300; rounds += 100) {
        void *library = dlopen(arguments[0], RTLD_NOW);
        REQUIRE(library);
        ((void (*)(long))dlsym(library, "in_library"))(rounds);
        dlclose(library);
    }
}

static void *run_leaf(void *unused)
{
    f_leaf(500000);
    return unused;
}

static void threads(char **arguments)
{
    run_threads(number(arguments[0]), run_leaf, NULL);
}

SCENARIOS(SCENARIO(leaf), SCENARIO(tail_calls), SCENARIO(recursion), SCENARIO(long_jump),
          SCENARIO(coroutine), SCENARIO(libraries), SCENARIO(threads))
