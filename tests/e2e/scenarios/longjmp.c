/* Jumps out of calls that one instruction makes, and then calls from deeper than any frame that was
 * left. Last, jumps to the outermost call of a recursion. */
#include <setjmp.h>

#include "traced.h"

static jmp_buf landing;
static int jumps;

WHOLE void t_jumper(void)
{
    SCOPE();
    if (!jumps++)
        t_leaf();
    if (sink >= 0)
        longjmp(landing, 1);
}

WHOLE void t_first(void)
{
    SCOPE();
    t_jumper();
    sink++;
}

WHOLE void t_second(void)
{
    SCOPE();
    t_jumper();
    sink += 2;
}

WHOLE void t_descend(int depth)
{
    SCOPE();
    if (!depth)
        t_jumper();
    else if (depth < 2 || !setjmp(landing))
        t_descend(depth - 1);
    sink++;
}

WHOLE void call_from_below(void)
{
    volatile char room[4096];
    room[0] = 0;
    t_leaf();
    sink += room[0];
}

WHOLE void t_lander(int is_direct)
{
    SCOPE();
    static void (*volatile const cases[])(void) = {t_first, t_second, t_second, t_first};
    for (volatile int i = 0; i < 4; i++)
        if (!setjmp(landing))
            cases[i]();
    if (is_direct)
        t_large();
    else
        call_from_below();
    sink++;
}

int main(void)
{
    t_lander(0);
    t_lander(1);
    t_descend(2);
    t_leaf();
    return finish();
}
