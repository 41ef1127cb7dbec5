/* Resumes a coroutine twice, on a stack above the scheduler's frames and then on one below. Two
 * threads do the same in turn, on stacks just below and just above the coroutine's. */
#include <pthread.h>
#include <ucontext.h>

#include "traced.h"

#define COROUTINE_STACK_SIZE ((size_t)1 << 16)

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

static void *start_on(void *stack)
{
    getcontext(&away);
    away.uc_stack = (stack_t){.ss_sp = stack, .ss_size = COROUTINE_STACK_SIZE};
    away.uc_link = &home;
    makecontext(&away, t_coroutine, 0);
    t_scheduler();
    return NULL;
}

int main(void)
{
    static _Alignas(4096) char stacks[3][4 * COROUTINE_STACK_SIZE];
#ifndef WITHOUT_LOCAL_STACK /* which the hooks follow only on x86 */
    start_on((char[COROUTINE_STACK_SIZE]){0});
#endif
    start_on(stacks[1]);
    for (int i = 0; i < 3; i += 2) {
        pthread_attr_t attributes;
        pthread_attr_init(&attributes);
        pthread_attr_setstack(&attributes, stacks[i], sizeof stacks[i]);
        pthread_t thread;
        if (pthread_create(&thread, &attributes, start_on, stacks[1]) == 0)
            pthread_join(thread, NULL);
    }
    return finish();
}
