/* Jumps out of two calls, twice, and then calls from deeper than any frame that was left. */
#include <setjmp.h>

#include "traced.h"

static jmp_buf landing;

WHOLE void t_jumper(void)
{
    SCOPE();
    t_leaf();
    if (sink >= 0)
        longjmp(landing, 1);
}

WHOLE void t_middle(void)
{
    SCOPE();
    t_jumper();
    sink++;
}

WHOLE void call_from_below(void)
{
    volatile char room[4096];
    room[0] = 0;
    t_leaf();
    sink += room[0];
}

WHOLE void t_lander(void)
{
    SCOPE();
    for (volatile int i = 0; i < 2; i++)
        if (!setjmp(landing))
            t_middle();
    call_from_below();
    sink++;
}

int main(void)
{
    t_lander();
    return finish();
}
