/* Takes a signal on the thread's stack, and then two on a stack above the interrupted frames. The
 * last handler jumps out. */
#include <setjmp.h>
#include <signal.h>

#include "traced.h"

static sigjmp_buf landing;

INLINED void t_inner(void)
{
    SCOPE();
    sink++;
}

WHOLE void t_handler(int number)
{
    SCOPE();
    t_inner();
    t_leaf();
    if (number == SIGUSR2)
        siglongjmp(landing, 1);
    sink++;
}

WHOLE void t_raiser(int number, int flags)
{
    SCOPE();
    sigaction(number, &(struct sigaction){.sa_handler = t_handler, .sa_flags = flags}, NULL);
    raise(number);
    t_leaf();
    sink++;
}

WHOLE void t_lander(void)
{
    SCOPE();
    if (!sigsetjmp(landing, 1))
        t_raiser(SIGUSR2, SA_ONSTACK);
    t_large();
    t_leaf();
    sink++;
}

int main(void)
{
    char stack[1 << 18];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    t_raiser(SIGUSR1, 0);
    t_raiser(SIGUSR1, SA_ONSTACK);
    t_lander();
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    return finish();
}
