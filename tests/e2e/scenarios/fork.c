/* Forks inside two calls. The child returns from both. */
#include <sys/wait.h>
#include <unistd.h>

#include "traced.h"

WHOLE pid_t t_split(void)
{
    SCOPE();
    pid_t child = fork();
    sink++;
    return child;
}

WHOLE void t_child(void)
{
    SCOPE();
    t_leaf();
    sink++;
}

WHOLE void t_parent(void)
{
    SCOPE();
    t_leaf();
    if (t_split() == 0)
        t_child();
    else
        wait(NULL);
    sink++;
}

int main(void)
{
    t_parent();
    return finish();
}
