/* A library whose builds differ only in the name of one function, and so share their addresses. */
#include "marks.h"

#ifndef NAME
#define NAME work
#endif

static volatile int sink;

CALLED void NAME(void)
{
    sink++;
}

void run(void)
{
    NAME();
}

__attribute__((constructor)) CALLED void opening(void)
{
    sink++;
}

__attribute__((destructor)) CALLED void closing(void)
{
    NAME();
}
