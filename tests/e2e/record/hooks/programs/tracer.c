/* A user's own hooks, which count. */
#include <stdio.h>

static int entries, exits;

void __cyg_profile_func_enter(void *function, void *caller)
{
    entries += function && caller;
}

void __cyg_profile_func_exit(void *function, void *caller)
{
    exits += function && caller;
}

__attribute__((destructor)) static void report(void)
{
    if (entries)
        printf("%d %d\n", entries, exits);
}
