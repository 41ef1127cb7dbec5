/* Exits inside two calls. */
#include <stdlib.h>

#include "traced.h"

WHOLE void t_end(void)
{
    SCOPE();
    t_leaf();
    if (sink)
        exit(7 + finish());
}

WHOLE void t_doomed(void)
{
    SCOPE();
    t_end();
    sink++;
}

int main(void)
{
    t_doomed();
    return 0;
}
