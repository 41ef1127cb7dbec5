/* Resumes a coroutine twice. Its stack lies above the frames of the scheduler. */
#include <ucontext.h>

#include "traced.h"

static ucontext_t home, away;

WHOLE void t_yield(void)
{
    SCOPE();
    swapcontext(&away, &home);
    sink++;
}

WHOLE void t_coroutine(void)
{
    SCOPE();
    t_leaf();
    t_yield();
    t_leaf();
    sink++;
}

WHOLE void t_resume(void)
{
    SCOPE();
    swapcontext(&home, &away);
    sink++;
}

WHOLE void t_scheduler(void)
{
    SCOPE();
    t_resume();
    t_leaf();
    t_resume();
    sink++;
}

int main(void)
{
    char stack[65536];
    getcontext(&away);
    away.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    away.uc_link = &home;
    makecontext(&away, t_coroutine, 0);
    t_scheduler();
    return finish();
}
