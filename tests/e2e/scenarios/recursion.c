/* Calls itself a thousand deep. */
#include "traced.h"

WHOLE void t_recurse(int depth)
{
    SCOPE();
    if (depth > 1)
        t_recurse(depth - 1);
    else
        t_leaf();
    sink++;
}

int main(void)
{
    t_recurse(1000);
    t_recurse(3);
    return finish();
}
